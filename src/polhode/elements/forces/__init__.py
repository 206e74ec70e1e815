"""Loads, springs and actuators."""
