"""From a law's energies, efforts and constraints to its forces, by differentiation alone."""

from functools import cached_property
from typing import Any

import numpy as np

from polhode.compiler.derivatives import derivatives, gradient
from polhode.elements.equations import PER_EFFORT
from polhode.elements.node import Kind
from polhode.spatial.vectors import cross, skew
from polhode.symbolic.functions import is_zero, minimum, where
from polhode.symbolic.graph import substitute
from polhode.symbolic.scalar import Array, Real, Scalar, apply, symbols
from polhode.symbolic.tree import map_numbers, numbers_in, with_numbers
from polhode.system.law import Law

MOVING = (Kind.VECTOR, Kind.ROTATION)


class Mechanics:
    """A law's graph on fresh symbols, and all that follows from it.

    A *load* is an array with one entry for each of `velocities`: a force and a torque for each frame,
    and then the generalised forces of the law's own moving nodes.
    """

    def __init__(self, law: Law, *, recorded: bool = False) -> None:
        """With `recorded`, callbacks are not called: their results are read from `records`."""
        self.world, self.frames, self.nodes = map_numbers(
            lambda _: Scalar(), (law.world, law.frames, law.nodes)
        )
        self.frame_accelerations = [symbols(6) for _ in self.frames]
        self.data = symbols(len(law.sources))
        self.locked, self.modes, self.records = (
            Scalar(),
            symbols(len(law.switches)),
            symbols(len(law.callback_results)),
        )
        self.moving = [node for node in self.nodes if node.kind in MOVING]
        twists = [(frame.velocity, frame.angular_velocity) for frame in self.frames]
        self.velocities = numbers_in((twists, [node.v for node in self.moving]))
        self.switches: list[tuple[Any, Any]] = []  # Each one's own mode, and its margin in the held mode.
        self.callback_results: list[Any] = []
        self.form = with_numbers(law.form, self._replay(law, recorded))

    def _replay(self, law: Law, recorded: bool) -> list[Any]:
        leaves: dict[str, Any] = {
            "input": numbers_in((self.world, self.frames, self.nodes)),
            "constant": self.data,
        }
        modes = dict(zip(law.switches, self.modes, strict=True))
        records = dict(zip(law.callback_results, self.records, strict=True))
        values: list[Any] = []
        for position, (operation, *operands) in enumerate(law.tape.instructions):
            if operation == "literal":
                value = float.fromhex(operands[0])
            elif operation in leaves:
                value = leaves[operation][operands[0]]
            elif operation == "rate":
                (value,) = self.rate([values[operands[0]]])
            elif operation == "flipped":
                mode = modes.get(operands[0])
                value = 0.0 if mode is None else is_zero(apply("equal", values[operands[0]], mode))
            else:
                value = apply(operation, *(values[i] for i in operands))
            if position in modes:
                self.switches.append(
                    (value, _margin(operation, [values[i] for i in operands], modes[position]))
                )
                value = apply("held", self.locked, modes[position], value)
            if position in records:
                self.callback_results.append(value)
                value = records[position] if recorded else value
            values.append(value)
        return [values[i] for i in law.tape.outputs]

    @cached_property
    def _motion(self) -> tuple[list[Scalar], Array]:
        pairs: list[tuple[Any, Any]] = [(self.world.t, 1.0)]
        for frame, acceleration in zip(self.frames, self.frame_accelerations, strict=True):
            pairs += [
                (frame.position, frame.velocity),
                (frame.rotation, skew(frame.angular_velocity) @ frame.rotation),
            ]
            pairs += [((frame.velocity, frame.angular_velocity), acceleration)]
        pairs += node_motion(self.nodes)
        return numbers_in([x for x, _ in pairs]), np.array(numbers_in([y for _, y in pairs]), dtype=object)[
            :, None
        ]

    def rate(self, expressions: Any) -> Array:
        """The time derivatives along the motion."""
        return derivatives(list(expressions), *self._motion)[:, 0]

    def pose_gradient(self, expressions: Any, weights: Any) -> Array:
        """The load weights · ∂expressions/∂pose, a rotation being varied by a small turn."""
        poses = [(frame.position, frame.rotation) for frame in self.frames], [node.q for node in self.moving]
        by_frame, by_node = with_numbers(poses, gradient(list(expressions), list(weights), numbers_in(poses)))
        load = []
        for frame, (force, by_axis) in zip(self.frames, by_frame, strict=True):
            load += [force, sum(map(cross, frame.rotation.T, by_axis.T))]
        for node, by_q in zip(self.moving, by_node, strict=True):
            load.append(sum(map(cross, by_q, node.q)) if node.kind is Kind.ROTATION else by_q)
        return np.array(numbers_in(load), dtype=object)

    def _virtual_power(self, rates: Any, efforts: Any) -> Array:
        return gradient(list(rates), list(efforts), self.velocities)

    def rows(self, kind: Kind) -> dict[int, Array]:
        """By the node's slot, what the law states for its nodes of this kind."""
        return {slot: values for slot, values in self.form["rows"].items() if self.nodes[slot].kind is kind}

    def _constraints(self, kind: Kind) -> tuple[list[Any], Array]:
        rows = self.rows(kind)
        return numbers_in(rows), np.array(numbers_in([self.nodes[slot].a for slot in rows]), dtype=object)

    @cached_property
    def energies(self) -> dict[str, Any]:
        lump = {name: value[()] for name, value in self.form["inertia"].items()}
        return {
            "translation": lump.get("translation_energy", 0.0),
            "rotation": lump.get("rotation_energy", 0.0),
            "gravity": -lump["mass"] * (self.world.gravity @ lump["center"]) if "mass" in lump else 0.0,
            "elastic": self.form["elastic"][0],
            "other": self.form["potential"][0],
        }

    @cached_property
    def _kinetic(self) -> Any:
        return self.energies["translation"] + self.energies["rotation"]

    @cached_property
    def _coenergy(self) -> Real:
        """T: all of the Lagrangian that depends on velocities."""
        return self._kinetic + self.form["inertia"].get("drift", np.zeros(()))[()]

    @cached_property
    def _potential(self) -> Any:
        return self.energies["gravity"] + self.energies["elastic"] + self.energies["other"]

    @cached_property
    def energy(self) -> Real:
        return self._kinetic + self._potential

    @cached_property
    def load(self) -> Array:
        """All that the law exerts, reactions included and inertia left out."""
        gaps, gap_multipliers = self._constraints(Kind.GAP)
        slips, slip_multipliers = self._constraints(Kind.SLIP)
        efforts = np.vstack([self.form["applied"], self.form["damping"], self.form["conservative"]])
        derived = self.energies["gravity"] if self.form["conservative"].size else self._potential
        stored = self.pose_gradient([derived], [-1.0]) + self.pose_gradient(gaps, -gap_multipliers)
        return stored + self._virtual_power([*efforts[:, 0], *slips], [*efforts[:, 1], *-slip_multipliers])

    @cached_property
    def momentum(self) -> Array:
        return self._virtual_power([self._coenergy], [1.0])

    @cached_property
    def kinetic_load(self) -> Array:
        """∂T/∂q."""
        return self.pose_gradient([self._coenergy], [1.0])

    @cached_property
    def inertial_load(self) -> Array:
        """d/dt ∂T/∂v + ω × ∂T/∂ω - ∂T/∂q: the Euler–Poincaré equations. In world axes the cross has a minus."""
        load = self.rate(self.momentum) - self.kinetic_load
        for k, frame in enumerate(self.frames):
            spin = slice(6 * k + 3, 6 * k + 6)
            load[spin] -= cross(frame.angular_velocity, self.momentum[spin])
        start = 6 * len(self.frames)
        for node in self.moving:
            if node.kind is Kind.ROTATION:
                load[start : start + 3] += cross(node.v, self.momentum[start : start + 3])
            start += len(node.v)
        return load

    @cached_property
    def ledger_rates(self) -> tuple[Any, Any]:
        """The power of work done on the model, and the power dissipated."""
        gaps, gap_multipliers = self._constraints(Kind.GAP)
        slips, slip_multipliers = self._constraints(Kind.SLIP)
        timed = derivatives([self._potential - self._coenergy, *gaps], [self.world.t], np.ones((1, 1)))[:, 0]
        driven = substitute(slips, self.velocities, [0.0] * len(self.velocities))
        applied, damping = self.form["applied"], self.form["damping"]
        work = timed[0] + _dot(timed[1:], gap_multipliers) + _dot(driven, slip_multipliers)
        (integrand,) = self.form.get("integrand", [0.0])
        return work + _dot(*applied.T) + integrand, integrand - _dot(*damping.T)

    @cached_property
    def outputs(self) -> dict[str, Array]:
        """The law's own outputs; and its force and torque on the frame that it acts on, and its power."""
        outputs = self.form["outputs"] | {f"_{name}": value for name, value in self.form["inertia"].items()}
        if coordinates := self.form["coordinates"]:
            outputs["_row_numbers"] = np.array([row.numbers for row in coordinates])
            outputs["_row_axes"] = np.array([row.place[1] for row in coordinates])
        if (slot := self.form["acts_on"]) is not None:
            load = self.load - self.inertial_load if self.form["inertia"] else self.load
            outputs["force"], outputs["torque"] = load[6 * slot : 6 * slot + 6].reshape(2, 3)
            outputs["power"] = np.array(_dot(load, self.velocities), dtype=object)
            outputs["energy"] = np.array(self._potential, dtype=object)
            if coordinates:
                by_row = [
                    self._virtual_power([row.rate], [1.0])[6 * slot : 6 * slot + 6] for row in coordinates
                ]
                outputs[PER_EFFORT + "force"], outputs[PER_EFFORT + "torque"] = np.hsplit(np.array(by_row), 2)
        return outputs


def node_motion(nodes: list[Any]) -> list[tuple[Array, Array]]:
    """Pairs of symbols and their time derivatives."""
    pairs = [(node.v, node.a) for node in nodes if node.v.size]
    pairs += [(node.q, node.v) for node in nodes if node.kind is Kind.VECTOR]
    return pairs + [(node.q, node.q @ skew(node.v)) for node in nodes if node.kind is Kind.ROTATION]


def _dot(a: Any, b: Any) -> Any:
    return sum((x * y for x, y in zip(a, b, strict=True)), 0.0)


def _margin(operation: str, operands: list[Any], mode: Scalar) -> Any:
    """How far a switch is from leaving the mode that it is held in."""
    x = operands[-1]
    if operation == "floor":
        return minimum(x - mode, mode + 1.0 - x)
    if operation == "segment":
        return minimum(x - apply("load", operands[0], mode - 1.0), apply("load", operands[0], mode) - x)
    return where(mode, -x, x)
