"""What is free, and what the changes so far add up to. It knows no rule."""
