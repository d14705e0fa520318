"""Carry out intents, and put right what went wrong on the way. docs/binder-design.md has the protocol."""
