"""The operators that improve on greedy, and how the time is shared among them."""
