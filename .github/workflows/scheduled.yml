# What can break without a commit (advisories, other people's tools), and what is too slow for CI.
name: Scheduled

on:
  schedule:
    - cron: "23 4 * * 1"
  workflow_dispatch:

permissions: {}

concurrency:
  group: scheduled

jobs:
  advisories:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Check the dependencies against the RustSec database
        run: |
          deny=$(scripts/install-conda-tool cargo-deny 0.19.0)
          "$deny" --locked check advisories

  opt-in:
    name: ${{ matrix.script }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        script:
          - mutants
          - simulate
          - test-action
          - test-gitlab-job
          - test-histories
          - test-install
          - test-large-pack
          - test-llama
          - test-model-apis
          - test-real-tools
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          # test-install clones this checkout.
          fetch-depth: 0
      - name: Install the oldest Rust that is supported
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal
          rustup default "$version"
      - name: Allow the user namespaces that keep the tools off the network
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install the git filters that the real tools' tests use
        if: matrix.script == 'test-real-tools'
        run: sudo apt-get update && sudo apt-get install --yes git-crypt git-lfs
      - name: Run the script
        env:
          SCRIPT: ${{ matrix.script }}
        run: |
          "scripts/$SCRIPT"
