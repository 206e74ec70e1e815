"""Inverse kinematics.

What moves with the targets is frozen as a tree with closing rows. One kernel gives the misses, the gaps and
the bounded rows with their gradients. `runtime/core/posing.py` takes damped least steps on those, with an
active set of bounds.
"""
