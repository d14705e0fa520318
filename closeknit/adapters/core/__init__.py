"""Below every format: files, their text, JSON and YAML, and where each value came from."""
