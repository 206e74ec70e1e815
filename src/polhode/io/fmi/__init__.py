"""Functional Mock-up Units: a live run's memory and machine code, behind the standard's C functions."""
