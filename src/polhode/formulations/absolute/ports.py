"""The ports in absolute coordinates: the kernels that give their motion, and how each answers an impulse."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from polhode.elements.element import Element
from polhode.elements.equations import Equations, Term, World
from polhode.elements.frame import Frame
from polhode.elements.marker import Anchor
from polhode.elements.node import Kind
from polhode.errors import ModelError
from polhode.formulations.absolute.kernels import batch_kernel, input_columns
from polhode.formulations.absolute.lifting import Group, groups
from polhode.formulations.absolute.program import Calls, direct_calls
from polhode.formulations.contact.declared import Declared
from polhode.formulations.contact.forces import has_forces, is_damped
from polhode.formulations.problem import Ports, Problem
from polhode.runtime.collision.point import Port
from polhode.runtime.constraints.scene import Reading
from polhode.runtime.constraints.solver import HELD_FAST
from polhode.runtime.core.dynamics import SOLVE
from polhode.runtime.core.lift import lifting_kernel
from polhode.spatial.vectors import ZERO
from polhode.symbolic.scalar import Array, Real
from polhode.system.law import Law, LawBook
from polhode.system.piece import Piece, piece_of
from polhode.system.rows import coordinates_of
from polhode.system.structure import Batch
from polhode.system.system import numeric

READING = Reading.dtype.itemsize // 8
_COUPLED = 1e-14  # Of a response's diagonal. A body with more off it does not answer by its mass alone.
_MOST_SPRUNG = (
    200  # The most ports that springs may make one mechanism of. Its responses grow as their square.
)


def _body_port(world: World, frame: Callable[..., Frame], arguments: Sequence[object]) -> Equations:
    return Equations(outputs=vars(frame(*arguments)))


def _row_port(
    world: World, law: Callable[..., Equations], number: int, scale: Real, *arguments: object
) -> Equations:
    return Equations(outputs=vars(coordinates_of(law(world, *arguments))[number].as_slide(scale)))


class AbsolutePorts:
    """Port 0 is the world. `table` holds what does not change during a run."""

    def __init__(
        self,
        problem: Problem,
        bodies: Sequence[Any],
        rows: Sequence[Declared],
        size: float,
        frames: Sequence[tuple[Anchor, Element]] = (),
    ) -> None:
        """The bodies' ports come first, and any further `frames` last. An angle is multiplied by `size`."""
        lengths = [size if row.is_angle else 1.0 for row in rows]
        self.scales = np.array([1.0] * (1 + len(bodies)) + lengths + [1.0] * len(frames))
        self.table = Port.table(len(self.scales), mechanism=-1, freedoms=6)
        self.table["freedoms"][1 + len(bodies) :][: len(rows)] = 1
        pieces = [Piece(Term(_body_port, tuple(body._anchor_for(ZERO)[0])), body._label()) for body in bodies]
        pieces += [
            Piece(
                Term(_row_port, (row.term.law, row.number, scale, *row.term.arguments)), row.element._label()
            )
            for row, scale in zip(rows, lengths, strict=True)
        ]
        pieces += [Piece(Term(_body_port, tuple(anchor)), body._label()) for anchor, body in frames]
        self._compile(problem, pieces)
        for row, columns in zip(rows, self.table["columns"][1 + len(bodies) :], strict=False):
            if not columns:
                raise ModelError(f"{row.element!r}: its row depends on nothing that can move. Leave it out.")
        port = np.repeat(self._order, self.table["columns"][self._order])
        self._port_of_column, first, count = (
            port,
            self.table["first_column"][port],
            self.table["columns"][port],
        )
        self._entries = (5 * first + np.arange(len(port)))[:, None] + count[:, None] * np.arange(6)
        self._size = size

    def _compile(self, problem: Problem, port_pieces: Sequence[Piece]) -> None:
        layout, book, known = problem.system.layout, LawBook(), dict[Hashable, Law]()
        batches: dict[tuple[Law, ...], tuple[list[int], list[list[int]], list[list[Real]]]] = {}

        def law_of(piece: Piece) -> Law:
            return known.get(piece.shape) or known.setdefault(piece.shape, book.trace([piece])[0])

        for k, piece in enumerate(port_pieces, start=1):
            pieces = (piece, *(piece_of(piece.markers[i]) for i in law_of(piece).marker_slots))
            ports, slots, data = batches.setdefault(tuple(map(law_of, pieces)), ([], [], []))
            ports.append(k)
            slots.append([layout.slot_of(part.nodes[i]) for part in pieces for i in law_of(part).node_slots])
            data.append([x for part in pieces for x in law_of(part).data(part)])
        self.numbers = [data for _, _, data in batches.values()]  # With the parameters still in them.
        self.data = [numeric(data) for data in self.numbers]
        self._calls = {"outputs": Calls([]), "jacobian": Calls([])}
        self._batches: list[tuple[Batch, list[Group], Array, Array]] = []
        rows = [np.zeros(0, int)]
        for number, (laws, (ports, slots, _)) in enumerate(batches.items()):
            nodes, batch = np.array(slots, dtype=int), Batch(laws)
            terms = np.arange(len(ports))
            lifted = groups(layout, batch, nodes, terms)
            reached = [layout.reach(own)[0] for own in nodes] if lifted else [layout.rows_at(nodes.ravel())]
            counts = (
                np.array([*map(len, reached)])
                if lifted
                else np.full(len(ports), len(reached[0]) // len(ports))
            )
            firsts = sum(map(len, rows)) + np.cumsum(counts) - counts
            self.table["first_column"][ports], self.table["columns"][ports] = firsts, counts
            rows += reached
            inputs = input_columns(layout, batch, np.maximum(nodes, 0), terms)
            self._batches.append((batch, lifted, inputs, np.array(ports)))
            if (compiled := batch_kernel(batch, "outputs")).address:
                self._calls["outputs"].calls += direct_calls(
                    number, compiled, lifted, inputs, READING * np.array(ports)
                )
            if (compiled := batch_kernel(batch, "jacobian")).address:
                self._calls["jacobian"].calls += [
                    (number, lifting_kernel.address, group.jacobians(compiled, 6 * firsts[group.members]))
                    for group in lifted
                ] or direct_calls(number, compiled, [], inputs, 6 * firsts)
        self._order = np.array([port for ports, _, _ in batches.values() for port in ports], dtype=int)
        self.column_rows = np.concatenate(rows).astype(np.uint32)
        self.plan, self.jacobian_plan = (calls.plan(self.data) for calls in self._calls.values())

    @cached_property
    def acceleration_plan(self) -> Array:
        self._calls["acceleration"] = calls = Calls([])
        for number, (batch, lifted, inputs, ports) in enumerate(self._batches):
            if (compiled := batch_kernel(batch, "frame_acceleration")).address:
                calls.calls += direct_calls(number, compiled, lifted, inputs, 6 * ports)
        return calls.plan(self.data)

    def _jacobians(self, problem: Problem, states: Array) -> Array:
        """Of shape (states, columns, 6)."""
        return problem.run(self.jacobian_plan, states, 6 * len(self.column_rows))[:, self._entries]

    def positions(self, problem: Problem, states: Array) -> Array:
        return problem.run(self.plan, states, READING * len(self.table)).reshape(len(states), -1, READING)[
            ..., :3
        ]

    def loads(self, problem: Problem, states: Array, wrenches: Array) -> Array:
        """By row, from a force and a torque for each state and port."""
        by_column = np.vecdot(self._jacobians(problem, states), wrenches[:, self._port_of_column])
        loads = np.zeros((problem.layout.rows, len(states)))
        np.add.at(loads, self.column_rows, by_column.T)
        return np.ascontiguousarray(loads.T)

    def _components(self, problem: Problem, springs: bool) -> tuple[Array, Array]:
        """By node: the number of the set that moves together, and whether anything but inertia resists it."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        system, layout = problem.system, problem.system.layout
        rows, columns, _ = problem.entries("mass", system.as_built)
        first, second = [layout.node_of_row[rows]], [layout.node_of_row[columns]]
        tied = (layout.kinds > Kind.ROTATION) & (layout.kinds < Kind.HELD)
        for batch, given in zip(system.structure.batches, system.structure.node_slots, strict=True):
            law = batch.laws[0]
            resists = is_damped(law) or (springs and has_forces(law))
            if given.size and (law.form["inertia"] or resists):
                slots = given.copy()  # A combination's sources are one body's, so any stands for all.
                slots[given < 0] = [
                    layout.slot_of(layout.combinations[k].sources[0]) for k in given[given < 0]
                ]
                slots = slots[:, layout.kinds[slots[0]] < Kind.HELD]  # Held values tie nothing together.
                first.append(np.repeat(slots[:, :1], slots.shape[1]))
                second.append(slots.ravel())
                # Inertia that is no body's own may change as the body moves.
                tied[slots] |= resists or "mass" not in law.form["inertia"]
        # A declared row may tie together what nothing else does.
        port_rows = self.column_rows[self.table["first_column"][self._port_of_column]]
        first.append(layout.node_of_row[port_rows])
        second.append(layout.node_of_row[self.column_rows])
        edges = np.concatenate(first), np.concatenate(second)
        graph = coo_array((np.ones(len(edges[0])), edges), shape=(len(layout.nodes),) * 2)
        return connected_components(graph, directed=False)[1], tied

    def _disturbed(self, problem: Problem) -> Array:
        """By node: whether more acts on it than its own body's inertia and weight, or a held value changes those."""
        structure, layout = problem.system.structure, problem.system.layout
        terms = np.zeros(len(layout.nodes), int)
        for batch, slots in zip(structure.batches, structure.node_slots, strict=True):
            law = batch.laws[0]
            loads = has_forces(law) or bool(law.form["rows"])
            if slots.size and (loads or law.form["inertia"]):
                is_plain = not loads and (slots >= 0).all() and (layout.kinds[slots] < Kind.HELD).all()
                np.add.at(terms, slots[slots >= 0], 1 if is_plain else 2)
        return terms > 1

    def _own_responses(self, problem: Problem) -> Array:
        """As built, with all ports struck at once. They are right for those that move alone."""
        states = problem.system.as_built[None].repeat(6, axis=0)
        changes = self.loads(problem, states, np.eye(6)[:, None].repeat(len(self.table), axis=1))
        problem.serve(SOLVE, states, changes)
        response, jacobian = np.zeros((len(self.table), 6, 6)), self._jacobians(problem, states[:1])[0]
        np.add.at(
            response, self._port_of_column, changes[:, self.column_rows].T[:, :, None] * jacobian[:, None]
        )
        return response

    def with_responses(self, problem: Problem, *, springs: bool) -> Ports:
        """A free body answers by its mass and inertia alone. The others' answers are found as they move."""
        table, layout, response = self.table.copy(), problem.system.layout, self._own_responses(problem)
        first_rows = self.column_rows[table["first_column"][1:]]
        component, tied = self._components(problem, springs)
        own = component[layout.node_of_row[first_rows]]
        if springs and np.bincount(own).max(initial=0) > _MOST_SPRUNG:
            return self.with_responses(problem, springs=False)
        roots = np.sqrt(np.abs(np.einsum("nii->ni", response)))
        coupled = (
            np.abs(response[:, :3] * (1 - np.eye(3, 6))) > _COUPLED * roots[:, :3, None] * roots[:, None]
        )
        free = ~np.isin(own, component[tied]) & ~coupled[1:].any(axis=(1, 2)) & (np.bincount(own)[own] == 1)
        free &= table["freedoms"][1:] == 6
        table["steady"][1:] = free & ~np.isin(own, component[self._disturbed(problem)])
        readings = problem.run(self.plan, problem.system.as_built, READING * len(table)).view(Reading.dtype)
        rotation = readings["rotation"]
        table["inverse_mass"] = np.einsum("nii->ni", response[:, :3, :3])
        table["local_inverse_inertia"] = rotation.transpose(0, 2, 1) @ response[:, 3:, 3:] @ rotation
        mechanisms, numbers, sizes = np.unique(own[~free], return_inverse=True, return_counts=True)
        table["mechanism"][1:][~free] = numbers
        table["least_response"][1:] = HELD_FAST * np.where(
            free, table["inverse_mass"][1:].max(axis=1), self._size**2 / problem.scaling.inertia[first_rows]
        )
        adds = 1.0 * (np.arange(layout.rows) < layout.moving_rows) - problem.scaling.constrains
        freedoms = np.bincount(component[layout.node_of_row], adds)[mechanisms].astype(int)
        return Ports(
            table, self.plan, self.jacobian_plan, self.column_rows, sizes, freedoms, has_springs=springs
        )
