"""Generate docs/reference/ and the options of `ansible-doc` from the source."""
