"""The tables of impacts, contact points and events, and the forces between two parties that follow from them.

`a`, `b`, `by` and an event's `name` are numbers: 0 for the ground, and then the model's elements in turn.
"""

from collections.abc import Sequence

import numpy as np

from polhode.elements.bodies.body import Body
from polhode.elements.element import Element
from polhode.symbolic.parameter import value_of
from polhode.trajectory.history import Block, History

PARTIES = ("a", "b", "by", "name")
_WIDTHS: dict[str, dict[str, tuple[int, ...]]] = {
    "impacts": {
        "time": (),
        "point": (3,),
        "normal": (3,),
        "impulse": (),
        "friction_impulse": (3,),
        "loss": (),
    },
    "contact_points": {"point": (3,), "normal": (3,), "force": (3,), "torque": (3,)},
    "events": {"time": (), "work": (), "loss": ()},
}
TABLES = tuple(_WIDTHS)


def empty_table(name: str) -> Block:
    counted = ("name",) if name == "events" else ("a", "b", "by", *["sample"] * (name == "contact_points"))
    return {key: np.zeros(0, np.uint32) for key in counted} | {
        key: np.zeros((0, *shape)) for key, shape in _WIDTHS[name].items()
    }


def between(
    history: History,
    elements: Sequence[Element],
    others: Sequence[Element] | None,
    b: Element,
    by: Element | None = None,
) -> Block:
    """The `force` and the `torque` about its origin that some others, or with None all, exert on b.

    `power` is that of the forces on both sides.
    """
    points, count = history.block("contact_points", None), len(history.t)
    number = {id(element): k for k, element in enumerate(elements, start=1)}
    on_b = points["b"] == number.get(id(b), 0)
    other = np.where(on_b, points["a"], points["b"])
    chosen = on_b | (points["a"] == number.get(id(b), 0))
    chosen &= others is None or np.isin(other, [number.get(id(element), 0) for element in others])
    chosen &= by is None or points["by"] == number[id(by)]
    sign, sample, other = np.where(on_b, 1.0, -1.0)[chosen, None], points["sample"][chosen], other[chosen]
    force, couple, place = (
        sign * points["force"][chosen],
        sign * points["torque"][chosen],
        points["point"][chosen],
    )
    sums = {"force": np.zeros((count, 3)), "torque": np.zeros((count, 3)), "power": np.zeros(count)}
    np.add.at(sums["force"], sample, force)
    is_flexible = np.array([False, *(element._meshed for element in elements)])[other] | b._meshed
    if is_flexible.any():
        np.add.at(sums["power"], sample, points["power"][chosen])
    sides = [(b, slice(None), 1.0), *((elements[k - 1], other == k, -1.0) for k in np.unique(other).tolist())]
    for side, rows, sense in sides:
        if isinstance(side, Body):
            motion = {key: x[sample[rows]] for key, x in history.block("motion", side._origin).items()}
        else:
            motion = {"position": value_of(vars(side)["position"]), "velocity": 0.0, "angular_velocity": 0.0}
        torque = np.cross(place[rows] - motion["position"], force[rows]) + couple[rows]
        power = (force[rows] * motion["velocity"] + torque * motion["angular_velocity"]).sum(axis=1)
        np.add.at(sums["power"], sample[rows], sense * power * ~is_flexible[rows])
        if sense > 0:
            np.add.at(sums["torque"], sample, torque)
    return sums
