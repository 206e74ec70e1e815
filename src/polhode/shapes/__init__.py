"""Geometric shapes and their mass properties."""
