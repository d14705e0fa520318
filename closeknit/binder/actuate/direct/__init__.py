"""Bind pods and allocate their claims ourselves, and put right what went wrong on the way."""
