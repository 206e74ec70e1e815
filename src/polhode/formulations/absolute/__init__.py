"""Absolute coordinates: every body has its own, and joints are constraints. It takes any model."""
