"""A real control plane on this machine, for the tests, the benchmark and the demo."""
