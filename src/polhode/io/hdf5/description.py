"""A model's names and geometry as plain JSON values, and stand-ins for its elements from them."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from polhode.aliases import Number
from polhode.arguments import Arguments
from polhode.elements.element import Element
from polhode.elements.flexible.deformable import Deformable
from polhode.elements.marker import Marker
from polhode.elements.water import Water, Wave
from polhode.io.hdf5.geometry import ShapeReader, ShapeWriter, plain
from polhode.shapes.color import checked_color
from polhode.symbolic.scalar import Array, Scalar
from polhode.trajectory.history import Block
from polhode.trajectory.recorded import STAND_INS, RecordedBody, RecordedElement

_MASS_PROPERTIES = ("mass", "center_of_mass", "inertia")
_DRAWN = ("axis", "cross_axis", "normal", "radius", "points", "ramp", "directions", "stiffness", "damping")
_ROLE = re.compile(r"a|b|marker|via\d+")
_RATINGS = ("rated_effort", "rated_speed")


def _numbers(element: Element, name: str) -> Number | Array | None:
    value = getattr(element, name, None)
    return value if isinstance(value, (float, Scalar, np.ndarray)) else None


def describe(elements: Sequence[Any]) -> list[dict[str, Any]]:
    """The first element is the ground. A marker names its body by its place in the list."""
    number = {id(element): k for k, element in enumerate(elements)}

    def marker(m: Marker) -> dict[str, Any]:
        pose = {"position": plain(m.local_position), "rotation": plain(m.local_rotation)}
        if isinstance(m.body, Deformable):
            pose["placing"] = m.body._placing(m)
        return {"body": number[id(m.body)], "name": m.name, "show": m.show, **pose}

    def looks(element: Element) -> dict[str, Any]:
        drawn = {name: shapes.write(getattr(element, name, None)) for name in ("shape", "visual")}
        return {**drawn, "color": plain(getattr(element, "color", None))}

    described, shapes = [], ShapeWriter()
    for element in elements:
        entry = {
            "kind": element.kind,
            "name": element.name,
            "label": repr(element),
            "unit": element._coordinate_unit(),
        }
        if element.kind == "body":
            position, rotation = map(plain, element._pose_as_built())
            entry |= {
                "position": position,
                "rotation": rotation,
                "rigid": element._rigid,
                "planar": element._planar,
                "form": element._form if isinstance(element, Deformable) else None,
            }
            entry |= {name: plain(getattr(element, name, None)) for name in _MASS_PROPERTIES}
            entry |= {**looks(element), "markers": list(map(marker, element._record.named_markers))}
            entry |= {"merged": element._record.merged} if element._record.merged else {}
        elif element.kind == "obstacle":
            entry |= {
                "position": plain(element.position),
                "rotation": plain(element.rotation),
                **looks(element),
            }
        elif element.kind == "water":
            entry |= {name: plain(getattr(element, name)) for name in ("level", "density", "current")}
            entry["gravity"] = plain(element._gravity())
            entry["waves"] = [{name: plain(x) for name, x in vars(wave).items()} for wave in element.waves]
        else:
            entry["ends"] = {role: marker(m) for role, m in element._markers().items()}
            entry["drawn"] = {name: plain(x) for name in _DRAWN if (x := _numbers(element, name)) is not None}
            if hasattr(element, "rated_speed"):  # JSON has no infinity.
                ratings = {name: plain(getattr(element, name)) for name in _RATINGS}
                entry["ratings"] = {name: x if np.isfinite(x) else None for name, x in ratings.items()}
            if hasattr(element, "water") and id(element.water) in number:
                entry["water"] = number[id(element.water)]
        described.append(entry)
    return described


def stand_ins(described: list[dict[str, Any]], stored: Callable[[int], Block]) -> list[Element]:
    """`stored(k)` gives the arrays of a body that deforms."""
    shapes = ShapeReader()
    elements: list[Any] = [
        _with_shape(entry, shapes) if entry["kind"] in ("body", "obstacle") else None for entry in described
    ]
    for k, entry in enumerate(described):
        if entry["kind"] == "water":
            elements[k] = _water(entry)
        elif entry.get("form"):
            own = {name: getattr(elements[k], name) for name in ("name", "color", "mass", "_unit", "_planar")}
            elements[k] = STAND_INS[entry["form"]](str(entry["label"]), stored(k), **own)

    def marker(entry: dict[str, Any]) -> Marker:
        body = elements[entry["body"]]
        for named in body._record.named_markers:
            if named.name == entry["name"]:
                return named
        if "placing" in entry:
            return body._marker_from(
                *(entry[key] for key in ("placing", "position", "rotation", "name", "show"))
            )
        return body.at(entry["position"], entry["rotation"], name=entry["name"], show=entry["show"])

    for k, entry in enumerate(described):
        if "merged" in entry:
            elements[k]._record.merged = dict(entry["merged"])
        for named in entry.get("markers", ()):
            marker(named)
        if elements[k] is None:
            ends = {role: marker(end) for role, end in entry["ends"].items() if _ROLE.fullmatch(role)}
            drawn = entry.get("drawn", {})
            own = {name: np.array(drawn[name], dtype=float)[()] for name in _DRAWN if name in drawn} | ends
            if "ratings" in entry:
                own |= {name: float(entry["ratings"][name] or np.inf) for name in _RATINGS}
            if "water" in entry:
                own = {"points": None, "water": elements[entry["water"]], "body": ends["marker"].body} | own
            elements[k] = RecordedElement(
                str(entry["label"]), kind=str(entry["kind"]), name=entry["name"], _unit=entry["unit"], **own
            )
    return elements


def _water(entry: dict[str, Any]) -> Water:
    own = {name: entry[name] for name in ("name", "level", "density", "current")}
    water = Water(waves=[Wave(**wave) for wave in entry["waves"]], **own)
    vars(water)["_saved_gravity"] = water._record.given.vector("gravity", entry["gravity"])
    return water


def _with_shape(entry: dict[str, Any], shapes: ShapeReader) -> RecordedElement:
    names = ("position", "rotation", *_MASS_PROPERTIES)
    own: dict[str, Any] = {
        name: np.array(entry[name], dtype=float)[()] for name in names if entry.get(name) is not None
    }
    own |= {name: shapes.read(entry.get(name)) for name in ("shape", "visual")}
    label = str(entry["label"])
    own |= {
        "name": entry["name"],
        "_unit": entry["unit"],
        "color": checked_color(Arguments(label), entry.get("color")),
    }
    if entry["kind"] == "obstacle":
        return RecordedElement(label, kind="obstacle", **own)
    return RecordedBody(label, _rigid=bool(entry["rigid"]), _planar=bool(entry["planar"]), **own)
