"""Discrete time: values that are sampled and held, events, and what those can read."""
