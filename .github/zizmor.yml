rules:
  unpinned-uses:
    config:
      policies:
        # The examples cannot name the commit that holds them. They tell the reader to pin one.
        rallygate/rallygate: ref-pin
        "*": hash-pin
