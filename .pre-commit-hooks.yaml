- id: rallygate
  name: rallygate
  description: Reviews the commits that are about to be pushed. Needs rallygate on the PATH.
  entry: examples/pre-push
  language: script
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: 3.2.0
