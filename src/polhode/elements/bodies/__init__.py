"""Bodies: they own coordinates, state their kinetic energy, and say where a marker is.

A rigid body's nodes follow its centre of mass. Its mass matrix is then constant and block-diagonal, and its
motion does not depend on the origin chosen. Rotations are stored as quaternions, but differentiated as
matrices, which makes derivatives on the tangent space shorter.
"""
