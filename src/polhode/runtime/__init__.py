"""The time loops, in Numba. They know arrays and the addresses of kernels, and no elements."""
