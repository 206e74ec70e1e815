"""The sizes that a problem's rows are measured against."""

from dataclasses import dataclass

import numpy as np

from polhode.symbolic.scalar import Array

_NULL_ROW = 1e-12  # Of its unit: a gradient that is only rounding.
_MASSLESS = 1e-12  # Of the heaviest part.


@dataclass
class Scaling:
    """All by row. An `inertia` is a mass times a length squared, typical of the row's island."""

    unit: Array
    inertia: Array
    own_inertia: Array  # The largest on the diagonal of the row's node, in the same measure.
    constrains: Array  # False for all but the multipliers whose gradient is not zero.
    held: Array  # Whether a constraint acts on the row's coordinate.
    rigid: Array  # 0 in a mesh, and otherwise 1.
    has_loops: bool


def gradient_sizes(unit: Array, is_own: Array, gradients: tuple[Array, Array, Array]) -> tuple[Array, Array]:
    """`constrains` and `held`, from the entries of G. A constraint of its own unit gets its gradient's size."""
    rows, columns, values = gradients
    size = np.sqrt(np.bincount(rows, (values * unit[columns]) ** 2, len(unit)))
    unit[is_own & (size > 0)] = size[is_own & (size > 0)]
    return size > _NULL_ROW * unit, np.bincount(columns, minlength=len(unit)) > 0


def typical_inertias(own: Array, island: Array) -> Array:
    """Midway between the heaviest and the lightest part of each one's island, which leaves most digits to both."""
    largest, least = np.zeros(len(own)), np.full(len(own), np.inf)
    np.maximum.at(largest, island, own)
    np.minimum.at(least, island, np.where(own > _MASSLESS * largest[island], own, np.inf))
    return np.sqrt(np.where(largest > 0, largest * np.where(largest > 0, least, 1.0), 1.0))[island]
