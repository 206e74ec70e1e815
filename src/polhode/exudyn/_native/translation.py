"""A system's items as a native model, built in the state that it starts from."""

import contextlib
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from polhode.api.model import Model
from polhode.elements.control.held import HeldParameter
from polhode.elements.element import Element
from polhode.elements.equations import Term
from polhode.elements.flexible.span import span_law
from polhode.elements.marker import Marker
from polhode.elements.node import Node
from polhode.errors import ModelError
from polhode.exudyn import _nodes as nodes
from polhode.exudyn._catalog import PARAMETERS, is_body
from polhode.exudyn._items import Item
from polhode.exudyn._layout import MESHED, reference_of, size_of
from polhode.exudyn._names import unsupported
from polhode.exudyn._native import beams, bodies, connectors, coordinates, meshes, readers
from polhode.exudyn._native.bodies import Holding
from polhode.exudyn._native.calls import PRE_STEP, Call, Function, Key, Plan
from polhode.exudyn._native.memory import Data, RotationParameters
from polhode.exudyn._native.pre_step import Changes
from polhode.exudyn._native.run_view import RunView
from polhode.exudyn._native.values import Values
from polhode.exudyn._outputs import BEAMS
from polhode.exudyn._rotations import vector_euler
from polhode.exudyn._views import Place, View
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME
from polhode.system.system import System

_MOST_PASSES = 30


