"""Where the nodes lie. Each source gives `Columns`, and `levels` makes the round's two trees of them."""

Column = dict[str, str]
"""Each node's domain at one level."""
Columns = dict[str, Column]
"""By level, widest first."""
