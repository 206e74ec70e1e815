"""Native states, read as Exudyn's coordinates and multipliers."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from polhode.elements.equations import Term
from polhode.elements.node import Kind, Node
from polhode.exudyn import _nodes as nodes
from polhode.exudyn import _rotations as rot
from polhode.exudyn._catalog import is_body
from polhode.exudyn._items import Item
from polhode.exudyn._layout import equations_of, group_of
from polhode.exudyn._native import beams, bodies, contacts
from polhode.exudyn._native.memory import continued_angles
from polhode.exudyn._nodes import Motion
from polhode.exudyn._views import Place, View
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME
from polhode.system.law import LawBook
from polhode.system.piece import Piece
from polhode.system.structure import Batch
from polhode.system.system import numeric
from polhode.trajectory.computed import Computed

if TYPE_CHECKING:
    from polhode.exudyn._native.translation import Translation


class RunView(View):
    """Samples that are no whole states get their accelerations and reactions solved, when those are wanted."""

    def __init__(self, translation: "Translation", samples: Array) -> None:
        super().__init__(translation.start.system, samples[:, TIME])
        self.translation, self.samples, self._layout = translation, samples, translation.system.layout
        self._nodes: dict[int, tuple[Array, Array]] = {}
        self._laws: dict[tuple[str, int], dict[str, Array]] = {}

    @cached_property
    def history(self) -> Computed:
        return Computed(self.translation.system, self.samples)

    def rows(self, rows: Any) -> "RunView":
        """Some of its times."""
        solved = "history" in vars(self) and "whole_states" in vars(self.history)
        return RunView(self.translation, (self.history.whole_states if solved else self.samples)[rows])

    def _q(self, node: Node) -> Array:
        slot = self._layout.slot[id(node)]
        return self.samples[:, self._layout.q[slot] :][:, : self._layout.q_size[slot]]

    def _v(self, node: Node) -> Array:
        return self.samples[:, self._layout.v + self._layout.row[self._layout.slot[id(node)]] :][
            :, : len(node.a)
        ]

    def _a(self, node: Node) -> Array:
        first = self._layout.a + self._layout.row[self._layout.slot[id(node)]]
        return self.history.whole_states[:, first : first + len(node.a)]

    def _unchanged(self, node: Item) -> tuple[Array, Array]:
        q = np.tile(self.translation.state(node)[0], (len(self.t), 1))
        return q, 0.0 * q

    def node(self, node: Item) -> tuple[Array, Array]:
        if node.index not in self._nodes:
            if node.index in self.translation.holdings:
                q, v = self._moving(self.translation.holdings[node.index], with_a=False)
            else:
                q, v = self._unchanged(node) if group_of(node) == "ODE2" else self._kept(node)
            self._nodes[node.index] = q, v
        return self._nodes[node.index]

    def _kept(self, node: Item) -> tuple[Array, Array]:
        made, (first, zero) = self.translation, self._unchanged(node)
        if node.index in made.memories:
            return self._q(made.memories[node.index])[:, ::2], zero
        for item in made.users[node.index]:
            if group_of(node) == "Data":
                own = made.element(item), self.law(item), lambda memory: self._q(memory)[:, 0]
                return contacts.data_of(*own, first[0]), zero
            if (oil := made.oil(node)) is not None:
                return self._v(oil), self.law(item)["pressure_rates"]
        return first, zero

    def node_acceleration(self, node: Item) -> Array:
        if node.index not in self.translation.holdings:
            return self._unchanged(node)[1]
        return self._moving(self.translation.holdings[node.index], with_a=True)[2]

    def _moving(self, holding: bodies.Holding, *, with_a: bool) -> list[Array]:
        kind, reads = holding.kind, (self._q, self._v, self._a)[: 2 + with_a]
        if kind not in nodes.RIGID:
            parts = [np.concatenate(list(map(read, holding.nodes)), axis=1) for read in reads]
            if kind == "NodeRigidBody2D" and holding.center.any():
                spins = [rot.stacked(0.0, 0.0, x[:, 2]) for x in parts[1:]]
                centers, R = [nodes.spatial(kind, x) for x in parts], rot.about_axis(2, parts[0][:, 2])
                for part, origin in zip(parts, bodies.rigid_state(holding, centers, R, spins), strict=True):
                    part[:, :2] = origin[:, :2]
            return [parts[0] - holding.center, *parts[1:]] if kind == "NodePoint" else parts
        point, turn = holding.nodes
        e, *spins = (read(turn) for read in reads)
        R = rot.euler_matrix(e)
        if kind == nodes.XYZ and holding.memory is not None:
            e = continued_angles(R, self._q(holding.memory)[:, ::2])
        turning = [rot.euler_vector(e) if kind == nodes.VECTOR else e]
        turning.append(nodes.rotation_rates(kind, turning[0], R, spins[0]))
        if with_a:
            turning.append(nodes.rotation_accelerations(kind, turning[0], turning[1], R, spins[1]))
        in_world = [rot.times(R, x) for x in spins] if holding.center.any() else []
        moving = bodies.rigid_state(holding, [read(point) for read in reads], R, in_world)
        return [np.concatenate(pair, axis=1) for pair in zip(moving, turning, strict=True)]

    def multipliers(self, item: Item) -> Array:
        values, (places, signs) = (
            np.zeros((len(self.t), equations_of(item))),
            self.translation.reactions[item.index],
        )
        if places:
            own = self.translation.element(item)._record.nodes
            values[:, places] = signs * self._a(
                next(node for node in own if node.kind in (Kind.GAP, Kind.SLIP))
            )
        return values

    def law(self, item: Item) -> dict[str, Array]:
        key = item.category, item.index
        if key not in self._laws:
            self._laws[key] = self._law(item)
        return self._laws[key]

    def _law(self, item: Item) -> dict[str, Array]:
        made = self.translation
        element = made.body(item) if is_body(item.kind) else made.element(item)
        name = "load" if item.kind == "LoadCoordinate" else "loadVector"
        if item.category == "Load" and not item[f"{name}UserFunction"]:
            if (key := ("Load", item.index, name)) in made.changes:
                return {"load": self.samples[:, made.places[key]]}
            return {"load": np.zeros((len(self.t), *np.shape(item[name]))) + item[name]}
        return self.history.block("outputs", element)

    def place(self, place: Place) -> Motion:
        block = self.history.block("motion", self.translation.place(place))
        return Motion(*(block[name] for name in ("position", "rotation", "velocity", "angular_velocity")))

    def place_acceleration(self, place: Place) -> tuple[Array, Array]:
        block = self.history.block("acceleration", self.translation.place(place))
        return block["acceleration"], block["angular_acceleration"]

    def _observed(self, name: str, term: Term) -> dict[str, Array]:
        """A pass of a law that reads nodes alone, and need not be in the model."""
        piece = Piece(term, "an output")
        (law,) = LawBook().trace([piece])
        slots = np.array([[self._layout.slot[id(piece.nodes[i])] for i in law.node_slots]], dtype=int)
        own = Batch((law,)), slots, np.zeros(1, int), numeric([law.data(piece)]), self.history._states
        return {key: values[:, 0] for key, values in self.history._problem.table(name, *own).items()}

    def section(self, beam: Item, x: float) -> dict[str, Array]:
        return self._observed(
            "outputs", Term(beams.section_law, beams.section_arguments(self.translation, beam, x))
        )

    def kinetic_and_elastic(self, body: Item) -> tuple[Array, Array]:
        native = self.translation.body(body)
        terms = self.translation.system.structure.terms[id(native)]
        if isinstance(native, beams.Beam):
            terms = [terms[list(native.spans).index(body.index)]]
        batches = {number: [place for own, place in terms if own == number] for number in dict(terms)}
        tables = [
            self.history._table("energies", number, np.array(places)) for number, places in batches.items()
        ]
        kinetic = sum((table["translation"] + table["rotation"]).sum(axis=1) for table in tables)
        if body.kind == "ObjectBeamGeometricallyExact":
            kinetic += self.history._table("outputs", terms[0][0], np.array([terms[0][1]]))["turning_energy"][
                :, 0
            ]
        return np.ravel(kinetic), np.ravel(sum(table["elastic"].sum(axis=1) for table in tables))
