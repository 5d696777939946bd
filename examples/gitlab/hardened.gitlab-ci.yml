# A whole .gitlab-ci.yml in which no merge request's code meets a secret: not a fork's, not a
# dependency bot's, not a developer's. Reviews run on the default branch, and never run the change.
#
# 1. Settings > CI/CD > Variables: add RALLYGATE_TOKEN (scope `api`, role Developer) and your model
#    keys. Mask and protect them, and give them the environment scope `rallygate`.
# 2. On the same page, set "Minimum role to use pipeline variables" to "No one allowed". Otherwise
#    whoever starts a pipeline can send the token to another server.
# 3. Settings > Merge requests: tick "Pipelines must succeed". This is what requires the gate.
# 4. Add the webhook that docs/gitlab.md describes, with merge-request events too. It starts the
#    reviews. Add an hourly schedule on the default branch for the events that it misses.
# 5. Protect the branches `rallygate/*`, so that only the token's user may push to them.
# 6. Keep this file in another project, so that no merge request can drop a job from it: under
#    Settings > CI/CD > General pipelines, set the file to `.gitlab-ci.yml@group/other-project`.
include:
  # Replace `main` with a commit, and give `image` a digest.
  - remote: https://raw.githubusercontent.com/rallygate/rallygate/main/.gitlab-ci.yml
    inputs:
      hardened: true

# Only this job gets the secrets. The default branch's other jobs run merged dependencies.
rallygate-sweep:
  environment:
    name: rallygate
    action: access

# Only the merge-request pipeline counts for a merge, so your own jobs must run in it too.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
    - if: $CI_COMMIT_TAG

test:
  rules:
    - if: $CI_PIPELINE_SOURCE !~ /^(schedule|trigger)$/
  script:
    - make test
