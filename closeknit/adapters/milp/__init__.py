"""The files of MILP solvers: a round goes out as a model, and a solution comes back as a plan."""
