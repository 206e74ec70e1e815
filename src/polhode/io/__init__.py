"""Files: HDF5 for results and states, and CSV."""
