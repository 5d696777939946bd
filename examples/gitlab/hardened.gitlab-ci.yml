# A whole .gitlab-ci.yml in which no merge request's code meets a secret: not a fork's, not a
# dependency bot's, not a developer's. Reviews run on a protected branch, and never run the change.
#
# 1. Settings > CI/CD > Variables: add RALLYGATE_TOKEN (scope `api`, role Developer) and your model
#    keys. Mask and protect them, and give them the environment scope `rallygate`.
# 2. On the same page, set "Minimum role to use pipeline variables" to "No one allowed". Otherwise
#    whoever starts a pipeline can send the token to another server.
# 3. Settings > Merge requests: tick "Pipelines must succeed". This is what requires the gate.
# 4. Push and protect the branch `rallygate-sweep`, whose own .gitlab-ci.yml is this one up to the
#    `workflow` rules. `rallygate init` makes it.
# 5. Add the webhook that docs/gitlab.md describes, with merge-request events too. It starts the
#    reviews. Add a schedule on that branch for the events that it misses.
# 6. Protect the branches `rallygate/*`, so that only the token's user may push to them.
# 7. Keep this file in another project, so that no merge request can drop a job from it: under
#    Settings > CI/CD > General pipelines, set the file to `.gitlab-ci.yml@group/other-project`.
#    It then serves every branch, so move your own jobs to a file that you include with the rule
#    `if: $CI_COMMIT_BRANCH != "rallygate-sweep"`.
include:
  - remote: https://HOST/OWNER/REPO/raw/COMMIT/.gitlab-ci.yml
    inputs:
      image: REGISTRY/IMAGE
      sweep_branch: rallygate-sweep
      hardened: true

# Only this job gets the secrets. The default branch's other jobs run merged dependencies.
rallygate-sweep:
  environment:
    name: rallygate
    action: access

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
