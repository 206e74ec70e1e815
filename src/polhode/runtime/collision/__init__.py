"""Finding the points at which shapes touch.

Points are listed by pair, in an order that depends on the poses alone, so that a restored run has the same
bits. An ellipsoid is a convex core with a radius, like a capsule. As a feature it shows one point in each
direction, so Newton's method in `places.py` needs only the normal.
"""
