"""Lasting contact under a smooth method: each point keeps its mode, and guards find when that ends."""
