# .github/workflows/rallygate.yml, for a repository that trusts everyone who may push a branch to it.
#
# 1. Add the keys of two providers as Actions secrets.
# 2. Require the status check `rallygate` on the default branch, in a ruleset.
name: rallygate

on:
  pull_request:
    types: [opened, reopened, synchronize, edited, ready_for_review, closed]
  pull_request_review:
  pull_request_review_comment:
    types: [created]
  issue_comment: # zizmor: ignore[dangerous-triggers] the change is never checked out
    types: [created]
  issues:
    types: [labeled]
  merge_group:
  # New rules must reach the pull requests that passed under the old ones.
  push:
    branches: ["**"]
    paths: [.rallygate.toml, CODEOWNERS, docs/CODEOWNERS, .github/CODEOWNERS]
  # Serves forks, Dependabot, and whatever an event has missed.
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:
    inputs:
      target:
        description: A pull request's number. Leave it empty for all that are open.

permissions: {}

# There is no concurrency group: runs take turns through the journal, and a new push must not wait.
jobs:
  # The job must not be called `rallygate`, which is the name of the status.
  review:
    # Of issues' comments, only commands need a run. Forks and Dependabot get no secrets.
    # Of pushes, only those to the default branch change the rules.
    if: >-
      (github.event_name != 'push' || github.ref_name == github.event.repository.default_branch) &&
      (github.event_name != 'issue_comment' || github.event.issue.pull_request ||
       contains(github.event.comment.body, '/rally')) &&
      (!github.event.pull_request ||
       (github.event.pull_request.head.repo.full_name == github.repository &&
        github.actor != 'dependabot[bot]'))
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write # the journal branch, fixes and merges
      pull-requests: write # comments and threads
      statuses: write # the gate
      issues: write # linked issues, and reviews of documents
      checks: read # the other checks, for merges and watches
      actions: read # likewise
    steps:
      # No checkout: rallygate fetches the change itself. Replace `main` with a release's commit.
      - uses: rallygate/rallygate@main
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
