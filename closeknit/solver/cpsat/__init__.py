"""The CP-SAT model: every rule and objective, over a whole small round or a neighbourhood of a large one."""
