"""Finding the points of contact, the features that they lie on, and the same points again later."""

import numpy as np
from scipy.spatial import KDTree

from polhode.analysis.contact.ports import PortMotion
from polhode.analysis.contact.touches import Touches
from polhode.elements.node import Unit
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.blueprint import POINTS_A_PAIR, Blueprint, blueprint_of
from polhode.formulations.problem import Problem
from polhode.runtime.collision import recognition
from polhode.runtime.collision.geometry import CYLINDER
from polhode.runtime.collision.places import CIRCLE, FLAT, POINT, Feature, Place
from polhode.simulation.touching import Probe
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Array
from polhode.system.fixed_uses import fixed_uses, taken_as_numbers
from polhode.system.system import System

_SAME_PLACE = 0.25  # Of the smaller shape: a point that lies farther from the one expected is another.
_SAME_NORMAL = 0.8  # The cosine below which it is another too.
_AT_THE_RIM = 1 - 1e-4  # Of a cap's radius.
_UPRIGHT = 0.7  # The sine of a cylinder's tilt below which the detector puts corners all round its cap.


class Finder:
    """`length` is what gaps and slips are measured against, to be free of units."""

    def __init__(self, problem: AbsoluteProblem) -> None:
        self.problem, self._probe = problem, Probe(problem)
        self._probe.geometry.most_points = POINTS_A_PAIR
        self.blueprint = self._probe.blueprint
        self.motion = PortMotion(problem, self.blueprint.ports)
        n = problem.layout.moving_rows
        lengths = problem.scaling.unit[:n][problem.layout.units[:n] == Unit.LENGTH]
        self.length = float(lengths[0]) if len(lengths) else self.blueprint.size
        self._candidates = recognition.Candidates(features=Feature.table(2 * recognition.MOST_CANDIDATES))

    def serves(self, problem: Problem) -> bool:
        """Whether that has the same shapes, rules and ports."""
        return blueprint_of(problem.system) is self.blueprint

    def ahead(self, x: Array, margins: Array) -> Array | None:
        """The points that could close if each port moved by its margin. None if they are too many to list."""
        points, is_whole = self._probe.found(x, margins)
        return points if is_whole else None

    def near(self, x: Array, within: float) -> Array:
        """The points with a gap of no more than this."""
        while (points := self.ahead(x, np.full(len(self.blueprint.ports.table), within))) is None:
            self._probe.widen()
        return points[points["gap"] <= within]

    def touches(self, x: Array, points: Array) -> Touches:
        """For some of the points that were found last, at x."""
        shapes = points[points["key"] >= 0]
        features, places = Feature.table(2 * len(shapes)), Place.table(len(shapes))
        followed = recognition.Followed(geometry=self._probe.geometry, candidates=self._candidates)
        lost, first = [], 0
        while first < len(shapes):
            followed.count, followed.points = len(shapes) - first, shapes[first:]
            followed.features, followed.places = features[2 * first :], places[first:]
            if (failed := recognition.follow(followed, recognition.RECOGNISE)) < 0:
                break
            lost.append(first + failed)
            first += failed + 1
        features, readings = features.reshape(-1, 2), self.motion.readings(x)
        on_cap, face = self._cap_corners(shapes, features, places, readings)
        plain = np.union1d(np.flatnonzero(on_cap), np.array(lost, dtype=int))
        if len(plain):
            features[plain] = _corner_on_face(shapes[plain], face[plain], readings)
        return Touches(self.blueprint, self.motion, x, points, features)

    def _cap_corners(
        self, shapes: Array, features: Array, places: Array, readings: Array
    ) -> tuple[Array, Array]:
        """Which points are corners that the detector puts round a cylinder's cap, and the side that they lie on.

        They move with the cap. The lowest must not run round the rim, nor any stay behind on the other body.
        """
        parts, ports = self.blueprint.parts.table[features["part"]], readings[features["port"]]
        _, pair, counts = np.unique(shapes["key"], return_inverse=True, return_counts=True)
        centres = ports["position"] + np.matvec(ports["rotation"], features["origin"])
        spokes = np.linalg.norm(
            np.cross(shapes["position"][:, None] - centres, shapes["normal"][:, None]), axis=2
        )
        kinds, is_steep = features["kind"], (places["sharpness"] < _UPRIGHT)[:, None]
        is_cap = (
            (parts["kind"] == CYLINDER) & (kinds == FLAT) & (spokes > _AT_THE_RIM * parts["half"][..., 0])
        )
        is_cap |= (kinds == CIRCLE) & (kinds[:, ::-1] == FLAT) & is_steep
        return is_cap.any(axis=1) & (counts[pair] > 2), 1 * is_cap[:, 0]


def _corner_on_face(points: Array, face: Array, readings: Array) -> Array:
    """Features for any points: a plane on the side `face`, and a point of the other body."""
    features = Feature.table(2 * len(points)).reshape(-1, 2)
    for side, (name, sense) in enumerate((("a", 1.0), ("b", -1.0))):
        port, outward = readings[points[name]], sense * points["normal"]
        surface = points["position"] - outward * (points["gap"][:, None] / 2) - port["position"]
        features["kind"][:, side], features["port"][:, side] = (
            np.where(face == side, FLAT, POINT),
            points[name],
        )
        features["origin"][:, side] = np.vecmat(surface, port["rotation"])
        features["axis"][:, side] = np.vecmat(outward, port["rotation"])
    return features


def matches(points: Array, known: Array) -> Array:
    """For each point the nearest known one of the same two parts, one to one, or -1."""
    if not len(points) or not len(known):
        return np.full(len(points), -1)
    both = np.concatenate([points, known])
    apart = 4 * np.unique(both["key"], return_inverse=True)[1]
    places = np.c_[apart, both["position"] * (both["key"] >= 0)[:, None] / both["span"].max()]
    distances, found = KDTree(places[len(points) :]).query(places[: len(points)])
    is_same = distances * both["span"].max() < _SAME_PLACE * points["span"]
    is_same &= np.vecdot(points["normal"], known["normal"][found]) > _SAME_NORMAL
    order = np.argsort(distances, kind="stable")
    order = order[is_same[order]]
    nearest = order[np.unique(found[order], return_index=True)[1]]
    result = np.full(len(points), -1)
    result[nearest] = found[nearest]
    return result


class Sharing:
    """Saves making a blueprint for each value of a parameter that the contacts do not depend on."""

    def __init__(self, base: System) -> None:
        self._base = base
        self._own = {*fixed_uses(base, in_bodies=False), *taken_as_numbers(base)}

    def share(self, system: System, parameter: Parameter) -> None:
        """With a system that differs from the base in this parameter alone."""
        if parameter not in self._own:
            system.derived.setdefault(Blueprint, blueprint_of(self._base))
