# The .gitlab-ci.yml of the branch `rallygate-sweep`, for a sweep that four runners share. That serves
# more open merge requests than one runner can.
include:
  - remote: https://HOST/OWNER/REPO/raw/COMMIT/.gitlab-ci.yml
    inputs:
      image: REGISTRY/IMAGE
      sweep_branch: rallygate-sweep

# Each copy runs `rallygate run --shard=$CI_NODE_INDEX/$CI_NODE_TOTAL`.
rallygate-sweep:
  parallel: 4
