"""What the solver can tell a planner without a whole solve."""
