"""The lengths that tendons have and drives act along. Inside a law, their markers are frames."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias, cast

import numpy as np

from polhode.aliases import Number
from polhode.elements.bodies.body import MarkerLike
from polhode.elements.frame import Frame
from polhode.elements.joints.coordinate import coordinate_and_rate
from polhode.elements.joints.joint import Joint
from polhode.elements.marker import Marker
from polhode.spatial.rotations import rotation_vector
from polhode.spatial.vectors import norm
from polhode.spatial.wrapping import Wrap, round_cylinder, round_sphere
from polhode.symbolic.functions import rate, sqrt
from polhode.symbolic.scalar import Array, Real
from polhode.symbolic.tree import Bundle


@dataclass
class Wrapping(Bundle):
    """What a `Tendon` slides round: an endless cylinder of a `radius` (m) about a marker's z axis, or a `sphere`.

    The tendon takes the shorter way, or keeps to the `side` on which another marker lies. With `ring=True` it
    must pass through it instead.
    """

    marker: MarkerLike | Frame
    radius: Number
    _: KW_ONLY
    sphere: bool = False
    side: MarkerLike | Frame | None = None
    ring: bool = False

    def _path(self, p_WA: Array, p_WB: Array) -> Wrap:
        """Its points are in the world."""
        own, side = cast(Frame, self.marker), cast(Frame | None, self.side)

        def local(point: Array) -> Array:
            return own.rotation.T @ (point - own.position)

        path = round_sphere if self.sphere else round_cylinder
        beside = None if side is None else local(side.position)
        wrap = path(local(p_WA), local(p_WB), self.radius, beside, ring=self.ring)
        arrival, departure = (own.position + own.rotation @ p for p in (wrap.arrival, wrap.departure))
        return wrap._replace(arrival=arrival, departure=departure)


Stop: TypeAlias = MarkerLike | Frame | Wrapping | Number  # A number begins a branch, and divides its length.


def laid_out(path: Sequence[Stop]) -> tuple[Real, Array]:
    """The length of a path whose markers are frames, and the two ends of each of its straight spans."""
    total: Real = 0.0
    divisor: Real = 1.0
    spans = []
    for before, here, after in zip((None, *path), path, (*path[1:], None), strict=False):
        if isinstance(here, Wrapping):
            start, end = cast(Frame, before).position, cast(Frame, after).position
            wrap = here._path(start, end)
            total = total + wrap.length / divisor
            spans += [(start, wrap.arrival), (wrap.departure, end)]
        elif not isinstance(here, Frame):
            divisor = cast(Real, here)
        elif isinstance(after, Frame):
            total = total + norm(after.position - here.position) / divisor
            spans.append((here.position, after.position))
    return total, np.array(spans)


def squared_speed(frames: Sequence[Frame]) -> Real:
    """The sum of those at which each frame of a path passes the one before."""
    slips = np.diff([frame.velocity for frame in frames], axis=0).ravel()
    return slips @ slips


class Route(Bundle):
    def measure(self) -> tuple[Real, Real]:
        """Its length, and the rate that a force along it works on."""
        raise NotImplementedError

    def acts_on(self) -> Frame | None:
        return None

    def squared_speed(self) -> Real:
        """Of parts that may move while its length stays."""
        return 0.0


@dataclass
class AlongJoint(Route):
    joint: Joint

    def measure(self) -> tuple[Real, Real]:
        return coordinate_and_rate(self.joint, 0)

    def acts_on(self) -> Frame:
        return self.joint._ends[1]


@dataclass
class OverJoints(Route):
    joints: Sequence[Joint]
    factors: Array

    def measure(self) -> tuple[Real, Real]:
        coordinates, rates = zip(*(coordinate_and_rate(joint, 0) for joint in self.joints), strict=True)
        return self.factors @ coordinates, self.factors @ rates

    def squared_speed(self) -> Real:
        speeds = self.factors * np.array([coordinate_and_rate(joint, 0)[1] for joint in self.joints])
        return speeds @ speeds


@dataclass
class ThroughMarkers(Route):
    path: Sequence[Stop]

    def measure(self) -> tuple[Real, Real]:
        length, _ = laid_out(self.path)
        return length, rate(length)

    def squared_speed(self) -> Real:
        places = [stop.marker if isinstance(stop, Wrapping) else stop for stop in self.path]
        return squared_speed([place for place in places if isinstance(place, Frame)])


@dataclass
class AtMarker(Route):
    """`gear` weighs three slides and three turns, in the axes of the `reference` or else in the marker's own."""

    marker: Marker | Frame
    reference: Marker | Frame | None
    gear: Array

    def measure(self) -> tuple[Real, Real]:
        b, a = self.acts_on(), cast(Frame | None, self.reference)
        along, about = self.gear[:3], self.gear[3:]
        if a is None:
            return 0.0, (b.rotation @ along) @ b.velocity + (b.rotation @ about) @ b.angular_velocity
        along_W, about_W = a.rotation @ along, a.rotation @ about
        length = along_W @ (b.position - a.position) + about @ rotation_vector(a.rotation.T @ b.rotation)
        slip, spin = b.velocity - a._velocity_at(b.position), b.angular_velocity - a.angular_velocity
        return length, along_W @ slip + about_W @ spin

    def acts_on(self) -> Frame:
        return cast(Frame, self.marker)


@dataclass
class SliderCrank(Route):
    """The travel of a slider on the z axis of `guide`, which a `rod` joins to the `pin`."""

    pin: Marker | Frame
    guide: Marker | Frame
    rod: Number

    def measure(self) -> tuple[Real, Real]:
        guide = cast(Frame, self.guide)
        way = self.acts_on().position - guide.position
        ahead = guide.rotation[:, 2] @ way
        travel = ahead - sqrt(ahead * ahead + self.rod * self.rod - way @ way)
        return travel, rate(travel)

    def acts_on(self) -> Frame:
        return cast(Frame, self.pin)
