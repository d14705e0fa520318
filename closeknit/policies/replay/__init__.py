"""Gavel's time-sharing rounds, as a scheduler of the replay engine.

The members of a pair count once in the utilisation, and pay half the price each. A job's rho is its
completion time over that on 1/n of each type, for the mean n jobs present during its life. A job with no
throughput, one that fits nowhere, and one that would take over ten years are errors before anything runs.

`--gavel-compatible` turns on the defects of Gavel on which its figures depend. The first three leave a trace
alone if all its jobs arrive at 0.

- A new job can hold GPUs without running, until the next solve.
- An idle gap before a round is booked as run time.
- A job that reaches an empty cluster soon after a solve waits for the next arrival.
- Both members of a pair pay the full price, and servers slow no job down.
- Under its policies, jobs that differ in size miss their shares.

Others stay mended: plain `fifo` keeps to each type's capacity, a job with fewer steps than GPUs finishes, and
one hopeless deadline does not void the others. `min_total_duration` is exact, where Gavel's bisection stops
within 5 %.
"""
