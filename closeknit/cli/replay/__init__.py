"""The commands over traces of jobs: `simulate` and `allocate`."""
