"""Replay a trace of jobs on a cluster, under the solver or under another scheduler."""
