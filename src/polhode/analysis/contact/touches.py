"""Points of contact as smooth functions of the state, with the rows along which their forces act.

There is a row for each point's normal, and then two for each *cone*: friction against sliding, rolling or
spinning. A row of a couple is multiplied by the scene's size, so all rows are lengths, and all carry forces.
"""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from polhode.analysis.contact.complementarity import directions, lengths
from polhode.analysis.contact.ports import PortMotion
from polhode.formulations.contact.blueprint import Blueprint
from polhode.formulations.contact.notes import Notes
from polhode.runtime.collision import recognition
from polhode.runtime.collision.geometry import Geometry
from polhode.runtime.collision.places import FLAT, Place
from polhode.runtime.collision.point import COMPLIANT, DRY, RIGID, Port
from polhode.runtime.constraints.scene import Note
from polhode.symbolic.scalar import Array

SLIDING, ROLLING, SPINNING = range(3)  # The kinds of cone.
UNLOADED = 1e-10  # Of the largest force: any less is rounding.
_STILL = 1e-6  # Of the fastest port's speed, and of the scene's size each second: a slower slip is none.


class Touches:
    """`points` are the detector's: declared rows first, and then shapes, each with its two `features`.

    By cone, `owner` is its point, `resists` its kind, and `coefficient` its limit for a unit of normal force.
    """

    def __init__(
        self,
        blueprint: Blueprint,
        motion: PortMotion,
        x: Array,
        points: Array,
        features: Array,
        tangent: Array | None = None,
    ) -> None:
        self.blueprint, self.x, self._motion, self._features = blueprint, x, motion, features
        self.points, self._readings = points.copy(), motion.readings(x)
        self.count, self._shapes = len(points), slice(len(points) - len(features), None)
        self.rules = rules = blueprint.rules[points["rule"]]
        self.is_rigid, self.is_compliant, self.is_dry = (rules["kind"] == k for k in (RIGID, COMPLIANT, DRY))
        limits = np.c_[
            rules["friction"], rules["rolling"] / blueprint.size, rules["spinning"] / blueprint.size
        ]
        self.owner, self.resists = np.nonzero(limits)
        self.coefficient = limits[self.owner, self.resists]
        self.point_of_row = np.r_[: self.count, np.repeat(self.owner, 2)]
        self._place()
        normal = self.points["normal"]
        if tangent is None:  # Dry friction in a declared row acts along x.
            tangent = np.eye(3)[1 * (np.abs(normal[:, 0]) > np.abs(normal[:, 1:]).max(axis=1, initial=0.0))]
        across = np.cross(normal, tangent)
        across /= np.linalg.norm(across, axis=1, keepdims=True)
        self._tangent = np.cross(across, normal)
        plane, axis = np.stack([self._tangent, across], axis=1), np.stack([normal, 0 * normal], axis=1)
        cones = np.where((self.resists == SPINNING)[:, None, None], axis[self.owner], plane[self.owner])
        # By row, the direction of its force and that of its couple.
        self._directions = np.zeros((len(self.point_of_row), 2, 3))
        is_couple = np.r_[np.zeros(self.count, int), np.repeat(self.resists != SLIDING, 2)]
        self._directions[np.arange(len(is_couple)), is_couple] = np.vstack([normal, cones.reshape(-1, 3)])

    def at(self, x: Array) -> "Touches":
        """On the same features, with axes that have turned no more than the normals."""
        return Touches(self.blueprint, self._motion, x, self.points, self._features, self._tangent)

    def joined(self, other: "Touches", which: Array) -> "Touches":
        """With these of the other's points between shapes after its own."""
        points = np.concatenate([self.points, other.points[which]])
        features = np.concatenate([self._features, other._features[which - other._shapes.start]])
        return Touches(self.blueprint, self._motion, self.x, points, features)

    def aligned_with(self, other: "Touches") -> "Touches":
        """With the axes of the same points under other parameters."""
        return Touches(self.blueprint, self._motion, self.x, self.points, self._features, other._tangent)

    def _place(self) -> None:
        declared, shapes = self.points[: self._shapes.start], self.points[self._shapes]
        ports = self._readings[declared["b"]]
        heights = self.blueprint.stops["height"][declared["key"]]
        declared["gap"] = np.vecdot(ports["position"], declared["normal"]) - heights
        declared["position"], declared["axis"] = ports["rotation"][:, 0], ports["rotation"][:, 1]
        (places,) = self._places(np.zeros((1, 12)))
        is_sharp = np.isfinite(places["position"]).all(axis=1)
        for name in ("gap", "normal", "position", "lever_a", "lever_b"):
            shapes[name][is_sharp] = places[name][is_sharp]

    def _places(self, twists: Array) -> Array:
        """For each twist of the two sides. Every point gets ports of its own, so all can have the same twist."""
        shapes = self.points[self._shapes]
        places = Place.table(len(twists) * len(shapes)).reshape(len(twists), -1)
        if not len(shapes):
            return places
        ports, features = Port.table(1 + 2 * len(shapes)), self._features.ravel().copy()
        for name in ("position", "rotation"):
            ports[name][1:] = self._readings[name][features["port"]]
        features["port"] = np.arange(1, len(ports))
        parts, size = self.blueprint.parts, self.blueprint.size
        geometry = Geometry(ports=ports, parts=parts.table, size=size, **parts.splines.fields("follow"))
        followed = recognition.Followed(
            geometry=geometry, count=len(shapes), points=shapes, features=features
        )
        for twist, own in zip(twists, places, strict=True):
            ports["v"][1::2], ports["w"][1::2], ports["v"][2::2], ports["w"][2::2] = twist.reshape(4, 3)
            followed.places = own
            recognition.follow(followed, recognition.PLACE)
        return places

    def vectors(self, values: Array) -> Array:
        """From values by row to two vectors by point, in world axes: along the forces, and about the couples."""
        vectors = np.zeros((self.count, 2, 3))
        np.add.at(vectors, self.point_of_row, self._directions * values[:, None, None])
        return vectors

    def values(self, vectors: Array) -> Array:
        return (self._directions * vectors[self.point_of_row]).sum(axis=(1, 2))

    def of_cones(self, values: Array) -> Array:
        """A view, with two values for each cone."""
        return values[self.count :].reshape(-1, 2)

    @cached_property
    def _sides(self) -> Array:
        """By point, the twelve rows of its two ports."""
        return (6 * np.c_[self.points["a"], self.points["b"]][..., None] + np.arange(6)).reshape(-1, 12)

    def _on_ports(self, blocks: Array) -> csr_array:
        """From twelve numbers for each row."""
        places = np.repeat(np.arange(len(blocks)), 12), self._sides[self.point_of_row].ravel()
        return csr_array((blocks.ravel(), places), shape=(len(blocks), self._motion.shape[0]))

    @cached_property
    def _unit_wrenches(self) -> csr_array:
        force, couple = self._directions[:, 0], self._directions[:, 1] * self.blueprint.size
        on_a, on_b = (
            np.cross(self.points[name][self.point_of_row], force) for name in ("lever_a", "lever_b")
        )
        return self._on_ports(np.hstack([-force, -on_a - couple, force, on_b + couple]))

    @cached_property
    def jacobian(self) -> csr_array:
        """That of the ports."""
        return self._motion.jacobian(self.x)

    @cached_property
    def gradients(self) -> csr_array:
        """The rows' rates by those of the coordinates."""
        return csr_array(self._unit_wrenches @ self.jacobian)

    def _sizes(self, forces: Array) -> Array:
        """The normal force of a row of dry friction is only its limit, and acts on nothing."""
        return np.abs(forces) * ~np.r_[self.is_dry, np.zeros(len(forces) - self.count, bool)]

    def largest(self, forces: Array) -> float:
        return float(self._sizes(forces).max(initial=0.0))

    def least_speed(self, rates: Array) -> float:
        """The speed below which a row counts as at rest."""
        twists = np.abs(self.jacobian @ rates).reshape(-1, 2, 3)
        return _STILL * float(twists[:, 0].max() + self.blueprint.size * (twists[:, 1].max() + 1.0))

    def driven(self, rates: Array) -> Array:
        """By cone, the direction of its force if these rates make it slip, and otherwise zero."""
        slips = self.of_cones(self.gradients @ rates)
        return -directions(slips) * (lengths(slips) > self.least_speed(rates))[:, None]

    def borne(self, forces: Array) -> Array:
        """By coordinate, the size of the forces whose rounding acts on it."""
        by_port = (abs(self._unit_wrenches).T @ self._sizes(forces)).reshape(-1, 2, 3).sum(axis=2)
        by_port[:, 1] += by_port[:, 0] * self.blueprint.size
        return abs(self.jacobian).T @ np.repeat(by_port, 3)

    def slips(self, rates: Array) -> Array:
        """The rows' rates, taken between the two surfaces of rigid shapes, which a straight step may part."""
        twists = self.jacobian @ rates
        # What lies on a face is followed in the face's own axes.
        senses = np.ones((self.count, 2, 1))
        senses[self._shapes, :, 0] = np.where(self._features["kind"] == FLAT, -1.0, 1.0)
        spins = (twists[self._sides].reshape(-1, 4, 3)[:, 1::2] * senses).sum(axis=1)
        more = np.cross(spins, self.points["normal"]) * (self.points["gap"] * self.is_rigid / 2)[:, None]
        return self._unit_wrenches @ twists + self.values(np.stack([more, 0 * more], axis=1))

    @cached_property
    def _changes(self) -> tuple[Array, Array, Array]:
        """By point and for each of the twelve unit twists: the turn of its axes, and the rates of its two levers."""
        places, twists = self._places(np.eye(12)).T, np.eye(12).reshape(12, 4, 3)
        changes = np.zeros((3, self.count, 12, 3))
        changes[0, self._shapes] = np.cross(self.points["normal"][self._shapes, None], places["normal_rate"])
        changes[1:, self._shapes] = [places["position_rate"] - twists[:, side] for side in (0, 2)]
        turn, of_a, of_b = np.nan_to_num(changes, posinf=0.0, neginf=0.0)
        return turn, of_a, of_b

    @cached_property
    def _port_slopes(self) -> Array:
        return self._motion.slopes(self.x)

    def load_slopes(self, forces: Array) -> csr_array:
        """By the coordinates, of the loads that these forces put on them: the geometric stiffness, negated."""
        turn, *lever_rates = self._changes
        force, couple = self.vectors(forces).transpose(1, 0, 2)[:, :, None]
        force_rate, couple_rate = np.cross(turn, force), np.cross(turn, couple * self.blueprint.size)
        on_a, on_b = (
            np.cross(rate, force) + np.cross(self.points[name][:, None], force_rate) + couple_rate
            for name, rate in zip(("lever_a", "lever_b"), lever_rates, strict=True)
        )
        blocks = np.concatenate([-force_rate, -on_a, force_rate, on_b], axis=2)
        places = np.tile(self._sides, 12).ravel(), np.repeat(self._sides, 12)
        by_port = csr_array((blocks.ravel(), places), shape=(self._motion.shape[0],) * 2)
        wrenches = (self._unit_wrenches.T @ forces).reshape(-1, 6)
        return csr_array(
            self.jacobian.T @ by_port @ self.jacobian + self._motion.load_slopes(self._port_slopes, wrenches)
        )

    def relative(self, rates: Array) -> tuple[Array, Array]:
        """By point, the velocity and the spin of b past a."""
        return passing(self.points, (self.jacobian @ rates).reshape(-1, 6))

    def rate_slopes(self, rates: Array) -> csr_array:
        """By the coordinates, of the rows' rates."""
        if not rates.any():
            return csr_array(self.gradients.shape)
        (turn, of_a, of_b), (velocity, spin) = self._changes, self.relative(rates)
        twists = (self.jacobian @ rates)[self._sides].reshape(-1, 4, 1, 3)
        along = (
            np.cross(twists[:, 3], of_b) - np.cross(twists[:, 1], of_a) - np.cross(turn, velocity[:, None])
        )
        about = -np.cross(turn, spin[:, None]) * self.blueprint.size
        blocks = np.einsum("rki,krji->rj", self._directions, np.array([along, about])[:, self.point_of_row])
        by_ports = self._unit_wrenches @ self._motion.twist_slopes(self._port_slopes, rates)
        return csr_array(self._on_ports(blocks) @ self.jacobian + by_ports)

    def notes(self, forces: Array, shown: Array) -> Notes:
        """As a run notes them, for the points `shown`."""
        points, rules, vectors = self.points, self.rules, self.vectors(forces)
        notes = Note.table(self.count)
        for name in ("key", "rule", "b", "position", "normal", "axis"):
            notes[name] = points[name]
        notes["force"] = vectors[:, 0] - points["normal"] * (forces[: self.count] * self.is_dry)[:, None]
        notes["moment"] = vectors[:, 1] * self.blueprint.size
        soft, power = self.is_compliant, 1 + rules["exponent"]
        stored = rules["stiffness"] * np.maximum(-points["gap"], 0.0) ** power / power
        notes["energy"][soft] = (points["weight"] * stored)[soft]
        notes = notes[shown | (notes["energy"] > 0)]
        return Notes(Note.table(0), notes, np.zeros(len(notes), int))


def passing(points: Array, twists: Array) -> tuple[Array, Array]:
    """The velocity and the spin of b past a, from the ports' twists."""
    a, b = twists[points["a"]], twists[points["b"]]
    on_a, on_b = np.cross(a[:, 3:], points["lever_a"]), np.cross(b[:, 3:], points["lever_b"])
    return b[:, :3] + on_b - a[:, :3] - on_a, b[:, 3:] - a[:, 3:]
