"""Joints, drivers and other constraints."""
