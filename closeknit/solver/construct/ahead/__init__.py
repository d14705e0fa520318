"""Looking ahead: which waiting gangs reserve which nodes, and for when.

In each stage, gangs of more than one node go first, the longest waiting at the head. One that does not start
books its best place in the calendar, after those that booked before it. A round makes 12 bookings at most.
Each is a `tentative` reservation, with its expected start.

- Neighbours in the queue change places if that cuts their joint cost, weighed by their waits and the roots
  of their GPUs, by 15 %.
- A booking gives way to a gang of one node of its own stage, if that delays it by no more than 15 minutes
  and twice what the small gang has waited. Most jobs are small, and would otherwise wait for hours beside
  idle GPUs.
- A turn is kept. In a round that follows others, with a `history` or the last plan's reservations, the
  search may not leave out or spread a gang that starts in its turn, to start a few more GPUs now. Its
  placement says `inTurn`.
- In the price of a wait, a run time of which nothing is known counts as 2 hours. A gang that waits for a
  tighter place preempts nobody.

The calendar heeds GPU models, maintenance and the quota that is left now. It knows nothing of future
arrivals, evictions or quota, nor of rules about running gangs, such as `exclusive`.
"""
