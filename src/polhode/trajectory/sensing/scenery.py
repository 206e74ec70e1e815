"""The shapes of some bodies and obstacles as the runtime's tables, and their poses along a history."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

import numpy as np

from polhode.elements.bodies.body import Body
from polhode.elements.element import Element
from polhode.formulations.contact.parts import Parts, oval_core
from polhode.runtime.collision.geometry import Geometry
from polhode.shapes.polyhedra import Mesh
from polhode.shapes.shape import Shape
from polhode.shapes.solids import Ellipsoid
from polhode.spatial.vectors import ZERO
from polhode.symbolic.parameter import parameters_in, value_of
from polhode.symbolic.scalar import Array
from polhode.symbolic.tree import numbers_in
from polhode.trajectory.computed import Computed
from polhode.trajectory.history import History
from polhode.trajectory.poses import paths
from polhode.trajectory.recorded import Recorded

_MOST_KEPT = (
    8  # Sceneries of one model. Each value of a shape's parameter makes one, with all the meshes in it.
)
_Record = TypeVar("_Record", bound=Geometry)


class _Seen(Parts):
    """A ray finds a convex mesh's triangle sooner than its hull's face."""

    def _core(self, shape: Shape) -> dict[str, object]:
        if isinstance(shape, Ellipsoid):
            return oval_core(shape)
        if not isinstance(shape, Mesh) or shape.convex:
            return super()._core(shape)
        return self._mesh(shape.vertices, shape.faces, is_closed=False)


class Scenery:
    """Owner k is `owners[k]`, and has port k + 1 if it is one of the `bodies`. It never changes."""

    def __init__(self, owners: Sequence[Element], *, hulls: bool) -> None:
        self.bodies = [owner for owner in owners if isinstance(owner, Body)]
        self.owners = [*self.bodies, *(owner for owner in owners if not isinstance(owner, Body))]
        self.parts = (Parts if hulls else _Seen)(self.owners, np.zeros(len(owners), int))
        self._origins = tuple(body._origin for body in self.bodies)
        self.p_BC = -np.array([value_of(body._anchor_for(ZERO)[1]) for body in self.bodies]).reshape(-1, 3)

    def record(self, kind: type[_Record]) -> _Record:
        """A new one, so that threads share no scratch."""
        parts = self.parts
        return kind(
            parts=parts.table,
            moving_parts=parts.moving,
            bounded_parts=parts.bounded,
            part_count=len(parts.table) - 1,
            corners=parts.corners,
            faces=parts.faces,
            links=parts.links,
            mesh_nodes=parts.mesh_nodes,
            **parts.splines.fields("cast"),
        )

    def poses(self, history: History) -> tuple[Array, Array]:
        """Of the bodies' ports, by time and body."""
        p_WB, R_WB = paths(history, self._origins)
        return p_WB + np.einsum("nbij,bj->nbi", R_WB, self.p_BC), R_WB


def with_shapes(elements: Iterable[Element]) -> tuple[Element, ...]:
    return tuple(x for x in elements if x.kind in ("body", "obstacle") and vars(x).get("shape") is not None)


def scenery_of(history: History, owners: tuple[Element, ...], *, hulls: bool) -> Scenery:
    """At the parameters' present values. It is kept with the model's structure, and so serves a whole live run."""
    derived = history.system.structure.derived if isinstance(history, Computed) else {}
    derived = history.derived if isinstance(history, Recorded) else derived
    kept: dict[Hashable, Scenery] = derived.get(Scenery, {})
    checked = [values for owner in owners for _, values in owner._record.given.kept]
    key = (owners, hulls, *(parameter.value for parameter in parameters_in(numbers_in(checked))))
    if (scenery := kept.get(key)) is None:
        scenery = Scenery(owners, hulls=hulls)
        derived[Scenery] = dict([*kept.items(), (key, scenery)][-_MOST_KEPT:])
    return scenery
