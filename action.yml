name: rallygate
description: A merge gate with reviewers from different model providers, a judge, and one status check.
branding:
  icon: git-merge
  color: green

# An empty input is an unset one. Give the providers' keys in the step's `env`.
inputs:
  command:
    description: "`run`, `status`, `doctor`, `stats` or `audit`."
    default: run
  target:
    description: Pull requests, separated by spaces. By default the event's, or else all that are open. For `audit`, a range.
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
    description: The URL of a repository other than the workflow's. `stats` and `audit` take several, separated by spaces.
    required: false
  org:
    description: For `stats` and `audit`, an organisation. All its repositories that have the gate are read.
    required: false
  since:
    description: For `stats` and `audit`, how far to look back, such as `7d`.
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
    description: With `true`, the step fails unless the gate is open, or every audited commit had passed.
    default: "false"
  dry-run:
    description: With `true`, say what would be done, write nothing and call no model.
    default: "false"
  releases:
    description: Where releases are downloaded from. On GitHub, the default is this action's own repository.
    required: false
  cache:
    description: With `false`, a build from source is not kept for later jobs.
    default: "true"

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
    - name: Download rallygate
      id: install
      shell: bash
      env:
        ACTION_PATH: ${{ github.action_path }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_RELEASES: ${{ inputs.releases }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_APP_KEY: ${{ inputs.app-key }}
        INPUT_TOKEN: ${{ inputs.token != github.token && inputs.token || '' }}
      run: exec bash "$ACTION_PATH/scripts/action/install"
    - name: Look for an earlier build
      if: steps.install.outputs.cache-key
      continue-on-error: true
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: .rallygate-cache
        key: ${{ steps.install.outputs.cache-key }}
    - name: Use that build, or make one
      id: build
      if: steps.install.outputs.missing
      shell: bash
      env:
        ACTION_PATH: ${{ github.action_path }}
        BINARY: ${{ steps.install.outputs.binary }}
        CACHE_KEY: ${{ steps.install.outputs.cache-key }}
        INPUT_APP_KEY: ${{ inputs.app-key }}
        INPUT_TOKEN: ${{ inputs.token != github.token && inputs.token || '' }}
      run: exec bash "$ACTION_PATH/scripts/action/build"
    - name: Keep the build for later jobs
      if: steps.build.outputs.save
      continue-on-error: true
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: .rallygate-cache
        key: ${{ steps.install.outputs.cache-key }}
    - name: Tidy the workspace
      if: steps.build.outputs.save
      shell: bash
      run: rm -rf "$GITHUB_WORKSPACE/.rallygate-cache"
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
        INPUT_ORG: ${{ inputs.org }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_DEADLINE: ${{ inputs.deadline }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}
      # With `exec`, the runner's signal on a cancel reaches rallygate, which then stops cleanly.
      run: exec bash "$ACTION_PATH/scripts/action/run"
