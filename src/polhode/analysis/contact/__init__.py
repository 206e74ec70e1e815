"""Limits, dry friction and contact between shapes, for statics and linearisation. All is in absolute coordinates.

Every row gives a little, and refinement removes that, which leaves the forces of least norm. The linear
analyses take the held rows as constraints, with the geometric stiffness from their features.
"""
