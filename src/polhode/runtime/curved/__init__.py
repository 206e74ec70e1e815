"""Contact with a profile or a height field, on its own smooth surface."""
