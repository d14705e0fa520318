"""From a round to a verified plan: build, construct, search, output. It does no I/O but to export a model."""
