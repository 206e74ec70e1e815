"""The sensors of MJCF."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from polhode.aliases import Number, Vector
from polhode.arguments import Arguments, shown
from polhode.elements.bodies.body import Body, MarkerLike
from polhode.elements.element import Element
from polhode.elements.equations import Term
from polhode.elements.marker import Marker, checked_marker
from polhode.elements.readings import elements_of
from polhode.elements.sensors.range_finder import RangeFinder
from polhode.shapes.shape import Shape
from polhode.shapes.solids import Box, Capsule, Cylinder, Ellipsoid, Sphere

AT_A_SITE = (
    "accelerometer",
    "velocimeter",
    "gyro",
    "magnetometer",
    "rangefinder",
    "touch",
    "force",
    "torque",
)
OF_A_FRAME = tuple(
    f"frame{x}" for x in ("pos", "quat", "xaxis", "yaxis", "zaxis", "linvel", "angvel", "linacc", "angacc")
)
OF_BODIES = ("subtreecom", "subtreelinvel", "subtreeangmom")
OF_THE_MODEL = ("clock", "e_kinetic", "e_potential")
# These are sums of one quantity of some elements.
OF_ELEMENTS = {
    **dict.fromkeys(("jointpos", "ballquat"), "coordinate"),
    **dict.fromkeys(("tendonpos", "actuatorpos"), "length"),
    **dict.fromkeys(("jointvel", "tendonvel", "actuatorvel", "ballangvel"), "rate"),
    **dict.fromkeys(("actuatorfrc", "tendonactuatorfrc"), "drive_force"),
    **dict.fromkeys(("jointlimitfrc", "tendonlimitfrc"), "limit_effort"),
    "jointactuatorfrc": "effort",
}
TYPES = (*AT_A_SITE, *OF_A_FRAME, *OF_BODIES, *OF_THE_MODEL, *OF_ELEMENTS)


@dataclass
class Sensor(Element):
    """Gives as its `value`, in m, rad, N and s, what MJCF's sensor of this `type` does, with no noise and no delay.

    Those at a site and those of a frame take a `marker`; the latter may be relative to a `reference`.
    `elements` are the joint, the tendon or the drives that are read; or the bodies of a subtree; or the bodies and
    obstacles that a "touch" feels within its `zone`. A "force" or a "torque" takes the bodies beyond it, the first
    of which hangs on the joint, and any loads on them that are to count as that joint's.
    `field` (T) is what a "magnetometer" measures. Each number is clipped to ± `cutoff`.
    """

    type: str
    marker: MarkerLike | None = None
    _: KW_ONLY
    elements: Sequence[Element] = ()
    reference: MarkerLike | None = None
    zone: Shape | None = None
    field: Vector = (0.0, -0.5, 0.0)
    cutoff: Number | None = None
    name: str | None = None  # type: ignore[misc]

    kind = "sensor"

    def _check(self, given: Arguments) -> None:
        if self.type not in TYPES:
            given.refuse(f"type is {shown(self.type)}. Give one of {', '.join(TYPES)}.")
        if self.name is None:
            given.label += f" ({self.type})"
        is_placed = self.type in (*AT_A_SITE, *OF_A_FRAME)
        self._marker = checked_marker(given, "marker", self.marker) if is_placed else None
        self._reference = (
            None if self.reference is None else checked_marker(given, "reference", self.reference)
        )
        if self._reference is not None and (self.type not in OF_A_FRAME or self.type.endswith("acc")):
            given.refuse(f"a {self.type} has no reference. Leave it out.")
        if not isinstance(self.elements, (list, tuple)) or not all(
            isinstance(x, Element) for x in self.elements
        ):
            given.refuse(f"elements is {shown(self.elements)}. Give a list of the model's elements.")
        self.elements = tuple(self.elements)
        self._bodies = [x for x in self.elements if isinstance(x, Body)]
        if self.type in (*OF_BODIES, "force", "torque") and {x._rigid for x in self._bodies} != {True}:
            given.refuse(f"a {self.type} measures rigid bodies. List them as elements=.")
        if self.type in ("ballquat", "ballangvel") and [x.kind for x in self.elements] != ["joint"]:
            given.refuse(f"a {self.type} measures one joint. List it as elements=.")
        if self.type == "touch" and not isinstance(self.zone, (Box, Capsule, Cylinder, Ellipsoid, Sphere)):
            given.refuse(f"zone is {shown(self.zone)}. Give a Sphere, Capsule, Ellipsoid, Cylinder or Box.")
        self.field = given.vector("field", self.field)
        self.cutoff = None if self.cutoff is None else given.positive("cutoff", self.cutoff)
        if self.type == "rangefinder" and self._marker is not None:
            self._finder = RangeFinder(self._marker, (0.0, 0.0, 1.0), ignore=self.elements)

    def _needs(self) -> Sequence[Element]:
        return elements_of([self._marker, self._reference, *self.elements])

    def _markers(self) -> dict[str, Marker]:
        own = {"reference": self._reference, "marker": self._marker}
        return {role: marker for role, marker in own.items() if marker is not None}

    def _terms(self) -> Sequence[Term]:
        return ()
