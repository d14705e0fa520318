"""The defaults that a command's help shows and the library uses. It imports nothing, so `--help` stays quick.

Times are in seconds.
"""

TIME_LIMIT = 1.0
REPAIR_TIMEOUT = 600
RESTART_HOLD = 180

# The options that won on replayed traces. `benchmarks.replay.tuning` varies them.
MOVE_BUDGET = 256
MIN_RUNTIME = 600
STARVATION_AFTER = 8 * 3600

# The work of each solve, for a round that states none.
PLANNING_EFFORT = 500
QUESTION_EFFORT = 2000
REPLAY_EFFORT = 5

# What a replay assumes.
STARTUP_TIME = 600
CHECKPOINT_EVERY = 1800
REPAIR_TIME = 3600
PLACER_JOBS, PLACER_LOAD = 1000, 0.85
PLACERS, PLACERS_BESIDE_A_RECORD = "solver,best-fit", "solver,slurm"

# Time-sharing.
ROUND = 360.0
SOLVE_EVERY = 1920.0
REPLAY_POLICY = "fifo"
ALLOCATION_POLICY = "max_min_fairness_perf"
POLICY_JOBS = 200

# Controllers.
BIND_TIMEOUT = 120
GATE_TIMEOUT = 120
NOT_READY_GRACE = 300
LEASE = 15
