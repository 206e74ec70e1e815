"""The shortest move that parts two convex cores which meet.

It leads to the point nearest to the origin on the surface of the set a - b. A polytope within that set is
expanded where it is nearest, until the set reaches no farther there.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from polhode.symbolic.scalar import Array

_FIRST_DIRECTIONS = np.array([d for d in product((-1.0, 0.0, 1.0), repeat=3) if any(d)])
_FLAT = 1e-9  # Of the set's size. A thinner one, as two crossing segments make, has no inside.
_EXACT = 1e-12  # Of its size, between the two bounds on the depth.
_FACES_A_ROUND = 8  # The nearest are expanded together, since each round builds the hull again.
# A cylinder's rim takes some 20 to reach rounding. Coaxial ones never do, but then any side is a way out.
_MOST_ROUNDS = 40


def way_out(farthest: Callable[[Array], Array]) -> tuple[Array, float]:
    """The direction in which b has to move, and how far. `farthest` gives points of a - b for rows of directions."""
    from scipy.spatial import ConvexHull

    points = farthest(_FIRST_DIRECTIONS)
    for _ in range(2):  # A thin set may look flat from the first directions, and not from across it.
        axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2]
        points = np.vstack([points, farthest(np.vstack([axes, -axes]))])
    extents = np.ptp(points @ axes.T, axis=0)
    size, best, depth = extents.max(), axes[2], float((points @ axes[2]).max())
    for _ in range(_MOST_ROUNDS if extents[2] > _FLAT * size else 0):
        faces = ConvexHull(points, qhull_options="Q12").equations  # Points on a rim crowd, which is no fault.
        faces = faces[np.argsort(-faces[:, 3])[:_FACES_A_ROUND]]
        found = farthest(faces[:, :3])
        heights = np.vecdot(found, faces[:, :3])
        if heights.min() < depth:
            best, depth = faces[heights.argmin(), :3], float(heights.min())
        if depth + faces[0, 3] <= _EXACT * size:
            break
        points = np.vstack([points, found])
    return best, depth
