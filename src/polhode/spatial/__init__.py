"""Vectors, rotations and inertia: the same code on numbers and on symbols."""
