# .github/workflows/rallygate.yml, with rallygate-relay.yml beside it. No pull request's code meets
# a secret: not a fork's, not a dependency bot's, not a colleague's. Nobody can forge the gate.
#
# 1. Create a GitHub App with write access to contents, pull requests, issues and commit statuses,
#    and read access to checks, actions and members. It needs no webhook. Install it on the repository.
# 2. Create the environment `rallygate`, limited by name to the default branch. Give it the secrets
#    RALLYGATE_APP_ID and RALLYGATE_APP_KEY, and the keys of two providers.
# 3. Require the status check `rallygate` on the default branch, with the App as its source.
# 4. In a second ruleset, restrict creating, updating and deleting the branches `rallygate/*`, and
#    let only the App bypass it.
name: rallygate

# Each of these runs the default branch's copy of this file, or is refused by the environment.
on:
  workflow_run: # zizmor: ignore[dangerous-triggers] nothing of the relay's is checked out or run
    workflows: [rallygate-relay]
    types: [completed]
  issue_comment:
    types: [created]
  issues:
    types: [labeled]
  # New rules must reach the pull requests that passed under the old ones.
  push:
    branches: ["**"]
    paths: [.rallygate.toml, CODEOWNERS, docs/CODEOWNERS, .github/CODEOWNERS]
  # Serves whatever an event has missed, such as a first-time contributor's unapproved relay.
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:
    inputs:
      target:
        description: A pull request's number. Leave it empty for all that are open.

# Without the App's key, a run can write nothing.
permissions: {}

# There is no concurrency group: runs take turns through the journal, and a new push must not wait.
jobs:
  review:
    # Skips a skipped relay, bots' comments such as rallygate's own, and issues' comments but commands.
    # Of pushes, only those to the default branch change the rules.
    if: >-
      (github.event_name != 'push' || github.ref_name == github.event.repository.default_branch) &&
      github.event.workflow_run.conclusion != 'skipped' &&
      (github.event_name != 'issue_comment' ||
       (github.event.sender.type != 'Bot' &&
        (github.event.issue.pull_request || contains(github.event.comment.body, '/rally'))))
    runs-on: ubuntu-latest
    timeout-minutes: 60
    environment:
      name: rallygate
      # On github.com, `deployment: false` here keeps these runs out of the list of deployments.
    steps:
      # Add no checkout. Replace `main` with a release's commit.
      - uses: rallygate/rallygate@main
        with:
          app-id: ${{ secrets.RALLYGATE_APP_ID }}
          app-key: ${{ secrets.RALLYGATE_APP_KEY }}
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
