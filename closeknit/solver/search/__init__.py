"""The operators that improve on greedy, and how the time is shared among them.

Each operator in `loop` decides whether it is worth its time, and offers what it finds to the `Incumbent`.

- `solve_with_victims` solves the eviction model of a small round step by step, and proves bounds.
- `settle_spines` and `trade_in_spines` solve it for a spine or two and a few other leaves. Where a tenth of
  the started GPUs are evicted, settling runs first, and others only while there is time to settle again.
- The dives turn the arc-flow relaxation into a solution. Gangs of several pieces go first, into bins that the
  flow offers in one domain, or else into the cheapest by its prices. A step that worsens the relaxation is
  taken back. Gangs of one piece then go where the flow has them, and greedy places the rest.
- Ruin and recreate takes out a few gangs, mostly those that cost something, and lets greedy put them back in
  a noisy order. It serves the rules that the MILPs cannot see.
- CP-SAT solves a small round whole, or a few leaves or nodes again, one neighbourhood on each core.
- `branch_and_bound` and `tighten_bounds` mostly bring proofs.

CP-SAT finds nothing for a whole round of 10,000 GPUs in seconds, and is poor at the arc-flow model, but
solves the eviction model several times as fast as HiGHS, and in exact arithmetic. HiGHS overruns its time
limit, so it branches on a thread, in a process that can be killed. Its presolve has called a wrong solution
of the arc-flow model optimal, so that stays off.
"""
