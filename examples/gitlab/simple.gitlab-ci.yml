# A whole .gitlab-ci.yml, for a project that trusts everyone who may push a branch to it.
#
# 1. Settings > CI/CD > Variables: add RALLYGATE_TOKEN (scope `api`, role Developer) and your model
#    keys. Mask them, and clear "Protect variable".
# 2. Settings > Merge requests: tick "Pipelines must succeed". This is what requires the gate.
# 3. Push and protect the branch `rallygate-sweep`, whose own .gitlab-ci.yml is the `include` alone.
#    `rallygate init` makes it.
# 4. Build > Pipeline schedules: add one on that branch, such as `17 */6 * * *`.
# 5. For `/rally` comments to be served at once, add the webhook that docs/gitlab.md describes.
include:
  - remote: https://HOST/OWNER/REPO/raw/COMMIT/.gitlab-ci.yml
    inputs:
      image: REGISTRY/IMAGE
      sweep_branch: rallygate-sweep

# GitLab counts only the merge-request pipeline for a merge, so your own jobs must run in it. With
# these rules they do, in place of that push's branch pipeline. Every other pipeline starts as before.
workflow:
  rules:
    - if: >-
        $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS &&
        $CI_COMMIT_REF_PROTECTED != "true"
      when: never
    - when: always

test:
  script:
    - make test
