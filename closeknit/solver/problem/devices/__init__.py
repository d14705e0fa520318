"""The choice of devices inside one node. A set of devices is a bit mask."""
