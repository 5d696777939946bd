# .gitea/workflows/rallygate.yml, for Gitea or Forgejo. They show secrets to every workflow on every
# branch, so this trusts everyone who may push one.
#
# 1. Add Actions secrets: the keys of two providers, and RALLYGATE_TOKEN. That is the token of a bot
#    user with write access, with the scopes write:repository, write:issue, read:user and
#    read:organization.
# 2. Protect the default branch, enable status checks, and give the pattern `rallygate`.
name: rallygate

on:
  # Runs the target branch's copy of this file, with secrets, for forks too.
  pull_request_target: # zizmor: ignore[dangerous-triggers] the change is never checked out
    types: [opened, reopened, synchronize, edited, closed]
  issue_comment:
    types: [created]
  pull_request_review:
  issues:
    types: [labeled]
  # New rules must reach the pull requests that passed under the old ones.
  push:
    branches: ["**"]
    paths: [.rallygate.toml, CODEOWNERS, docs/CODEOWNERS, .gitea/CODEOWNERS]
  # Serves notes, what people do on forks' pull requests, and whatever an event has missed.
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:
    inputs:
      target:
        description: A pull request's number. Leave it empty for all that are open.

permissions: {}

jobs:
  review:
    # Our own comments need no run, nor do those on an issue that hold no command.
    # A review of a fork's pull request gets no secrets.
    # Of pushes, only those to the default branch change the rules.
    if: >-
      (github.event_name != 'push' || github.ref_name == github.event.repository.default_branch) &&
      (github.event_name != 'issue_comment' ||
       ((github.event.issue.pull_request || contains(github.event.comment.body, '/rally')) &&
        !contains(github.event.comment.body, '<!-- rallygate '))) &&
      (!github.event.review || github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      # Add no checkout.
      - uses: https://HOST/OWNER/REPO@COMMIT
        with:
          releases: https://HOST/OWNER/REPO/releases/download
          token: ${{ secrets.RALLYGATE_TOKEN }}
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
