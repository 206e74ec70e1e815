"""modelDescription.xml, for FMI 2.0 and 3.0."""

import re
import xml.etree.ElementTree as ElementTree
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

_BASES = {
    "N": {"kg": 1, "m": 1, "s": -2},
    "J": {"kg": 1, "m": 2, "s": -2},
    "W": {"kg": 1, "m": 2, "s": -3},
    "Pa": {"kg": 1, "m": -1, "s": -2},
    **{name: {name: 1} for name in ("kg", "m", "s", "rad", "A", "K")},
}
_POWERS = str.maketrans("²³", "23")


class Variable(NamedTuple):
    """Its number is its place in the list. The `causality` is "independent", "input", "parameter" or "output"."""

    name: str
    causality: str
    unit: str | None = None
    start: float | None = None
    least: float | None = None
    most: float | None = None
    is_state: bool = False  # An output that no input changes at once.


def _spelled(unit: str) -> str:
    """As Modelica has it: N.m and m/s2."""
    return unit.translate(_POWERS).replace(" ", ".")


def _base_unit(unit: str) -> dict[str, str] | None:
    """None for one that is not made of SI's."""
    powers: Counter[str] = Counter()
    for sense, side in zip((1, -1), unit.split("/", 1), strict=False):
        for factor in (own for own in side.strip("()").split(".") if own != "1"):
            if not (found := re.fullmatch(r"([A-Za-z]+)(\d?)", factor)) or found[1] not in _BASES:
                return None
            powers.update(
                {base: sense * int(found[2] or 1) * power for base, power in _BASES[found[1]].items()}
            )
    return {base: str(power) for base, power in powers.items() if power}


def _add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    words = {
        name: str(x).lower() if isinstance(x, bool) else str(x)
        for name, x in attributes.items()
        if x is not None
    }
    return ElementTree.SubElement(parent, tag, words)


def description(
    version: int,
    name: str,
    token: str,
    tool: str,
    variables: Sequence[Variable],
    t_start: float,
    step: float | None,
) -> bytes:
    is_new = version == 3
    named = {"modelName": name, "instantiationToken" if is_new else "guid": token, "generationTool": tool}
    root = ElementTree.Element("fmiModelDescription", {"fmiVersion": f"{version}.0", **named})
    state = "FMUState" if is_new else "FMUstate"
    abilities = {
        f"canGetAndSet{state}": True,
        f"canSerialize{state}": True,
        "canHandleVariableCommunicationStepSize": True,
    }
    abilities |= {} if is_new else {"canNotUseMemoryManagementFunctions": True}
    _add(root, "CoSimulation", modelIdentifier=name, **abilities)
    if units := sorted({_spelled(own.unit) for own in variables if own.unit}):
        listed = _add(root, "UnitDefinitions")
        for unit in units:
            definition = _add(listed, "Unit", name=unit)
            if base := _base_unit(unit):
                _add(definition, "BaseUnit", **base)
    _add(_add(root, "LogCategories"), "Category", name="logStatusError")
    _add(root, "DefaultExperiment", startTime=t_start, stopTime=t_start + 1, stepSize=step)
    listed = _add(root, "ModelVariables")
    for number, own in enumerate(variables):
        variability = "tunable" if own.causality == "parameter" else "continuous"
        head = {
            "name": own.name,
            "valueReference": number,
            "causality": own.causality,
            "variability": variability,
        }
        value = {
            "unit": own.unit and _spelled(own.unit),
            "min": own.least,
            "max": own.most,
            "start": own.start,
        }
        _add(listed, "Float64", **head, **value) if is_new else _add(
            _add(listed, "ScalarVariable", **head), "Real", **value
        )
    structure = _add(root, "ModelStructure")
    outputs = [number for number, own in enumerate(variables) if own.causality == "output"]
    for tag in ("Output", "InitialUnknown") if outputs else ():
        group = structure if is_new else _add(structure, f"{tag}s")
        for number in outputs:
            on = "" if variables[number].is_state else None  # Unsaid, it depends on every input.
            if is_new:
                _add(group, tag, valueReference=number, dependencies=on)
            else:
                _add(group, "Unknown", index=number + 1, dependencies=on)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "UTF-8", xml_declaration=True)
