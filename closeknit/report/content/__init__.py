"""The figures and sentences that the terminal and the page have in common."""
