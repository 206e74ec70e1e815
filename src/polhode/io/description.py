"""A model's names and geometry as plain JSON values, and stand-ins for its elements from them."""

from dataclasses import fields
from typing import Any

import numpy as np

from polhode.elements.element import Element
from polhode.elements.marker import Marker
from polhode.shapes.compound import Compound, Part
from polhode.shapes.shape import Shape
from polhode.shapes.solids import Box, Capsule, Cylinder, Rod, Sphere
from polhode.symbolic.parameter import value_of
from polhode.trajectory.recorded import RecordedBody, RecordedElement

_SHAPES = {shape.__name__: shape for shape in (Box, Sphere, Cylinder, Capsule, Rod)}
_MASS_PROPERTIES = ("mass", "center_of_mass", "inertia")


def _plain(x: Any) -> Any:
    return None if x is None else np.asarray(value_of(x)).tolist()


def describe(elements: list[Any]) -> list[dict[str, Any]]:
    """The first element is the ground. A marker names its body by its place in the list."""
    number = {id(element): k for k, element in enumerate(elements)}

    def marker(m: Marker) -> dict[str, Any]:
        pose = {"position": _plain(m.local_position), "rotation": _plain(m.local_rotation)}
        return {"body": number[id(m.body)], "name": m.name, "show": m.show, **pose}

    described = []
    for element in elements:
        entry = {
            "kind": element.kind,
            "name": element.name,
            "label": repr(element),
            "unit": element._coordinate_unit(),
        }
        if element.kind == "body":
            position, rotation = map(_plain, element._pose_as_built())
            entry |= {
                "position": position,
                "rotation": rotation,
                "rigid": element._rigid,
                "planar": element._planar,
            }
            entry |= {name: _plain(getattr(element, name, None)) for name in _MASS_PROPERTIES}
            entry |= {
                "shape": _shape(getattr(element, "shape", None)),
                "markers": list(map(marker, element._record.named_markers)),
            }
        else:
            entry["ends"] = {role: marker(m) for role, m in element._markers().items()}
        described.append(entry)
    return described


def _shape(shape: Shape | None) -> Any:
    if shape is None:
        return None
    if isinstance(shape, Compound):
        numbers = ("position", "rotation", "density", "mass")
        parts = [
            {"shape": _shape(part.shape), **{name: _plain(getattr(part, name)) for name in numbers}}
            for part in shape.parts
        ]
        return {"type": "Compound", "parts": parts}
    return {
        "type": type(shape).__name__,
        **{field.name: _plain(getattr(shape, field.name)) for field in fields(shape)},
    }


def stand_ins(described: list[dict[str, Any]]) -> list[Element]:
    elements: list[Any] = [_body(entry) if entry["kind"] == "body" else None for entry in described]

    def marker(entry: dict[str, Any]) -> Marker:
        body = elements[entry["body"]]
        for named in body._record.named_markers:
            if named.name == entry["name"]:
                return named
        return body.at(entry["position"], entry["rotation"], name=entry["name"], show=entry["show"])

    for k, entry in enumerate(described):
        for named in entry.get("markers", ()):
            marker(named)
        if elements[k] is None:
            ends = {role: marker(end) for role, end in entry["ends"].items() if role in ("a", "b", "marker")}
            elements[k] = RecordedElement(
                str(entry["label"]), kind=str(entry["kind"]), name=entry["name"], _unit=entry["unit"], **ends
            )
    return elements


def _body(entry: dict[str, Any]) -> RecordedBody:
    names = ("position", "rotation", *_MASS_PROPERTIES)
    numbers = {name: np.array(entry[name], dtype=float)[()] for name in names if entry[name] is not None}
    flags = {"_rigid": bool(entry["rigid"]), "_planar": bool(entry["planar"])}
    return RecordedBody(
        str(entry["label"]),
        name=entry["name"],
        _unit=entry["unit"],
        shape=_rebuilt(entry["shape"]),
        **numbers,
        **flags,
    )


def _rebuilt(entry: dict[str, Any] | None) -> Any:
    if entry is None:
        return None
    if entry["type"] == "Compound":
        return Compound([Part(**part | {"shape": _rebuilt(part["shape"])}) for part in entry["parts"]])
    return _SHAPES[entry["type"]](**{name: size for name, size in entry.items() if name != "type"})
