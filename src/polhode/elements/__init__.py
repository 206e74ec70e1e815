"""Bodies, joints and forces: one element, one file, mathematics only."""
