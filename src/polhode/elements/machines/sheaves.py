"""What a rope runs over, and which way round."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

from polhode.aliases import Number, Vector
from polhode.arguments import Arguments, shown
from polhode.elements.bodies.body import MarkerLike
from polhode.elements.marker import Marker, checked_marker
from polhode.elements.node import Unit
from polhode.spatial.vectors import cross, norm
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array

_IN_LINE = 1e-6  # The sine of a bend that is too slight to say which side is meant.


@dataclass(frozen=True)
class Pulley:
    """A sheave in a `Rope`'s path: a groove of `radius` (m) about `axis`, in the frame of its centre `marker`.

    The rope does not slip, so it turns the marker's body, which needs a hinge. A `massless` sheave needs no body of
    its own: it turns freely on the marker's, and the tension is the same on both its sides.

    The rope passes outside the bend that the path's markers make as built. Where they lie in line, as in a tackle,
    it turns as on the nearest sheave that has a bend. `sense` overrides that: 1 if, from the first end to the last,
    it runs anticlockwise about `axis`, and -1 if clockwise.
    """

    marker: MarkerLike
    _: KW_ONLY
    radius: Number
    axis: Vector = (0.0, 0.0, 1.0)
    sense: int | None = None
    massless: bool = False


@dataclass(frozen=True)
class Drum:
    """A winch's drum at an end of a `Rope`, of `radius` (m) about `axis`, in the frame of its centre `marker`.

    A positive turn about `axis` winds the rope in. It holds any length, and the rope leaves it in the marker's plane.
    """

    marker: MarkerLike
    _: KW_ONLY
    radius: Number
    axis: Vector = (0.0, 0.0, 1.0)


Place = Marker | Pulley | Drum


def checked_path(given: Arguments, path: Sequence[MarkerLike | Pulley | Drum]) -> tuple[Place, ...]:
    """With markers in place of bodies."""
    if not isinstance(path, (list, tuple)) or len(path) < 2:
        given.refuse(
            f"path is {shown(path)}. Give a list of two ends, and of any Pulleys or markers between."
        )
    places: list[Place] = []
    for k, place in enumerate(path):
        name, is_end = f"path[{k}]", k in (0, len(path) - 1)
        if not isinstance(place, (Pulley, Drum)):
            places.append(checked_marker(given, name, place))
            continue
        if isinstance(place, Pulley) and is_end:
            given.refuse(f"{name} is a Pulley, which cannot end a rope. Give a marker or a Drum there.")
        if isinstance(place, Drum) and not is_end:
            given.refuse(f"{name} is a Drum, which can only end a rope. Give a Pulley there.")
        marker = checked_marker(given, f"the marker of {name}", place.marker)
        if isinstance(place, Pulley):
            _check_pulley(given, name, place, marker)
        radius = given.positive(f"the radius of {name}", place.radius)
        axis = given.direction(f"the axis of {name}", place.axis)
        places.append(replace(place, marker=marker, radius=radius, axis=axis))
    return tuple(places)


def _check_pulley(given: Arguments, name: str, pulley: Pulley, marker: Marker) -> None:
    if pulley.sense not in (None, 1, -1):
        given.refuse(f"the sense of {name} is {shown(pulley.sense)}. Give 1 or -1, or leave it out.")
    turns = any(Unit.ANGLE in node.units for node in marker.body._record.nodes)
    if marker.body._rigid and not (turns or pulley.massless):
        given.refuse(
            f"{name} is a Pulley on {marker.body._title()}, which cannot turn, so the rope could not move. "
            "Give it massless=True, or a body of its own on a Revolute."
        )


def marker_of(place: Place) -> Marker:
    return place if isinstance(place, Marker) else checked_marker(Arguments(""), "marker", place.marker)


def senses(path: Sequence[Place]) -> list[float]:
    """By place: 1 if the rope runs anticlockwise about its axis, -1 if clockwise, and 0 at a marker."""
    frames = [marker_of(place)._as_built() for place in path]
    centres = [value_of(frame.position) for frame in frames]
    axes: dict[int, Array] = {}
    known: dict[int, float] = {}
    for k, place in enumerate(path):
        if isinstance(place, Marker):
            continue
        axes[k] = value_of(frames[k].rotation @ place.axis)
        if isinstance(place, Drum):
            known[k] = 1.0 if k else -1.0
        elif place.sense is not None:
            known[k] = float(place.sense)
        else:
            before, after = centres[k] - centres[k - 1], centres[k + 1] - centres[k]
            if abs(bend := axes[k] @ cross(before, after)) > _IN_LINE * norm(before) * norm(after):
                known[k] = 1.0 if bend > 0 else -1.0

    def sense(k: int) -> float:
        if not known:
            known[k] = 1.0
        nearest = min(known, key=lambda other: abs(other - k))
        return known[nearest] if axes[k] @ axes[nearest] >= 0 else -known[nearest]

    return [sense(k) if k in axes else 0.0 for k in range(len(path))]
