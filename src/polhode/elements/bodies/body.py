"""What all bodies have in common: markers."""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from polhode.aliases import HasMatrix, Matrix, RotationLike, Vector
from polhode.arguments import Arguments, shown
from polhode.elements.element import Element
from polhode.elements.guide import Guide
from polhode.elements.marker import Anchor, Marker
from polhode.spatial.rotations import checked_pose
from polhode.spatial.vectors import ZERO
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array


@dataclass
class Body(Element):
    """A body owns nodes, has terms that state its energies, and says where a marker on it is."""

    name: str | None = None  # type: ignore[misc]

    kind = "body"
    _first_values = (
        *("position", "rotation", "quaternion_wxyz", "angle", "start", "end", "deflection"),
        *("velocity", "angular_velocity", "local_angular_velocity", "spin", "deflection_rate"),
    )
    _rigid: ClassVar[bool] = True
    _planar: ClassVar[bool] = False  # It takes vectors of two numbers too.
    # Its first nodes may follow the centre of mass. This many of its velocity coordinates are the origin's.
    _origin_velocities: ClassVar[int] = 0

    def at(
        self,
        position: Vector | None = None,
        rotation: RotationLike | None = None,
        *,
        quaternion_wxyz: Vector | None = None,
        transform: Vector | Matrix | HasMatrix | None = None,
        name: str | None = None,
        show: bool = True,
    ) -> Marker:
        """The marker at a position (m) and rotation in the body's axes.

        `transform` gives both at once: a 4×4 matrix, its 16 values row by row, or a SciPy
        `RigidTransform`. A `position` given as well must agree with it. A named marker can
        be found as `model[name]`.
        """
        given = self._marker_arguments(name)
        pose = checked_pose(given, position, rotation, quaternion_wxyz, transform, planar=self._planar)
        return self._marker(given, *pose, name, show, self._winding())

    def at_world(self, point: Vector, *, name: str | None = None, show: bool = True) -> Marker:
        """The marker that, as built, lies at this world point (m) and has the world's axes."""
        given = self._marker_arguments(name)
        p_WM = given.vector("point", point, planar=self._planar)
        p_WB, R_WB = self._pose_as_built()
        return self._marker(given, R_WB.T @ (p_WM - p_WB), R_WB.T, name, show, ZERO)

    def _marker_arguments(self, name: str | None) -> Arguments:
        given = Arguments(f"Marker {'' if name is None else repr(name) + ' '}on {self._title()}")
        given.name(name)
        return given

    def _marker(
        self,
        given: Arguments,
        p_BM: Array,
        R_BM: Array,
        name: str | None,
        show: bool,
        winding: Array,
        carrier: tuple[Anchor, Array] | None = None,
    ) -> Marker:
        anchor, offset = carrier or self._anchor_for(p_BM)
        public = {"name": name, "show": bool(show), "local_position": p_BM, "local_rotation": R_BM}
        marker = Marker(body=self, _anchor=anchor, _offset=offset, _winding=winding, _given=given, **public)
        return marker if name is None else self._registered(marker)

    def _registered(self, marker: Marker) -> Marker:
        record = self._record
        if any(other.name == marker.name for other in record.named_markers):
            place = shown(value_of(marker.local_position))
            marker._given.refuse(f"the name is taken on this body. Give the one at {place} another.")
        if record.model is not None:
            record.model._register(marker)
        record.named_markers.append(marker)
        return marker

    @property
    def _origin(self) -> Marker:
        if "_origin_marker" not in vars(self):
            vars(self)["_origin_marker"] = self.at(show=False)
        return vars(self)["_origin_marker"]

    def _title(self) -> str:
        return self._label() if self.name is None else repr(self.name)

    def _refuse_swinging(self, given: Arguments, pivot: Marker) -> None:
        """A joint leaves it free to turn about this marker. A body that cannot follow may object."""

    def _guide(self) -> Guide | None:
        """Its freedoms, if it is one lump of `mass` and `inertia` at its anchor. A tree needs them."""
        return None

    def _field_names(self) -> tuple[str, ...]:
        """Its outputs that are too large to work out unless they are asked for."""
        return ()

    def _winding(self) -> Array:
        """Its angle as built times its axis, if it has an angle: a matrix would forget the whole turns."""
        return ZERO

    def _pose_as_built(self) -> tuple[Array, Array]:
        frame = self._origin._as_built()
        return frame.position, frame.rotation

    def _anchor_for(self, position: Array) -> tuple[Anchor, Array]:
        """The frame that carries a marker at this position, and the marker's offset in that frame."""
        raise NotImplementedError


MarkerLike: TypeAlias = Marker | Body  # A body stands for the marker at its origin.
