"""What a user's function reads from `mbs`: for each key, a source in the native model and how a law reads it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from polhode.elements.element import Element
from polhode.elements.equations import World
from polhode.elements.frame import Frame
from polhode.elements.node import Node
from polhode.exudyn._catalog import is_body
from polhode.exudyn._items import Item
from polhode.exudyn._layout import group_of
from polhode.exudyn._native import beams, connectors
from polhode.exudyn._native.bodies import Holding
from polhode.exudyn._native.calls import PRE_STEP, Call, Function, Key
from polhode.exudyn._native.loads import LoadVector

if TYPE_CHECKING:
    from polhode.exudyn._native.translation import Translation


def bound(maker: "Translation", function: Function) -> Call:
    held = maker.plan.held if function.key == PRE_STEP else maker.plan.variables
    keys = [*(("held", key) for key in held), *maker.plan.reads.get(function.key, ())]
    return Call(function, {key: _reader(maker, key) for key in keys})


def _reader(maker: "Translation", key: Key) -> tuple[Callable[..., Any], Any]:
    if key[0] == "held":
        return _read_held, maker.changes.present(key[1])
    if key[0] == "place":
        return _read_frame, maker.place(key[1])
    if key[0] == "section":
        return _read_section, beams.section_arguments(maker, maker.items.objects[key[1]], key[2])
    if key[0] == "law":
        return _law_reader(maker, maker.items.lists[key[1]][key[2]])
    node = maker.items.nodes[key[1]]
    if key[0] == "frame":
        return _read_frame, maker.node_marker(node, np.eye(4))
    if group_of(node) == "Data":
        return _read_memory, maker.memory(node)
    if group_of(node) == "ODE1":
        return _read_states, maker.oil(node)
    return _read_node, maker.holding(node, turning=True)


def _law_reader(maker: "Translation", item: Item) -> tuple[Callable[..., Any], Any]:
    if item.category == "Load":
        return _read_load, connectors.load_vector(maker, item)
    if (item.category, item.index) in maker.making and item.kind.endswith("SpringDamper"):
        return _read_kinematics, connectors.spring(maker, item, with_function=False)
    if is_body(item.kind) or (item.category, item.index) in maker.making or maker.element(item) is None:
        return _read_nothing, None
    return (_read_nothing if maker.element(item)._many_termed else _read_law), maker.element(item)


def _read_held(world: World, value: Any) -> Any:
    return (value,)


def _read_frame(world: World, frame: Frame) -> Any:
    return tuple(vars(frame).values())


def _read_node(world: World, holding: Holding) -> Any:
    return holding.total(), holding.rates()


def _read_memory(world: World, memory: Node) -> Any:
    return memory.q[::2], 0.0 * memory.q[::2]


def _read_states(world: World, states: Node) -> Any:
    return states.v, np.full(len(states.v), np.nan)


def _read_section(world: World, arguments: tuple[Any, ...]) -> Any:
    return beams.section_law(world, *arguments).outputs


def _read_load(world: World, vector: LoadVector) -> Any:
    return {"load": vector.at(world)}


def _read_law(world: World, element: Element) -> Any:
    equations = element._equations(world)
    outputs = dict(equations.outputs)
    if "normal_force" in outputs:
        outputs["force"] = outputs["normal"] * outputs["normal_force"] + outputs["friction_force"]
    return outputs


def _read_kinematics(world: World, spring: Element) -> Any:
    outputs = spring._equations(world).outputs
    return {name: x for name, x in outputs.items() if not name.startswith(("Force", "Torque"))}


def _read_nothing(world: World, source: Any) -> Any:
    return {}
