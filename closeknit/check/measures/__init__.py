"""What a plan costs. Each file adds a few related measures to the accumulator."""
