"""Gangs, nodes and queues to one round, with the steps that need all of them."""
