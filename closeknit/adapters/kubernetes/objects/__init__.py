"""Raw objects and their fields, and the plain values that all rooms above share."""
