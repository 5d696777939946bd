# .github/workflows/rallygate-relay.yml, the companion of the hardened rallygate.yml.
#
# These events run the pull request's own copy of this file, so it gets no secret and no permission.
# Its end wakes rallygate.yml, which takes nothing from it but where to look.
name: rallygate-relay

on:
  pull_request:
    types: [opened, reopened, synchronize, edited, ready_for_review, closed]
  # A lone inline comment and a reply are reviews too.
  pull_request_review:
  merge_group:

permissions: {}

jobs:
  wake:
    # A bot's review, such as rallygate's own, needs no answer.
    if: github.event_name != 'pull_request_review' || github.event.sender.type != 'Bot'
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - run: "true"
