# The jobs that a GitLab project includes to be gated by rallygate. See docs/gitlab.md.
spec:
  inputs:
    image:
      description: An image with a shell, and rallygate on its PATH.
      default: $CI_REGISTRY_IMAGE/rallygate
    stage:
      description: A stage of your pipeline. The jobs wait for no earlier one.
      default: test
    sweep_branch:
      description: >-
        The branch whose schedules and triggers start sweeps. If it is empty they run on the default
        branch, and become its latest pipeline.
      default: ""
    hardened:
      description: Merge-request pipelines get no secret and only wait for the verdict, which sweeps give.
      type: boolean
      default: false
    wait:
      description: How long a hardened merge-request pipeline waits for that verdict.
      default: 30m
      regex: ^[0-9]+[smh]$
---
.rallygate:
  stage: $[[ inputs.stage ]]
  image:
    name: $[[ inputs.image ]]
    entrypoint: [""]
  needs: []
  inherit:
    default: [tags]
  variables:
    # rallygate fetches what it reads, so the change is never checked out.
    GIT_STRATEGY: none

# While this job runs, its pipeline cannot pass. It ends well only once the status `rallygate` is on
# that same pipeline. From then on the status decides, and a later run can turn it green with no
# retry of this job. No job may have the status's name.
rallygate-review:
  extends: .rallygate
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - |
      if [ "$[[ inputs.hardened ]]" = true ]; then
        rallygate guard --journal --wait "$[[ inputs.wait ]]"
        exit
      fi
      # GitLab makes a pipeline its merge request's head pipeline a moment after it starts it. Until
      # then the status cannot land here. Running again costs no second review.
      for pause in 0 2 8 20; do
        sleep "$pause"
        code=0
        rallygate run || code=$?
        if rallygate guard; then
          [ "$code" = 0 ] || exit 75
          exit 0
        fi
        [ "$code" = 0 ] || exit "$code"
      done
      exit 1
  # Something failed, such as a reviewer, but the status is in place and holds the merge.
  allow_failure:
    exit_codes: [75]

# Comments start no pipeline. This job serves them, and whatever else is owed, when a webhook, a
# schedule or "Run pipeline" starts one on the sweeps' branch.
rallygate-sweep:
  extends: .rallygate
  rules:
    - if: >-
        $CI_PIPELINE_SOURCE =~ /^(api|schedule|trigger|web)$/ &&
        ($CI_COMMIT_BRANCH == "$[[ inputs.sweep_branch ]]" ||
        ("$[[ inputs.sweep_branch ]]" == "" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH))
    # New rules must reach the merge requests that passed under the old ones. A failure on one of
    # those must not fail the default branch's own pipeline.
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE == "push"
      changes: [.rallygate.toml, CODEOWNERS, docs/CODEOWNERS, .gitlab/CODEOWNERS]
      allow_failure: true
  script:
    - rallygate run ${CI_NODE_INDEX:+"--shard=$CI_NODE_INDEX/$CI_NODE_TOTAL"}
