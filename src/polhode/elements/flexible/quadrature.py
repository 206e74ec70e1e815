"""The points at which a mesh's strain energy is summed."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from polhode.symbolic.scalar import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Quadrature(NamedTuple):
    """`slopes` are the shape functions' gradients, by cell, point, axis and node of the cell.

    `volumes` are the points' weights, by cell and point. `lame` and `shear` are for a unit Young's modulus.
    """

    cells: Array
    slopes: Array
    volumes: Array
    lame: float
    shear: float

    def gradient(self, nodes: int) -> "csr_array":
        """Takes a value at each node to its three slopes at each point."""
        from scipy.sparse import csr_array

        columns, width = np.broadcast_to(self.cells[:, None, None], self.slopes.shape), self.cells.shape[1]
        starts = np.arange(0, columns.size + 1, width)
        return csr_array((self.slopes.flatten(), columns.flatten(), starts), shape=(len(starts) - 1, nodes))
