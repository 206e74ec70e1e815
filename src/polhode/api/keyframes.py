"""`model.keyframes`."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from polhode.api.carried import bringing
from polhode.api.catalog import UnknownNameError
from polhode.api.state import State, state_of
from polhode.elements.node import Node
from polhode.spatial.rotations import matrix_of, quaternions_of
from polhode.spatial.vectors import IDENTITY, unit
from polhode.symbolic.parameter import Parameter, entries_of, overrides, overriding, value_of
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME
from polhode.system.system import System

if TYPE_CHECKING:
    from polhode.api.model import Model
    from polhode.io.mjcf.keys import Key


class Keyframes(Mapping[str, State]):
    """Each state is made when it is asked for, of the model as it is then."""

    def __init__(self, model: "Model") -> None:
        self._model, self._named = model, model._keys.by_name if model._keys else {}

    def __len__(self) -> int:
        return len(self._named)

    def __iter__(self) -> Iterator[str]:
        return iter(self._named)

    def __contains__(self, name: object) -> bool:
        return name in self._named

    def __getitem__(self, name: str) -> State:
        if name not in self._named:
            raise UnknownNameError("keyframe", name, self._named)
        return state_at(self._model, self._named[name])

    def __repr__(self) -> str:
        return f"Keyframes({', '.join(map(repr, self._named))})"


def state_at(model: "Model", key: "Key") -> State:
    """A run from it takes the key's controls and mocap poses, where it has them."""
    lists = {
        "ctrl": entries_of(model.controls),
        "mpos": [entry for position, _ in model.mocap.values() for entry in entries_of(position)],
        "mquat": [entry for _, quaternion in model.mocap.values() for entry in entries_of(quaternion)],
    }
    values: dict[Parameter, float] = {}
    for name, parameters in lists.items():
        values |= zip(parameters, key.numbers.get(name, np.zeros(0)).tolist(), strict=False)
    with overriding(overrides() | values):
        system = model._system()
        return bringing(state_of(model.ground, system, _numbers(model, system, key)), values)


def _numbers(model: "Model", system: System, key: "Key") -> Array:
    from polhode.io.urdf.robot import Pose

    keys, layout, x = model._keys, system.layout, system.as_built.copy()
    assert keys is not None

    def put(node: Node, q: Array | None, v: Array | None = None) -> None:
        slot = layout.slot_of(node)
        if q is not None:
            x[layout.q[slot] :][: len(q)] = q
        if v is not None:
            x[layout.v + layout.row[slot] :][: len(v)] = v

    x[TIME], skeleton = key.time, keys.skeleton
    qpos, qvel = key.filled("qpos", skeleton.qpos0), key.filled("qvel", np.zeros(skeleton.size))
    placed = {
        link: Pose(value_of(np.array(position)), matrix_of(unit(value_of(np.array(quaternion)))))
        for link, (position, quaternion) in zip(keys.mocap, model.mocap.values(), strict=True)
    }
    stages = skeleton.stages(qpos, qvel, placed)
    for lineage, link, stage in keys.bodies:
        body = model._members[lineage]
        center = stages[link][stage]._moved(value_of(vars(body)["center_of_mass"]), IDENTITY)
        point, turn = body._record.nodes
        put(point, center.position, center.velocity)
        put(turn, quaternions_of(center.rotation[None])[0], center.local_angular_velocity)
    for lineage, place in keys.hinges:
        put(vars(model._members[lineage])["_turns"], qpos[place : place + 1])
    for lineage, activation in zip(keys.lagging, key.filled("act", np.zeros(len(keys.lagging))), strict=True):
        for node in model._members[lineage]._record.nodes:
            put(node, None, np.array([activation]))
    return x
