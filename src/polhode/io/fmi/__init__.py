"""Functional Mock-up Units: a live run's memory and machine code, behind the standard's C functions.

`simulation/unattended.py` sets the run up so that it needs no Python: it has its methods, room for its
contacts, and a program of the derivatives' machine for each `Event`. An instance is one relocated copy of the
run's image, and a saved state is the run's flat state.
"""
