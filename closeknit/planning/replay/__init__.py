"""Replay a trace of jobs on a cluster, under the solver or under another scheduler.

Each arrival, end, outage and timer that could start a job makes a round. These keep a long replay cheap:

- Most rounds leave no choice: no eviction could start a job, no other pick among small jobs would start more,
  and at most one job of several pods gets a place that another could beat. The `FastPath` settles these by
  greedy, without building or verifying the round. With queues, or with maintenance ahead, every round that
  might start a job is solved whole.
- Reservations stand for 15 minutes while only jobs of one node come and go, unless they keep one of those
  out. A full calendar stands for 5 minutes, unless a job with a booking might start. A running job's forecast
  is renewed when a quarter of it has passed.
- After two rounds have left a job waiting, evictions for it are looked for every 15 minutes, and whenever a
  round is solved for another. It still starts as soon as it fits.
- Of the waiting jobs that ask for the same, a round holds the 64 oldest at most, and as many short ones that
  might backfill.

Failures come until the replay ends. After the last arrival, 1,000 in a row that leave no work done end it. In
a replay of what happened, a recorded run time includes the slowdown of its recorded place, which is taken out
before other placers run the job.
"""
