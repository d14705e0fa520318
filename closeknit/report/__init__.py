"""Plans and verdicts, laid out for a person."""
