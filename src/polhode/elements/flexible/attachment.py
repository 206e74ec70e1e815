"""Where a marker holds on to a mesh: the small rigid motion that best fits some of its nodes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from polhode.arguments import Arguments, shown
from polhode.symbolic.scalar import Array

_MOST_NEIGHBOURS = 64
# ∫ NᵢNⱼ over a triangle of unit area, with three nodes and with six.
_CORNERS, _ACROSS = 7 * np.eye(3) - 1, -4 * np.roll(np.eye(3), 1, axis=1)
_AREA_PRODUCTS = {
    3: (np.eye(3) + 1) / 12,
    6: np.block([[_CORNERS, _ACROSS], [_ACROSS.T, 16 * (np.eye(3) + 1)]]) / 180,
}


@dataclass(frozen=True, eq=False)
class Attachment:
    """`matrix` takes the displacements of the `nodes` to the displacement of `point`, and to a small turn."""

    point: Array
    nodes: Array
    matrix: Array

    def false_motion(self, places: Array, turns: Array) -> Array:
        """A rigid turn θ also moves the nodes by ½ θ × (θ × x), and `matrix` takes some of that for a turn.

        With θ = `turns` y and all nodes at `places`, that is ½ y · G y. It gives six rows, each the upper triangle
        of a G; the first three, for the point, are zero.
        """
        axes, (a, b) = turns.T[:, None], np.triu_indices(turns.shape[1])
        swept = np.cross(axes, places[self.nodes] - self.point)
        inwards = 0.5 * (np.cross(axes[a], swept[b]) + np.cross(axes[b], swept[a]))
        return np.vstack([np.zeros((3, len(a))), self.matrix[3:] @ inwards.reshape(len(a), -1).T])


class Mesh(NamedTuple):
    """What attaching needs of a continuum."""

    nodes: Array
    facets: Array
    neighbours: Any

    def attachment(self, members: Array, weights: Array | None = None) -> Attachment:
        """By default the mean is by area if the nodes span a part of the surface, and otherwise plain."""
        from scipy.sparse import diags_array

        products = self._area_products(members) if weights is None else None
        if products is None:
            products = diags_array(np.bincount(members, weights, len(self.nodes)).astype(float))
        shares = products.sum(axis=0) / products.sum()
        if not self._spans_a_plane(np.flatnonzero(products.diagonal())):  # Their surroundings tell the turn.
            products = diags_array(
                np.bincount(self._around(members), minlength=len(self.nodes)).astype(float)
            )
        levers = self.nodes - products.sum(axis=0) @ self.nodes / products.sum()
        moments = products @ levers
        inertia = np.trace(levers.T @ moments) * np.eye(3) - levers.T @ moments
        nodes = np.flatnonzero((products.diagonal() != 0) | (shares != 0))
        turn = np.linalg.solve(inertia, np.cross(moments[nodes, None], np.eye(3)).reshape(-1, 3).T)
        return Attachment(shares @ self.nodes, nodes, np.vstack([np.kron(shares[nodes], np.eye(3)), turn]))

    def _area_products(self, members: Array) -> Any:
        from scipy.sparse import csr_array

        facets = self.facets[np.isin(self.facets[:, :3], members).all(axis=1)]
        if not len(facets):
            return None
        a, b, c = self.nodes[facets[:, :3].T]
        values = (
            np.linalg.norm(np.cross(b - a, c - a), axis=1)[:, None, None] * _AREA_PRODUCTS[facets.shape[1]]
        )
        places = tuple(x.ravel() for x in np.broadcast_arrays(facets[:, :, None], facets[:, None]))
        return csr_array((values.ravel(), places), shape=(len(self.nodes),) * 2)

    def _spans_a_plane(self, members: Array) -> bool:
        sizes = np.linalg.svd(self.nodes[members] - self.nodes[members].mean(axis=0), compute_uv=False)
        return len(members) > 2 and bool(sizes[1] > 1e-6 * sizes[0])

    def _around(self, members: Array) -> Array:
        distances = np.linalg.norm(self.nodes - self.nodes[members].mean(axis=0), axis=1)
        joined = np.union1d(members, self.neighbours[members].indices)
        if len(joined) > (most := _MOST_NEIGHBOURS * len(members)):  # A dense matrix joins every node.
            joined = joined[distances[joined] <= np.sort(distances[joined])[most] * (1 + 1e-9)]
        return joined if self._spans_a_plane(joined) else np.arange(len(self.nodes))


def selected(
    given: Arguments, what: str, where: Any, nodes: Array, numbers: Array | None, sets: dict[str, Array]
) -> Array:
    """The nodes that a function of their positions, a mask, their numbers or a file's name for them picks."""
    if isinstance(where, str):
        if where not in sets:
            given.refuse(
                f"{what} is {where!r}, but the mesh's named sets are: {', '.join(map(repr, sets)) or 'none'}."
            )
        members = sets[where] if numbers is None else numbers[sets[where]]
        members = members[members >= 0]
    else:
        chosen = np.atleast_1d(where(*nodes.T) if callable(where) else where)
        numbers = np.arange(len(nodes)) if numbers is None or callable(where) else numbers
        if chosen.dtype == bool and chosen.shape in ((len(nodes),), (len(numbers),)):
            members = (
                np.flatnonzero(chosen) if len(chosen) == len(nodes) else numbers[chosen & (numbers >= 0)]
            )
        elif chosen.ndim > 1 or (chosen.size and chosen.dtype.kind not in "iu"):
            given.refuse(
                f"{what} is {shown(chosen)}. Give node numbers, or a function f(x, y, z) that is true at them."
            )
        elif wrong := [k for k in chosen.tolist() if not 0 <= k < len(numbers) or numbers[k] < 0]:
            given.refuse(
                f"{what} names the node {wrong[0]}, which the body does not have. It has {len(nodes):,}."
            )
        else:
            members = numbers[chosen.astype(int)]
    if not len(members):
        given.refuse(
            f"{what} is empty: it picks no node. In the body's axes they lie from {shown(nodes.min(axis=0))} to "
            f"{shown(nodes.max(axis=0))}; allow for rounding, as np.isclose(x, 1) does."
        )
    return members
