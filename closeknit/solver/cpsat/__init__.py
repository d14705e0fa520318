"""The CP-SAT model: every rule and objective, over a whole small round or a part of a large one."""
