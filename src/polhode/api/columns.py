"""Choosing quantities for a plot or a table."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias, cast

import numpy as np

from polhode.api.container import Key
from polhode.api.reader import Pair, Reader
from polhode.arguments import shown
from polhode.elements.control.sensing import Party
from polhode.elements.element import Element
from polhode.elements.marker import Marker
from polhode.errors import ModelError
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.trajectory.ledger import LINES
from polhode.view.labels import axis_label
from polhode.view.plot import Panel

Choice: TypeAlias = (
    str | tuple[Key | Pair, str]
)  # A quantity of the whole model, or an item and one of its own.

_MOST_PLOTTED = 6  # Joints or ODEs, in a plot for which nothing was chosen.


def checked_choice(reader: Reader, choice: Choice) -> tuple[Element | Marker, str]:
    if not (isinstance(choice, tuple) and len(choice) == 2 and isinstance(choice[1], str)):
        found = "An array of numbers" if isinstance(choice, np.ndarray) else shown(choice)
        raise ModelError(
            f"{found} names no quantity. Give a pair such as (arm, 'position'), 'energy', "
            "a line of the ledger such as 'kinetic', 'momentum' or 'angular_momentum'."
        )
    return reader.model._own(cast(Key, choice[0])), choice[1]


def title(reader: Reader, item: Element | Marker) -> str:
    if item.name is not None:
        return item.name
    if isinstance(item, Marker):
        interfaces = getattr(item.body, "interfaces", None) or {}
        named = (name for name, marker in interfaces.items() if marker is item)
        return f"{title(reader, item.body)} at {next(named, shown(value_of(item.local_position)))}"
    siblings = reader.model._catalogs[item.kind]
    return f"{item.kind} {next(k for k, other in enumerate(siblings) if other is item)}"


def components(reader: Reader, item: Element | Marker, quantity: str) -> dict[str, Array]:
    """One curve for each component, keyed by a suffix such as '.x'."""
    values = getattr(reader[item], quantity)
    spatial = values.shape[1:] == (3,) and item.kind not in ("ode", "sensor", "sampled")
    letters = "wxyz" if quantity == "quaternion_wxyz" else "xyz" if spatial else None
    return {
        "".join(f".{letters[i] if letters else i}" for i in index): values[(slice(None), *index)]
        for index in np.ndindex(values.shape[1:])
    }


def _pair_in(choice: Choice) -> tuple[Pair, str] | None:
    match choice:
        case tuple((tuple((_, _)) as pair, quantity)):
            return pair, quantity
    return None


def of_pair(reader: Reader, pair: Pair, quantity: str) -> dict[str, Array]:
    """The curves of the contact between two parties."""
    touch, (others, second) = reader[pair], cast(tuple[Party, Element], reader.model._own_item(pair))
    if quantity not in vars(touch):
        raise ModelError(
            f"The contact of a pair has no quantity {quantity!r}. It has: {', '.join(vars(touch))}."
        )
    first = (
        "all"
        if others is ...
        else " and ".join(title(reader, other) for other in cast(tuple[Element, ...], others))
    )
    heading, values = f"{first} on {title(reader, second)}.{quantity}", getattr(touch, quantity)
    return (
        {heading: values}
        if values.ndim == 1
        else {f"{heading}.{axis}": values[:, k] for k, axis in enumerate("xyz")}
    )


def energy_lines(reader: Reader) -> dict[str, Array]:
    ledger = reader.energy
    return {name: getattr(ledger, name) for name in LINES}


def of_whole_model(reader: Reader, name: str) -> tuple[str, dict[str, Array]] | None:
    """The axis label and the curves of a line of the ledger, or of a total momentum."""
    if name in LINES:
        return "energy (J)", {name: getattr(reader.energy, name)}
    if name not in ("momentum", "angular_momentum"):
        return None
    values = reader.momentum if name == "momentum" else reader.angular_momentum()
    curves = {f"{name}.{axis}": values[:, k] for k, axis in enumerate("xyz")}
    return axis_label(None, name), curves


def table(reader: Reader, choices: tuple[Choice, ...]) -> dict[str, Array]:
    model = reader.model
    if not choices:
        usual: list[tuple[Iterable[Element | Marker], tuple[str, ...]]] = [
            (model.bodies, ("position", "quaternion_wxyz", "velocity", "angular_velocity")),
            (model.markers, ("position", "velocity")),
            (model.joints, ("coordinate", "rate", "force", "torque")),
            (model.drivers, ("effort",)),
            (model.forces, ("force", "torque")),
            (model.odes, ("value",)),
            (model.sampled, ("value",)),
            (model.sensors, ("distance",)),
        ]
        pairs = [(item, name) for items, names in usual for item in items for name in names]
        choices = (
            *((item, name) for item, name in pairs if item.kind != "joint" or hasattr(reader[item], name)),
            "energy",
        )
    columns = {"t": reader._history.t.copy()}
    for choice in choices:
        if isinstance(choice, str) and choice == "energy":
            columns |= {f"energy.{name}": values for name, values in energy_lines(reader).items()}
            continue
        if isinstance(choice, str) and (whole := of_whole_model(reader, choice)):
            columns |= whole[1]
            continue
        if pair := _pair_in(choice):
            columns |= of_pair(reader, *pair)
            continue
        item, quantity = checked_choice(reader, choice)
        for suffix, values in components(reader, item, quantity).items():
            heading = f"{title(reader, item)}.{quantity}{suffix}"
            while heading in columns:  # Names need only differ within a kind.
                heading = f"{item.kind} {heading}"
            columns[heading] = values
    return columns


def panels(reader: Reader, choices: tuple[Choice, ...]) -> list[Panel]:
    found: dict[str, Panel] = {}
    for choice in choices or (*_usual_curves(reader), "energy"):
        if isinstance(choice, str) and choice == "energy":
            lines = energy_lines(reader)
            curves = {name: lines[name] for name in ("kinetic", "potential", "total", "work", "dissipated")}
            found["ledger"] = Panel(
                "energy (J)", {name: x for name, x in curves.items() if x.any() or name == "total"}
            )
            found["residual"] = Panel("ledger residual (J)", {"residual": lines["residual"]})
            continue
        if isinstance(choice, str) and (whole := of_whole_model(reader, choice)):
            label, curves = whole
        elif pair := _pair_in(choice):
            curves, label = of_pair(reader, *pair), axis_label(None, pair[1])
        else:
            item, quantity = checked_choice(reader, choice)
            label, name = axis_label(item, quantity), title(reader, item)
            curves = {name + suffix: x for suffix, x in components(reader, item, quantity).items()}
        found.setdefault(label, Panel(label, {})).curves.update(curves)
    return list(found.values())


def _usual_curves(reader: Reader) -> Sequence[Choice]:
    joints = reader.model.joints[:_MOST_PLOTTED]
    single = [
        (joint, "coordinate") for joint in joints if np.ndim(getattr(reader[joint], "coordinate", 0.0)) == 1
    ]
    bodies = reader.model.bodies[-2:]
    moving = [
        (body, name)
        for name in ("position", "angular_velocity")
        for body in bodies
        if np.ptp(getattr(reader[body], name), axis=0).any()
    ]
    return single or moving or [(ode, "value") for ode in reader.model.odes[:_MOST_PLOTTED]]
