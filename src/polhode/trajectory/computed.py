"""A run in memory. Only coordinates, velocities and the ledger are stored; the rest is computed on demand."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from polhode.aliases import Number
from polhode.elements.bodies.body import Body
from polhode.elements.contacts.contact import Contact
from polhode.elements.element import Element
from polhode.elements.equations import PER_EFFORT, Equations, Term, World
from polhode.elements.flexible.deformable import Deformable
from polhode.elements.frame import Frame
from polhode.elements.marker import Marker
from polhode.elements.node import Kind
from polhode.elements.sensors.range_finder import RangeFinder
from polhode.elements.sensors.sensor import Sensor
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.notes import Notes, has_contact
from polhode.runtime.core.dynamics import ACCELERATE
from polhode.symbolic.functions import rate
from polhode.symbolic.graph import depends, walk
from polhode.symbolic.parameter import overriding
from polhode.symbolic.scalar import Array
from polhode.symbolic.tree import numbers_in
from polhode.system.header import GRAVITY, HEADER, TIME
from polhode.system.law import Law, LawBook
from polhode.system.piece import Piece, piece_of
from polhode.system.structure import Batch, Structure
from polhode.system.system import System, numeric
from polhode.trajectory.history import Block, Item, deformed
from polhode.trajectory.touches import between, empty_table

if TYPE_CHECKING:
    from polhode.formulations.contact.log import Log

ENERGIES = ("translation", "rotation", "gravity", "elastic", "other")
_EXERTED = ("force", "torque", "power", "energy")  # An element's are the sums of its terms'.
_TERMS_AT_ONCE = 256
_OUTPUTS_AT_ONCE = 200_000  # Terms times samples.


def _motion(world: World, frame: Frame) -> Equations:
    return Equations(outputs=vars(frame))


def _acceleration(world: World, frame: Frame) -> Equations:
    return Equations(
        outputs={"acceleration": rate(frame.velocity), "angular_acceleration": rate(frame.angular_velocity)}
    )


def _observer(
    structure: Structure, law: Callable[..., Equations], marker: Marker
) -> tuple[Batch, Array, list[Number]]:
    """The batch, the slots and the data of a law of the marker's frame. They are kept as long as the marker is."""
    known = structure.derived.get(law) or structure.derived.setdefault(law, WeakKeyDictionary())
    if marker not in known:
        piece = piece_of(marker)
        laws = LawBook().trace([Piece(Term(law, (marker,)), repr(marker)), piece])
        slots = np.array([[structure.layout.slot_of(piece.nodes[i]) for i in laws[1].node_slots]], dtype=int)
        known[marker] = Batch(tuple(laws)), slots, laws[1].data(piece)
    return known[marker]


def _reads_accelerations(law: Law, output: str) -> bool:
    """Or multipliers."""
    values = numbers_in(law.form["outputs"][output])
    has_rates = any(x._operation == "rate" for x in walk(values))
    return has_rates or depends(values, numbers_in([node.a for node in law.nodes]))


def _kinematic_term(structure: Structure, element: Element, output: str) -> tuple[int, int] | None:
    """The batch and the place of the term that gives this output, if it follows from the state alone."""
    if (key := (_kinematic_term, id(element), output)) not in structure.derived:
        terms = () if element._many_termed or output in _EXERTED else structure.terms.get(id(element), ())
        giving = [term for term in terms if output in structure.batches[term[0]].laws[0].form["outputs"]]
        is_plain = giving and not _reads_accelerations(structure.batches[giving[-1][0]].laws[0], output)
        is_plain = (
            is_plain and PER_EFFORT + output not in structure.batches[giving[-1][0]].laws[0].form["outputs"]
        )
        structure.derived[key] = giving[-1] if is_plain else None
    return structure.derived[key]


