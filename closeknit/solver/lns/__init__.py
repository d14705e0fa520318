"""Large neighbourhood search: take some gangs out, and put them back by greedy or by CP-SAT."""
