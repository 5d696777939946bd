rules:
  unpinned-uses:
    config:
      policies:
        # The examples' placeholder, which `rallygate init` replaces.
        YOUR_OWNER/YOUR_REPO: ref-pin
        "*": hash-pin
