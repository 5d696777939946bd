# A sweep that four runners share, for more open merge requests than one can serve. Add the last
# three lines to either of the other examples.
include:
  - remote: https://raw.githubusercontent.com/rallygate/rallygate/main/.gitlab-ci.yml

# Each copy runs `rallygate run --shard=$CI_NODE_INDEX/$CI_NODE_TOTAL`.
rallygate-sweep:
  parallel: 4