class Computed:
    def __init__(
        self, system: System, samples: Array, notes: Notes | None = None, first: Array | None = None
    ) -> None:
        """Whole states keep their accelerations and multipliers. The ledger counts from `first`, if given."""
        self.system, self.samples, self.t = system, samples, samples[:, TIME]
        self.notes, self._lock = notes, threading.RLock()
        self._first = first

    @cached_property
    def _log(self) -> "Log | None":
        if self.notes is None or not has_contact(self.system):
            return None
        from polhode.formulations.contact.log import Log

        return Log(self.system, self.notes)

    @cached_property
    def _problem(self) -> AbsoluteProblem:
        return AbsoluteProblem(self.system, recorded=True)

    @cached_property
    def whole_states(self) -> Array:
        """With the accelerations and reactions that belong to each sample's own positions and velocities."""
        layout = self.system.layout
        if self.samples.shape[1] == layout.size:
            return self.samples
        states = np.zeros((len(self.samples), layout.size))
        states[:, : layout.a] = self.samples
        self._problem.serve(ACCELERATE, states)
        if self._log:
            self._log.add_accelerations(self._problem, states)
        return states

    has_plain_data = True  # Or else its kernels' data have the parameters still in them.

    def _numeric(self, table: list[list[Number]]) -> Array:
        return numeric(table)

    def _data(self, number: int, terms: Array) -> Array:
        return self.system.data[number][terms]

    def _states(self, with_a: bool) -> Array:
        return self.whole_states if with_a else self.samples

    def at(self, index: int) -> "Computed":
        return Computed(
            self.system, self.samples[index][None].copy(), self.notes and self.notes.at(index, self.t)
        )

    def of_other(self, samples: Array, notes: Notes | None) -> "Computed":
        """Other samples of the same system. The two take turns in one workspace, which is costly to set up."""
        other = Computed(self.system, samples, notes)
        other._problem, other._lock = self._problem, self._lock
        return other

    def kinematic(self, element: Element, output: str) -> Array | None:
        """One of the element's outputs that needs no accelerations, such as a coordinate. None for any other."""
        structure, layout = self.system.structure, self.system.layout
        if (term := _kinematic_term(structure, element, output)) is None:
            return None
        number, terms = term[0], np.array(term[1:])

        def states(with_a: bool) -> Array:
            if not with_a:
                return self.samples
            padded = np.zeros((len(self.samples), layout.size))
            padded[:, : layout.a] = self.samples[:, : layout.a]
            return padded

        batch, slots = structure.batches[number], structure.node_slots[number][terms]
        with self._lock:
            table = self._problem.table("outputs", batch, slots, terms, self._data(number, terms), states)
        return table[output][:, 0].copy()

    def block(self, name: str, item: Item) -> Block:
        with self._lock, overriding(self.system.parameters):
            return getattr(self, f"_{name}_block")(item)

    def _observe(self, law: Callable[..., Equations], marker: Marker, name: str) -> tuple[Block, Array]:
        batch, slots, numbers = _observer(self.system.structure, law, marker)
        data = self._numeric([numbers])
        table = self._problem.table(name, batch, slots, np.zeros(1, int), data, self._states)
        return {key: values[:, 0] for key, values in table.items()}, slots[0]

    def _motion_block(self, marker: Marker) -> Block:
        return self._observe(_motion, marker, "outputs")[0]

    def _acceleration_block(self, marker: Marker) -> Block:
        return self._observe(_acceleration, marker, "outputs")[0]

    def row_jacobian(self, marker: Marker) -> tuple[Array, Array]:
        """The marker's velocity and spin by the rows of its body, of shape (n, 6, rows); and those rows."""
        layout = self.system.layout
        with self._lock, overriding(self.system.parameters):
            table, slots = self._observe(_motion, marker, "jacobian")
        rows = layout.rows_of(marker.body, Kind.VECTOR, Kind.ROTATION)
        column = {row: k for k, row in enumerate(rows.tolist())}
        reached, spread = layout.reach(slots)
        used = [column.get(row, -1) for row in reached.tolist()]  # A body may ride on another's nodes.
        jacobian = np.zeros((len(self.t), 6, len(rows) + 1), self.samples.dtype)
        np.add.at(jacobian.T, np.array(used, dtype=int), (table["jacobian"] @ spread).T)
        return jacobian[:, :, :-1], rows

    def to_velocity_coordinates(self, body: Body) -> Array:
        """The matrices that take a body's rows to its public velocity coordinates."""
        origin, rows = self.row_jacobian(body._origin)
        matrices = np.tile(np.eye(len(rows), dtype=origin.dtype), (len(self.t), 1, 1))
        matrices[:, : body._origin_velocities] = origin[:, : body._origin_velocities]
        return matrices

    def _jacobian_block(self, marker: Marker) -> Block:
        jacobian, _ = self.row_jacobian(marker)
        if (
            marker.body._origin_velocities
        ):  # The matrix adds a part of the spin, and its inverse takes that away.
            jacobian = jacobian @ (2 * np.eye(jacobian.shape[2]) - self.to_velocity_coordinates(marker.body))
        return {"position_jacobian": jacobian[:, :3], "rotation_jacobian": jacobian[:, 3:]}

    def _table(self, name: str, number: int, terms: Array, times: slice = slice(None)) -> Block:
        structure = self.system.structure
        slots, data = structure.node_slots[number][terms], self._data(number, terms)
        return self._problem.table(
            name, structure.batches[number], slots, terms, data, lambda with_a: self._states(with_a)[times]
        )

    def _joined_outputs(self, element: Element, by_batch: dict[int, list[int]]) -> Block:
        """Those that are worked out in Python, with this system's parameters."""
        if isinstance(element, RangeFinder):
            from polhode.trajectory.sensing.rays import ranges

            return {"distance": ranges(self, self.system.elements, element)}
        # A few times at once: the terms' own outputs can be thousands of times larger than the element's.
        batches = np.array([number for number, _ in self.system.structure.terms[id(element)]])
        ranks = [np.flatnonzero(batches == number) for number in by_batch]
        marker = element._origin if isinstance(element, Body) else [*element._markers().values()][-1]
        position = self._motion_block(marker)["position"]
        parts, count = [], 1 + _OUTPUTS_AT_ONCE // len(batches)
        for times in (slice(first, first + count) for first in range(0, len(self.t), count)):
            tables = [self._table("outputs", k, np.array(places), times) for k, places in by_batch.items()]
            by_term = _by_term(tables, ranks)
            parts.append(element._joined(by_term, position[times]) | _momenta(by_term))
        return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}

    def _outputs_block(self, element: Element) -> Block:
        structure, outputs = self.system.structure, self._own_outputs(element)
        return (
            outputs | {"active": structure.active(element, self.samples).copy()}
            if element in structure.switches
            else outputs
        )

    def _own_outputs(self, element: Element) -> Block:
        if isinstance(element, Sensor):
            from polhode.trajectory.sensing.readouts import readout

            return {"value": readout(self, element)}
        by_batch: dict[int, list[int]] = {}
        for number, place in self.system.structure.terms.get(id(element), ()):
            by_batch.setdefault(number, []).append(place)
        if element._many_termed or isinstance(element, RangeFinder):
            outputs = self._joined_outputs(element, by_batch)
        else:
            tables = [self._table("outputs", number, np.array(places)) for number, places in by_batch.items()]
            outputs = {key: x[:, 0] for table in tables for key, x in table.items() if key[0] != "_"}
            for key in _EXERTED:
                if len(parts := [table[key][:, 0] for table in tables if key in table]) > 1:
                    outputs[key] = np.sum(parts, axis=0)
            outputs |= _momenta(_by_term(tables, list(by_batch.values()), "_"))
        if "momentum" in outputs and isinstance(element, Body):
            outputs["velocity_coordinates"] = self._velocity_coordinates(element)
        if isinstance(element, Contact):
            return self._pair_outputs(element)
        if declaring := [k for k in by_batch if self.system.structure.batches[k].laws[0].coordinates]:
            self._add_efforts(element, declaring, outputs)
        if "force" in outputs:
            rotation = self._motion_block([*element._markers().values()][-1])["rotation"]
            for key in ("force", "torque"):
                outputs[f"local_{key}"] = np.einsum("nij,ni->nj", rotation, outputs[key])
        return outputs

    def _pair_outputs(self, contact: Contact) -> Block:
        if not contact.between or len(contact.between[1]) > 1:
            return {}
        return self._between(None, contact.between[1][0], contact)

    def _between(self, others: Sequence[Element] | None, b: Element, by: Element | None = None) -> Block:
        return between(self, self.system.elements, others, b, by)

    def _add_efforts(self, element: Element, batches: list[int], outputs: Block) -> None:
        """Those of its bounded and friction rows, which also add to its force and torque."""
        structure = self.system.structure
        terms = [(k, place) for k, place in structure.terms[id(element)] if k in batches]
        tables = [self._table("outputs", k, np.array([place])) for k, place in terms]
        axes = np.hstack([table["_row_axes"][:, 0] for table in tables])
        is_angle = np.array(
            [row.is_angle for k, _ in terms for row in structure.batches[k].laws[0].coordinates]
        )
        efforts = self._efforts(element, len(is_angle))
        outputs["limit_effort"], outputs["friction_effort"] = (
            efforts[..., 0] if len(is_angle) == 1 else efforts
        )
        for key, chosen in (("force", ~is_angle), ("torque", is_angle)) if "force" in outputs else ():
            outputs[key] = outputs[key] + np.einsum("nk,nki->ni", efforts.sum(axis=0) * chosen, axes)
        for key in (key for key in tables[0] if key.startswith(PER_EFFORT)):
            name, factors = key.removeprefix(PER_EFFORT), np.hstack([table[key][:, 0] for table in tables])
            outputs[name] = outputs[name] + np.einsum("nk,nk...->n...", efforts.sum(axis=0), factors)

    def _efforts(self, element: Element, rows: int) -> Array:
        count = len(self.t)
        return self._log.efforts_of(element, count) if self._log else np.zeros((2, count, rows))

    def _impacts_block(self, _: None) -> Block:
        return self._log.impact_block(self.system.elements) if self._log else empty_table("impacts")

    def _events_block(self, _: None) -> Block:
        if self.notes is None:
            return empty_table("events")
        fired = self.notes.impacts[self.notes.impacts["rule"] < 0]
        columns = {"time": fired["time"], "work": fired["force"][:, 0], "loss": fired["energy"]}
        return {name: x.copy() for name, x in columns.items()} | {"name": fired["b"].astype(np.uint32)}

    def _contact_points_block(self, _: None) -> Block:
        return self._log.point_block(self.system.elements) if self._log else empty_table("contact_points")

    def _velocity_coordinates(self, body: Body) -> Array:
        layout = self.system.layout
        velocities = self.samples[:, layout.v + layout.rows_of(body, Kind.VECTOR, Kind.ROTATION)]
        if count := body._origin_velocities:
            velocities[:, :count] = self._motion_block(body._origin)["velocity"][:, :count]
        return velocities

    def _coordinates_block(self, body: Body) -> Block:
        return {"state": self.samples[:, self.system.layout.places_of(body)]}

    def _accelerations_block(self, body: Body) -> Block:
        layout = self.system.layout
        return {"rates": self.whole_states[:, layout.a + layout.rows_of(body, Kind.VECTOR, Kind.ROTATION)]}

    def _skin_block(self, body: Deformable) -> Block:
        return deformed(self, body)

    def _field_block(self, field: tuple[Deformable, str]) -> Block:
        return deformed(self, *field)

    def _booked(self, accounts: list[int] | slice) -> Block:
        layout = self.system.layout
        ledger = self.samples[:, layout.ledger : layout.a].reshape(len(self.t), -1, 2)[:, accounts]
        first = self.samples[0] if self._first is None else self._first
        work, dissipated = (ledger - first[layout.ledger : layout.a].reshape(-1, 2)[accounts]).sum(axis=1).T
        return {"work": work, "dissipated": dissipated}

    def _account_block(self, element: Element) -> Block:
        structure = self.system.structure
        terms = [(structure.batches[number], place) for number, place in structure.terms.get(id(element), ())]
        accounts = [batch.first_account + place for batch, place in terms if batch.laws[0].has_ledger]
        return self._booked(accounts) if accounts else {}

    def _energy_block(self, _: None) -> Block:
        totals = {key: np.zeros(len(self.t)) for key in ENERGIES}
        for number, batch in enumerate(self.system.structure.batches):
            terms = np.arange(len(batch.elements))
            for first in terms[::_TERMS_AT_ONCE]:
                for key, values in self._table(
                    "energies", number, terms[first : first + _TERMS_AT_ONCE]
                ).items():
                    totals[key] += values.sum(axis=1)
        if self._log:
            totals["elastic"] += self._log.stored(len(self.t))
        return totals | self._booked(slice(None))

    def _gravity_block(self, _: None) -> Block:
        return {"acceleration": self.samples[:, GRAVITY:HEADER].copy()}

    def _gaps_block(self, _: None) -> Block:
        parts = np.array_split(self.samples, 1 + self.samples.size // 1_000_000)
        largest = [
            np.abs(self._problem.vector("gaps", part)[:, ::3]).max(axis=1, initial=0.0) for part in parts
        ]
        return {"largest": np.concatenate(largest)}


def _by_term(tables: list[Block], ranks: Sequence[Array | list[int]], prefix: str = "") -> Block:
    """Each output by time and term, over the terms that have it, in the order of their ranks."""
    joined = {}
    for key in dict.fromkeys(key for table in tables for key in table if key.startswith(prefix)):
        values, order = zip(
            *((t[key], rank) for t, rank in zip(tables, ranks, strict=True) if key in t), strict=True
        )
        joined[key] = np.concatenate(values, axis=1)[:, np.argsort(np.concatenate(order))]
    return joined


def _momenta(lumps: Block) -> Block:
    if "_mass" not in lumps:
        return {}
    mass, center, momentum, spin = (lumps[key] for key in ("_mass", "_center", "_momentum", "_spin_momentum"))
    share = (
        np.where(mass.sum(axis=1, keepdims=True) > 0, mass, 1.0) if mass.shape[1] > 1 else np.ones_like(mass)
    )
    center_of_mass = np.einsum("nk,nki->ni", share / share.sum(axis=1, keepdims=True), center)
    return {
        "center_of_mass": center_of_mass,
        "momentum": momentum.sum(axis=1),
        "angular_momentum": (spin + np.cross(center - center_of_mass[:, None], momentum)).sum(axis=1),
    }
