# A whole .gitlab-ci.yml, for a project that trusts everyone who may push a branch to it.
#
# 1. Settings > CI/CD > Variables: add RALLYGATE_TOKEN (scope `api`, role Developer) and your model
#    keys. Mask them, and clear "Protect variable".
# 2. Settings > Merge requests: tick "Pipelines must succeed". This is what requires the gate.
# 3. Build > Pipeline schedules: add one on the default branch, such as `17 * * * *`.
# 4. For `/rally` comments to be served at once, add the webhook that docs/gitlab.md describes.
include:
  - remote: https://raw.githubusercontent.com/rallygate/rallygate/main/.gitlab-ci.yml

# Only the merge-request pipeline counts for a merge, so your own jobs must run in it too.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
    - if: $CI_COMMIT_TAG

# A schedule or a trigger starts every job of the default branch that has no such rule.
.not-in-sweeps:
  rules:
    - if: $CI_PIPELINE_SOURCE =~ /^(schedule|trigger)$/
      when: never
    - when: on_success

test:
  extends: .not-in-sweeps
  script:
    - make test
