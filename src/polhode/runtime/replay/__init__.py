"""Derivatives of a run: the journal that it keeps, and the machine that replays that."""
