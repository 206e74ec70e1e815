"""The formulas that programs apply, on symbols. Each gives a list of arrays."""
