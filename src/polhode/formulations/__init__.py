"""Ways to turn a system into kernels and index arrays for the runtime."""