class Translation:
    """Each part is made when it is first needed."""

    def __init__(self, start: View, plan: Plan | None = None) -> None:
        self.start, self.items, self.plan = start, start.items, plan or Plan()
        self.model = Model()
        self.owners: dict[int, Any] = {}  # The native body of each node.
        self.holdings: dict[int, Holding] = {}
        self.memories: dict[int, Node] = {}  # Of data nodes.
        self.elements: dict[tuple[str, int], Any] = {}
        self.reactions: dict[int, connectors.Reactions] = {}
        self.made: dict[Any, Any] = {}
        self.making: set[tuple[str, int]] = set()
        self.users: dict[int, list[Item]] = defaultdict(list)  # Of each node.
        for item in (*self.items.objects, *(m for m in self.items.markers if "Relative" in m.kind)):
            for node in self.items.nodes_of(item):
                self.users[node.index].append(item)
        self.changes = Changes(self.plan, self.items, float(start.t[0]))

    def _once(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self.made:
            self.made[key] = make()
        return self.made[key]

    def state(self, node: Item) -> tuple[Array, Array]:
        q, v = self.start.node(node)
        return q[0], v[0]

    def owner(self, node: Item) -> Any:
        if node.index not in self.owners:
            users = self.users[node.index]
            if (flexible := self._flexible_on(node)) is not None:
                self.body(flexible)
            else:
                alone = len(users) == 1 and users[0].kind in bodies.LUMPS and node.kind != "NodeGenericODE2"
                body, center = bodies.owner_of(node, users[0] if alone else None, *self.state(node))
                self.adopt(node, self.model.add(body), body._record.nodes, center)
        return self.owners[node.index]

    def _flexible_on(self, node: Item) -> Item | None:
        """The mesh, or else the first beam, that the node is part of."""
        users = self.users[node.index]
        kinds = MESHED, () if node.kind == "NodeGenericODE2" else BEAMS
        return next((item for own in kinds for item in users if item.kind in own), None)

    @cached_property
    def _chains(self) -> dict[int, list[Item]]:
        return beams.chains(self.items.objects)

    def _beam(self, item: Item) -> beams.Beam:
        chain = self._chains[item.index]
        if (key := ("chain", chain[0].index)) not in self.made:
            for node in (node for own in chain for node in self.items.nodes_of(own)):
                if (mesh := self._flexible_on(node)) is not None and mesh.kind in MESHED:
                    unsupported(
                        f"{node.label} as a node of both {mesh.label} and a beam", "Join the two by a joint."
                    )
            self.made[key] = self.model.add(beams.build(self, chain))
            beams.finish(self, self.made[key], chain)
        return self.made[key]

    def adopt(self, node: Item, owner: Any, held_in: Sequence[Node], center: Array) -> None:
        self.owners[node.index], self.holdings[node.index] = owner, Holding(node.kind, held_in, center)
        if node.kind == nodes.XYZ:
            self.holding(node, turning=True)

    def holding(self, node: Item, *, turning: bool = False) -> Holding:
        """With `turning`, laws can read its rotation parameters."""
        self.owner(node)
        own = self.holdings[node.index]
        if turning and own.memory is None and node.kind in (nodes.EULER, nodes.XYZ):
            keeper = self.model.add(RotationParameters(self.state(node)[0][3:], own.nodes[1]))
            own = self.holdings[node.index] = Holding(own.kind, own.nodes, own.center, keeper.memory)
        return own

    def memory(self, node: Item) -> Node:
        if node.index not in self.memories:
            users = self.users[node.index]
            renewing = [item for item in users if item.values.get("postNewtonStepUserFunction", True)]
            if len(renewing) > 1 or any("Contact" in item.kind or "Disc" in item.kind for item in users):
                unsupported(
                    f"{node.label}: sharing the data of {users[0].label}", "Give each item a node of its own."
                )
            self.memories[node.index] = self.model.add(Data(self.state(node)[0], not renewing)).memory
        return self.memories[node.index]

    def is_fixed(self, body: Item) -> bool:
        """Whether it is a mass point on a ground node."""
        return body.kind == "ObjectMassPoint" and self.items.nodes_of(body)[0].kind == "NodePointGround"

    def body(self, item: Item) -> Any:
        def make() -> Any:
            if item.kind == "ObjectGround" or self.is_fixed(item):
                return self.model.ground
            if item.kind not in bodies.LUMPS:
                return self._beam(item) if item.kind in BEAMS else meshes.body(self, item)
            node = self.items.nodes_of(item)[0]
            if len(self.users[node.index]) == 1 and node.kind != "NodeGenericODE2":
                return self.owner(node)
            return self.model.add(bodies.guest(item, self.holding(node)))

        return self._once(("body", item.index), make)

    def terms_of(self, item: Item) -> list[Term]:
        """Those that hold a body's mass."""
        body = self.body(item)
        return [Term(span_law, (body.spans[item.index],))] if item.kind in BEAMS else list(body._terms())

    def _at(self, body: Item, pose: Array) -> Marker:
        if body.kind == "ObjectGround":
            pose = body.pose @ pose
        elif self.is_fixed(body):
            return self.node_marker(self.items.nodes_of(body)[0], pose)
        elif body.kind in BEAMS:
            return self.body(body).on_element(body, pose)
        elif body.kind in MESHED:
            return meshes.on_frame(self.body(body), pose)
        return _placed(self.body(body), pose)

    def marker(self, marker: Item) -> Marker:
        def make() -> Marker:
            if "SuperElement" in marker.kind:
                return meshes.mesh_marker(self, marker)
            if "Node" not in marker.kind:
                return self._at(self.items.objects[marker["bodyNumber"]], marker.pose)
            return self.node_marker(self.items.nodes[marker["nodeNumber"]], marker.pose)

        with _blamed(marker):
            return self._once(("marker", marker.index), make)

    def node_marker(self, node: Item, pose: Array) -> Marker:
        if node.kind == "NodePointGround":
            return self.model.ground.at(node["referenceCoordinates"] + pose[:3, 3], pose[:3, :3], show=False)
        if isinstance(owner := self.owner(node), beams.Beam):
            return owner.on_node(node, self.holding(node).nodes, pose)
        if (mesh := self._flexible_on(node)) is not None:
            return meshes.node_marker(self, mesh, node, pose)
        return _placed(self.owner(node), pose)

    def place(self, place: Place) -> Marker:
        if place[0] == "marker":
            return self.marker(self.items.markers[place[1]])
        body, pose = self.items.objects[place[1]], np.eye(4)
        pose[:3, 3] = place[2]
        return self._once(place, lambda: self._at(body, pose))

    def ends(self, item: Item) -> list[Marker]:
        ends = [self.marker(marker) for marker in self.items.markers_of(item)]
        for i in range(2):
            turn = item.values.get(f"rotationMarker{i}")
            if turn is not None and turn.trace() != 3:
                ends[i] = ends[i]._turned(turn)
        return ends

    def coordinate(self, marker: Item) -> coordinates.Coordinate:
        if "Relative" in marker.kind:
            return self.element(marker).coordinate
        own = self.items.measured_nodes(marker)
        if marker.kind.endswith("Coordinates"):
            holdings = [self.holding(node, turning=True) for node in own if size_of(node)]
            return coordinates.NodeCoordinates(holdings)
        if own[0].kind == "NodePointGround":
            return coordinates.Coordinate()
        if marker.kind == "MarkerNodeRotationCoordinate":
            return coordinates.RotationCoordinate(
                self.node_marker(own[0], np.eye(4)), marker["rotationCoordinate"]
            )
        index = marker["coordinate"]
        return coordinates.NodeCoordinate(
            self.holding(own[0], turning=index >= 3), index, reference_of(own[0])
        )

    def coordinate_ends(self, item: Item) -> tuple[Any, ...]:
        return tuple(map(self.coordinate, self.items.markers_of(item)))

    def _coordinate_marker(self, marker: Item) -> coordinates.CoordinateMarker:
        a, b = (
            self.place(("body", body, tuple(marker[f"localPosition{i}"].tolist())))
            for i, body in enumerate(marker["bodyNumbers"])
        )
        kind = coordinates.RelativeRotation if "Rotation" in marker.kind else coordinates.RelativeTranslation
        own = kind(a, b, marker["axis0"], marker["offset"])
        for node in self.items.nodes_of(marker):
            own.memory = self.memory(node)  # type: ignore[attr-defined]
        return coordinates.CoordinateMarker(own)

    def values(self, item: Item) -> Values:
        names = connectors.HOLDABLE[item.kind]
        keys = {name: (item.category, item.index, name) for name in (*names, "target")}
        changing = {name: self.changes.for_a_law(key) for name, key in keys.items() if key in self.changes}
        return Values({name: 1.0 * item[name] for name in names} | changing, tuple(changing))

    def first_offset(self, item: Item) -> Array:
        function, parameter = connectors.offset_function(item)
        return np.array(
            item[function](self.start.system, float(self.start.t[0]), item.index, item.get(parameter)), float
        )

    def call(self, item: Item, name: str, arguments: Callable[[dict[str, Any]], list[Any]]) -> Call | None:
        """The item's user function of this name, which gets mbs, t and then `arguments(values)`."""
        function, system = item[name], self.start.system
        if function is None:
            return None

        def call(t: Any, values: dict[str, Any]) -> Any:
            return function(
                system, t, *(x.copy() if isinstance(x, np.ndarray) else x for x in arguments(values))
            )

        key, label = (item.category, item.index, name), f"{item.label}: {name}"
        return readers.bound(
            self, Function(system, self.plan, self.start, key, label, function, call, item.values)
        )

    def oil(self, node: Item) -> Node | None:
        """The native states of a NodeGenericODE1, if it has any."""
        users = [self.element(item) for item in self.users[node.index]]
        if len(users) > 1:
            unsupported(f"{node.label}: sharing pressures between actuators", "Give each a node of its own.")
        return users[0]._oil if users and users[0] is not None else None

    def element(self, item: Item) -> Any:
        """That of a connector, a load or a coordinate marker."""
        key = item.category, item.index
        if key not in self.elements:
            self.making.add(key)
            with _blamed(item):
                if item.category == "Marker":
                    element = self._coordinate_marker(item)
                else:
                    element, reactions = connectors.element_for(self, item)
                    if item.category == "Object":
                        self.reactions[item.index] = reactions
                self.elements[key] = element and self.model.add(element)
            self.making.discard(key)
        return self.elements[key]

    @cached_property
    def in_gravity(self) -> set[int]:
        """The loads that become the model's gravity: all constant weights, if they are the same on every mass."""
        weights: dict[int, Array] = {
            item.index: np.zeros(3) for item in self.items.objects if is_body(item.kind) and _has_mass(item)
        }
        loads = {
            load.index: load
            for load in self.items.loads
            if load.kind == "LoadMassProportional"
            and load["loadVectorUserFunction"] is None
            and ("Load", load.index, "loadVector") not in self.plan.held
        }
        for load in loads.values():
            if (body := self.items.markers[load["markerNumber"]]["bodyNumber"]) in weights:
                weights[body] = weights[body] + load["loadVector"]
        distinct = {tuple(weight.tolist()) for weight in weights.values()}
        if len(distinct) != 1:
            return set()
        self.model.gravity = np.array(distinct.pop())
        return set(loads)

    def complete(self) -> Model:
        for item in self.items.objects:
            with _blamed(item):
                (self.body if is_body(item.kind) else self.element)(item)
        for marker in self.items.markers:
            if "Relative" in marker.kind:
                self.element(marker)
        for load in self.items.loads:
            self.element(load)
        return self.model

    def _between_steps(self) -> list[Element]:
        plan, start = self.plan, self.start
        if plan.pre_step is None:
            return list(map(HeldParameter, self.changes.parameters))
        function = Function(
            start.system, plan, start, PRE_STEP, "The pre-step function", plan.pre_step, _unused, {}
        )
        return self.changes.sampled_by(readers.bound(self, function), may_stop=plan.may_stop)

    @cached_property
    def places(self) -> dict[Key, Array]:
        """Where in a native state each value lies that the script changes."""
        held = self.system.structure.held_parameters
        return self.changes.values_in(np.array([held[parameter] for parameter in self.changes.parameters]))

    @cached_property
    def system(self) -> System:
        self.plan.tracing = True
        try:
            return self.complete()._system(*self._between_steps())
        finally:
            self.plan.tracing = False

    def first_state(self) -> Array:
        """The native state as built, at the start's time and with the signs of its Euler parameters."""
        x, layout = self.system.as_built.copy(), self.system.layout
        x[TIME] = self.start.t[0]
        for index, holding in self.holdings.items():
            if holding.kind in (nodes.EULER, nodes.VECTOR):
                wanted = self.state(self.items.nodes[index])[0][3:]
                quaternion = x[layout.q[layout.slot[id(holding.nodes[1])]] :][:4]
                quaternion *= np.sign(quaternion @ (wanted if len(wanted) == 4 else vector_euler(wanted)))
        return x

    @cached_property
    def as_built(self) -> RunView:
        made = translated(self.start, Plan())
        x, problem = made.first_state(), AbsoluteProblem(made.system)
        problem.record_callbacks(x)
        return RunView(made, x[None, : made.system.layout.a])


def translated(start: View, plan: Plan) -> Translation:
    """A whole translation, made as often as its functions turn out to need more."""
    for _ in range(_MOST_PASSES):
        plan.stale = False
        translation = Translation(start, plan)
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            try:
                _ = translation.system
            except Exception:
                if not plan.stale:
                    raise
        if not plan.stale:
            for warning in warned:
                warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
            break
    else:
        unsupported(
            "A user function that keeps reading other outputs", "Let it read the same ones each time."
        )
    return translation


@contextlib.contextmanager
def _blamed(item: Item) -> Any:
    """Native elements refuse in their own words. This adds which item it was."""
    try:
        yield
    except ModelError as error:
        if type(error) is not ModelError or str(error).split()[0].rstrip(":") in PARAMETERS:
            raise
        raise ModelError(f"{item.label}, which becomes {error}") from None


def _placed(body: Any, pose: Array) -> Marker:
    turned = pose[:3, :3].trace() != 3
    return body.at(pose[:3, 3], pose[:3, :3] if turned else None, show=False)


def _has_mass(body: Item) -> bool:
    if body.kind in MESHED:
        return True
    section = body.values.get("sectionData")
    return bool(
        body.values.get("mass") or body.values.get("massPerLength") or (section and section.massPerLength)
    )


def _unused(t: Any, values: dict[str, Any]) -> None:
    """The pre-step function is called by `Function` itself."""
