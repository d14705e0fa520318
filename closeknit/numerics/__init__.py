"""Arrays and linear programs, for the solver and the policies alike. Nothing here knows of clusters."""
