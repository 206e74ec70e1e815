"""A model frozen and checked: its laws as tapes, its unknowns laid out, its numbers in arrays."""
