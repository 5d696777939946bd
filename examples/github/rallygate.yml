# .github/workflows/rallygate.yml, for a repository that trusts everyone who may push a branch to it.
#
# 1. Add the keys of two providers as Actions secrets.
# 2. Require the status check `rallygate` on the default branch, in a ruleset.
name: rallygate

on:
  pull_request:
    types: [opened, reopened, synchronize, edited, ready_for_review, closed]
  # For forks and Dependabot, to whom the event above gives no secrets.
  pull_request_target: # zizmor: ignore[dangerous-triggers] the change is never checked out
    types: [opened, reopened, synchronize, edited, ready_for_review, closed]
  # A lone inline comment and a reply are reviews too.
  pull_request_review:
  issue_comment:
    types: [created]
  issues:
    types: [labeled]
  merge_group:
  # New rules must reach the pull requests that passed under the old ones. A new version of this file
  # fills the default branch's cache, which all other jobs can read.
  push:
    branches: ["**"]
    paths: [.rallygate.toml, CODEOWNERS, docs/CODEOWNERS, .github/CODEOWNERS, .github/workflows/rallygate*]
  # With `merge.on_pass`, remove each `#merge` mark, so that a job starts when another check ends.
  #merge check_suite:
  #merge   types: [completed]
  #merge status:
  #merge workflow_run:
  #merge   workflows: ["**"]
  #merge   types: [completed]
  # Serves whatever an event has missed.
  schedule:
    - cron: "17 */6 * * *"
  workflow_dispatch:
    inputs:
      target:
        description: A pull request's number. Leave it empty for all that are open.

permissions: {}

# There is no concurrency group: runs take turns through the journal, and a new push must not wait.
jobs:
  # The job must not be called `rallygate`, which is the name of the status.
  review:
    # A job costs at least a minute, so none starts for:
    # - a push to another branch than the default one;
    # - a bot's comment or review, or our own (a bot user's login goes in the variable RALLYGATE_LOGIN);
    # - a comment on an issue that holds no command;
    # - a check that is ours, or has not passed;
    # - an event that has no secrets, or whose twin has them too.
    if: >-
      (github.event_name != 'push' || github.ref_name == github.event.repository.default_branch) &&
      (!github.event.comment && !github.event.review ||
       (github.event.sender.type != 'Bot' && github.actor != vars.RALLYGATE_LOGIN &&
        !contains(github.event.comment.body, '<!-- rallygate '))) &&
      (!github.event.comment || github.event.issue.pull_request ||
       contains(github.event.comment.body, '/rally')) &&
      (!github.event.check_suite ||
       (github.event.check_suite.conclusion == 'success' && github.event.check_suite.pull_requests[0])) &&
      (github.event_name != 'status' ||
       (github.event.state == 'success' && !startsWith(github.event.context, 'rallygate'))) &&
      (!github.event.workflow_run ||
       (github.event.workflow_run.conclusion == 'success' && github.event.workflow_run.event == 'pull_request' &&
        !startsWith(github.event.workflow_run.name, 'rallygate'))) &&
      (!github.event.pull_request ||
       (github.event_name == 'pull_request_target') !=
       (github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'))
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
      # No checkout: rallygate fetches the change itself.
      - uses: YOUR_OWNER/YOUR_REPO@COMMIT
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
