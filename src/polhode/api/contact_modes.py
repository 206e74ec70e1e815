"""`contact_modes`: which modes a linear analysis has held."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import numpy as np

from polhode.api.container import Key
from polhode.api.model import Model
from polhode.api.touches import Columns
from polhode.arguments import Arguments
from polhode.elements.element import Element
from polhode.elements.marker import Marker
from polhode.symbolic.scalar import Array

if TYPE_CHECKING:
    from polhode.analysis.contact.held import Held

_TEXTS = ("by", "a", "b", "kind", "mode")
_TURNING = ("rolling friction", "spinning friction")
_MOST_LINES = 12  # Of a summary. With more, it only counts.


def checked_free(given: Arguments, model: Model, free: Key | Collection[Key]) -> set[Element]:
    keys = free if isinstance(free, Collection) and not isinstance(free, str) else [free]
    found = set()
    for key in keys:
        item = model.joints[key] if isinstance(key, str) and key in model.joints else model._own(key)
        if isinstance(item, Marker) or item.kind in ("body", "obstacle"):
            given.refuse(
                f"free has {item!r}. Give the joints or the Contacts whose friction is to hold nothing."
            )
        found.add(item)
    return found


def _rows(held: "Held") -> Iterator[tuple[tuple[str, ...], float, Array]]:
    touches, blueprint = held.touches, held.touches.blueprint
    cones, by_cone = (
        np.searchsorted(touches.owner, np.arange(touches.count + 1)),
        touches.of_cones(held.forces),
    )
    modes = np.select(
        [held.sliding, held.free, held.rolling], ["sliding", "free", "rolling"], "stuck"
    ).tolist()
    for k, point in enumerate(touches.points):
        parties = blueprint.rule_owners[point["rule"]], *blueprint.sides(int(point["key"]), int(point["b"]))
        names = tuple("" if party is None else party.name or repr(party) for party in parties)
        own = range(cones[k], cones[k + 1]) if held.loaded[k] else range(0)
        mode = next(
            (modes[cone] for cone in own if not touches.resists[cone]), "closed" if held.loaded[k] else "open"
        )
        scale, force = blueprint.ports.scales[point["b"]], held.forces[k]
        if touches.is_dry[k]:
            kind, force = "friction", by_cone[cones[k], 0] * scale
        elif point["key"] < 0:
            kind, force = (
                "lower limit" if point["normal"][0] > 0 else "upper limit",
                force * scale * point["normal"][0],
            )
        else:
            kind = "compliant contact" if touches.is_compliant[k] else "contact"
        yield (*names, kind, mode), force, point["position"]
        for cone in (cone for cone in own if touches.resists[cone]):
            couple = float(np.linalg.norm(by_cone[cone])) * blueprint.size
            mode = "stuck" if held.rolling[cone] else modes[cone]
            yield (*names, _TURNING[touches.resists[cone] - 1], mode), couple, point["position"]


def table_of(held: "Held | None") -> Columns:
    rows = list(_rows(held)) if held else []
    texts = np.array([row[0] for row in rows], dtype=object).reshape(-1, len(_TEXTS))
    numbers = {
        "force": np.array([row[1] for row in rows]),
        "point": np.reshape([row[2] for row in rows], (-1, 3)),
    }
    return Columns(dict(zip(_TEXTS, texts.T, strict=True)) | numbers)


def summary(table: Columns) -> list[str]:
    """Lines for a printed result."""
    if not len(table):
        return []
    rows = list(zip(*(table[name] for name in _TEXTS), strict=True))
    counts = Counter(
        f"{kind} of {by}: {mode}"
        if kind in ("friction", "lower limit", "upper limit")
        else f"{kind} of {b} with {a}: {mode}"
        for by, a, b, kind, mode in rows
    )
    if len(counts) > _MOST_LINES:
        counts = Counter(f"{kind}: {mode}" for *_, kind, mode in rows)
    return [
        "contact modes:",
        *(f"  {line}" + f" ({count} times)" * (count > 1) for line, count in counts.items()),
    ]
