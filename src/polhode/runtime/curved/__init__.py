"""Contact with a profile or a height field, on its own smooth surface.

The points are local minima of a distance: along the other part's edges, along the solid's own curves, and
over its curved face. A point that lasts is followed by Newton's method from where it last touched.
"""
