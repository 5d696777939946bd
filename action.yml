name: rallygate
description: A merge gate with reviewers from different model providers, a judge, and one status check.
branding:
  icon: git-merge
  color: green

# An empty input is an unset one. Give the providers' keys in the step's `env`.
inputs:
  command:
    description: "`run`, `status`, `doctor` or `stats`."
    default: run
  target:
    description: Pull requests, separated by spaces. By default the event's, or else all that are open.
    required: false
  token:
    description: The forge's token.
    default: ${{ github.token }}
  app-id:
    description: The id of a GitHub App to act as, in place of the token.
    required: false
  app-key:
    description: That App's private key.
    required: false
  repo:
    description: The URL of a repository other than the workflow's.
    required: false
  policy:
    description: A file to use in place of the default branch's .rallygate.toml.
    required: false
  shard:
    description: Sweep only this share of the open pull requests, such as `2/4`, counting from 1.
    required: false
  deadline:
    description: Stop cleanly after this long. Keep it below the job's timeout.
    default: 45m
  check:
    description: With `true`, the step fails unless the gate is open.
    default: "false"
  dry-run:
    description: With `true`, say what would be done, write nothing and call no model.
    default: "false"
  releases:
    description: Where releases are downloaded from, for those who keep a mirror.
    default: https://github.com/rallygate/rallygate/releases/download

outputs:
  state:
    description: APPROVED, PENDING, CHANGES or UNKNOWN; the worst of several; empty if no pull request was read.
    value: ${{ steps.run.outputs.state }}
  head:
    description: The commit that the state is about. Empty unless exactly one pull request was read.
    value: ${{ steps.run.outputs.head }}
  findings:
    description: The number of open findings.
    value: ${{ steps.run.outputs.findings }}

runs:
  using: composite
  steps:
    - name: Install rallygate
      id: install
      shell: bash
      env:
        ACTION_PATH: ${{ github.action_path }}
        INPUT_RELEASES: ${{ inputs.releases }}
      run: exec bash "$ACTION_PATH/scripts/action/install"
    - name: Run rallygate
      id: run
      shell: bash
      env:
        ACTION_PATH: ${{ github.action_path }}
        BINARY: ${{ steps.install.outputs.binary }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_APP_ID: ${{ inputs.app-id }}
        INPUT_APP_KEY: ${{ inputs.app-key }}
        INPUT_REPO: ${{ inputs.repo }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_DEADLINE: ${{ inputs.deadline }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}
      # With `exec`, the runner's signal on a cancel reaches rallygate, which then stops cleanly.
      run: exec bash "$ACTION_PATH/scripts/action/run"
