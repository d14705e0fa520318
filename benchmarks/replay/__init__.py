"""Weeks of jobs under the solver and under other schedulers. docs/simulate.md has the figures."""
