"""What a plan costs. Each file adds a few related measures to the accumulator.

What is held from one step to the next is the value, not the places. A preemption counts in the stage of the
gang that it is for. For a gang that is moved, grown, mended or placed afresh, the measures from `slowdown`
on count the change from its held pods. A preference with a `selector` counts only new pods, and a gang that
loses extras adds no change.

A gang placed afresh counts as mended, with its need, and its pods beyond the minimum are extras. A release
costs nothing. A moved gang adds no work or extras. Mended and starving gangs also count toward `fairness`
and `work`.
"""
