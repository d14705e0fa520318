"""Replays from a snapshot: what its scheduler will do with the gangs in it, and with those to come.

In a sampled future, a job runs as long as past jobs of its size and limit that reached its age, and a trace's
jobs arrive again. With no trace or history, jobs end as early as in the KTH SP2 log, or with no limit as in
the Philly trace, and up to as many arrive as end.

Under the solver, the rounds after the first are greedy's. After 300 of them, and sooner in a sampled future,
they are 8 % of the time so far apart.
"""
