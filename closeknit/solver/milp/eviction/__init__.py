"""The eviction model: a MILP that assigns gangs to leaves stage by stage, and chooses victims and moves."""
