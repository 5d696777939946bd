# .github/workflows/rallygate-sharded.yml: a sweep that four runners share, for more open pull
# requests than one can serve. Remove `schedule` and `push` from rallygate.yml. All shards spend one
# API quota.
name: rallygate-sharded

on:
  # New rules must reach the pull requests that passed under the old ones. A new version of this file
  # fills the default branch's cache, which all other jobs can read.
  push:
    branches: ["**"]
    paths: [.rallygate.toml, CODEOWNERS, docs/CODEOWNERS, .github/CODEOWNERS, .github/workflows/rallygate*]
  schedule:
    - cron: "17 */6 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  sweep:
    if: github.event_name != 'push' || github.ref_name == github.event.repository.default_branch
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4] # from 1 to the number after the slash below
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # For the hardened set-up, replace these with its `environment`, and pass the App's id and key.
    permissions:
      contents: write # the journal branch, fixes and merges
      pull-requests: write # comments and threads
      statuses: write # the gate
      issues: write # linked issues, and reviews of documents
      checks: read # the other checks, for merges and watches
      actions: read # likewise
    steps:
      - uses: YOUR_OWNER/YOUR_REPO@COMMIT
        with:
          shard: ${{ matrix.shard }}/4
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
