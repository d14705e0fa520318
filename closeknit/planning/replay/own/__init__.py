"""A user's own placer in a replay: how it is named, when it is asked, and how its answers are checked."""
