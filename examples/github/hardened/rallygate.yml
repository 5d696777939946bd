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
    types: [completed]
    workflows:
      - rallygate-relay
      #merge - "**"
  # With `merge.on_pass`, remove each `#merge` mark, so that a job starts when another check ends.
  #merge check_suite:
  #merge   types: [completed]
  #merge status:
  issue_comment:
    types: [created]
  issues:
    types: [labeled]
  # New rules must reach the pull requests that passed under the old ones. A new version of this file
  # fills the default branch's cache, which all other jobs can read.
  push:
    branches: ["**"]
    paths: [.rallygate.toml, CODEOWNERS, docs/CODEOWNERS, .github/CODEOWNERS, .github/workflows/rallygate*]
  # Serves whatever an event has missed, such as a first-time contributor's unapproved relay.
  schedule:
    - cron: "17 */6 * * *"
  workflow_dispatch:
    inputs:
      target:
        description: A pull request's number. Leave it empty for all that are open.

# Without the App's key, a run can write nothing.
permissions: {}

# There is no concurrency group: runs take turns through the journal, and a new push must not wait.
jobs:
  review:
    # A job costs at least a minute, so none starts for:
    # - a push to another branch than the default one;
    # - a bot's comment, such as our own;
    # - a comment on an issue that holds no command;
    # - a check that is ours, or has not passed;
    # - a relay that was skipped.
    if: >-
      (github.event_name != 'push' || github.ref_name == github.event.repository.default_branch) &&
      (!github.event.comment || github.event.sender.type != 'Bot') &&
      (!github.event.comment || github.event.issue.pull_request ||
       contains(github.event.comment.body, '/rally')) &&
      (!github.event.check_suite ||
       (github.event.check_suite.conclusion == 'success' && github.event.check_suite.pull_requests[0])) &&
      (github.event_name != 'status' ||
       (github.event.state == 'success' && !startsWith(github.event.context, 'rallygate'))) &&
      (!github.event.workflow_run ||
       (github.event.workflow_run.name == 'rallygate-relay' && github.event.workflow_run.conclusion != 'skipped') ||
       (github.event.workflow_run.conclusion == 'success' && github.event.workflow_run.event == 'pull_request'))
    runs-on: ubuntu-latest
    timeout-minutes: 60
    environment:
      name: rallygate
      # On github.com, `deployment: false` here keeps these runs out of the list of deployments.
    steps:
      # Add no checkout.
      - uses: YOUR_OWNER/YOUR_REPO@COMMIT
        with:
          app-id: ${{ secrets.RALLYGATE_APP_ID }}
          app-key: ${{ secrets.RALLYGATE_APP_KEY }}
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
