"""The public objects and functions: thin fronts for the layers beneath."""
