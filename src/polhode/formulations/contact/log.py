"""The impacts and the contact forces of a run, and what follows from them."""

from typing import Any

import numpy as np

from polhode.elements.element import Element
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.blueprint import blueprint_of, ends_of
from polhode.formulations.contact.notes import Notes
from polhode.runtime.collision.point import DRY
from polhode.runtime.core.dynamics import SOLVE
from polhode.symbolic.scalar import Array
from polhode.system.system import System

Block = dict[str, Array]


class Log:
    def __init__(self, system: System, notes: Notes) -> None:
        self.blueprint, self.impacts, self.forces, self.sample = (
            blueprint_of(system),
            notes.impacts[notes.impacts["rule"] >= 0],
            notes.forces,
            notes.sample,
        )

    def _on_skins(self, notes: Array) -> Array:
        outlines = self.blueprint.outlines
        return outlines.is_own(notes["key"]) if outlines else np.zeros(len(notes), bool)

    def _ports(self, notes: Array) -> tuple[Any, Any, Array]:
        """For notes between shapes: the parts on sides a and b, and for all notes the port on side a."""
        parts = self.blueprint.parts.table
        i, j = np.divmod(np.maximum(notes["key"], 0) * ~self._on_skins(notes), max(len(parts) - 1, 1))
        swapped = parts["port"][i] != notes["b"]
        a, b = np.where(swapped, i, j), np.where(swapped, j, i)
        return a, b, np.where(notes["key"] < 0, 0, parts["port"][a])

    def _parties(self, notes: Array, elements: Any) -> Block:
        """`a`, `b` and `by`, as numbers: 0 for the ground, and then the elements in turn."""
        blueprint, number = self.blueprint, {id(element): k for k, element in enumerate(elements, start=1)}

        def numbers(items: Any) -> Array:
            return np.array([*(number.get(id(item), 0) for item in items), 0], dtype=np.uint32)

        by_part = numbers(blueprint.pairs.owners)[blueprint.parts.table["owner"]]
        parties = {"by": numbers(blueprint.rule_owners)[notes["rule"]]}
        ends = [ends_of(owner) for owner in blueprint.rule_owners]
        for k, (role, parts) in enumerate(zip("ab", self._ports(notes), strict=False)):
            by_rule = numbers(pair[k] for pair in ends)
            parties[role] = np.where(notes["key"] < 0, by_rule[notes["rule"]], by_part[parts])
        if blueprint.outlines and (on_skins := self._on_skins(notes)).any():
            for role, owners in zip("ab", blueprint.outlines.sides(notes["key"][on_skins]), strict=True):
                parties[role][on_skins] = numbers(blueprint.outlines.owners)[owners]
        return parties

    def _efforts(self, notes: Array) -> Array:
        """Along declared coordinates."""
        return notes["force"][:, 0] * self.blueprint.ports.scales[notes["b"] * (notes["key"] < 0)]

    def impact_block(self, elements: Any) -> Block:
        notes = self.impacts
        at_stop, impulse = notes["key"] < 0, np.vecdot(notes["force"], notes["normal"])
        return self._parties(notes, elements) | {
            "time": notes["time"].copy(),
            "point": notes["position"].copy(),
            "normal": np.where(at_stop[:, None], notes["axis"] * notes["normal"][:, :1], notes["normal"]),
            "impulse": np.where(at_stop, np.abs(self._efforts(notes)), impulse),
            "friction_impulse": notes["force"] - notes["normal"] * impulse[:, None],
            "loss": notes["energy"].copy(),
        }

    def point_block(self, elements: Any) -> Block:
        between_shapes = self.forces["key"] >= 0
        notes = self.forces[between_shapes]
        # No pose tells the velocity of a point on a flexible body, so its note has that in place of an axis.
        power = np.vecdot(notes["force"], notes["axis"]) * self._on_skins(notes)
        return (
            self._parties(notes, elements)
            | ({"power": power} if self.blueprint.has_skins else {})
            | {
                "sample": self.sample[between_shapes].astype(np.uint32),
                "point": notes["position"].copy(),
                "normal": notes["normal"].copy(),
                "force": notes["force"].copy(),
                "torque": notes["moment"].copy(),
            }
        )

    def stored(self, samples: int) -> Array:
        return np.bincount(self.sample, self.forces["energy"], samples)

    def efforts_of(self, element: Element, samples: int) -> Array:
        """Of its bounded rows and of its friction rows, by sample and by coordinate."""
        blueprint, ports = self.blueprint, self.blueprint.row_ports(element)
        own = np.isin(self.forces["b"], ports)
        notes, efforts = self.forces[own], np.zeros((2, samples, len(ports)))
        dry = (blueprint.rules["kind"][notes["rule"]] == DRY).astype(int)
        np.add.at(efforts, (dry, self.sample[own], notes["b"] - ports[0]), self._efforts(notes))
        return efforts

    def add_accelerations(self, problem: AbsoluteProblem, states: Array) -> None:
        """And reactions: those that the contact forces cause."""
        ports, loaded = self.blueprint.ports, np.unique(self.sample)
        for rows in (
            np.array_split(loaded, 1 + len(loaded) * len(ports.table) // 50_000) if len(loaded) else ()
        ):
            first, last = np.searchsorted(self.sample, [rows[0], rows[-1] + 1])
            notes, own = self.forces[first:last], np.searchsorted(rows, self.sample[first:last])
            part, wrenches = states[rows], np.zeros((len(rows), len(ports.table), 6))
            positions, on_skins = ports.positions(problem, part), self._on_skins(notes)
            outlines = self.blueprint.outlines
            of_skins = outlines.loads(part, notes[on_skins], own[on_skins]) if outlines else 0.0
            notes, own = notes[~on_skins], own[~on_skins]
            for sign, port in ((1, notes["b"]), (-1, self._ports(notes)[2])):
                torque = np.cross(notes["position"] - positions[own, port], notes["force"]) + notes["moment"]
                np.add.at(wrenches, (own, port), sign * np.hstack([notes["force"], torque]))
            changes = ports.loads(problem, part, wrenches) + of_skins
            problem.serve(SOLVE, part, changes)
            states[rows, problem.layout.a :] += changes
