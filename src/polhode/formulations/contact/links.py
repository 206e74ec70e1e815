"""The links of an imported robot that overlap in its first pose, and so were not drawn to collide."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from polhode.elements.element import Element
from polhode.runtime.collision.collide import collide
from polhode.runtime.collision.geometry import Geometry
from polhode.runtime.collision.point import RIGID, Rule
from polhode.symbolic.parameter import value_of

_OVERLAP = 1e-7  # Of the smaller shape: above rounding, and safely below what the start of a run refuses.


def has_links(owners: Sequence[Element]) -> bool:
    return sum(owner._record.is_link for owner in owners) > 1


def overlapping_links(geometry: Geometry, owners: Sequence[Any]) -> list[tuple[Element, Element]]:
    """It uses the geometry up. The answer depends on neither the rules nor the state that a run starts from."""
    is_link, count = np.array([owner._record.is_link for owner in owners]), len(owners)
    for k in np.flatnonzero(is_link).tolist():
        body, port = owners[k], geometry.ports[k + 1]
        port["position"] = value_of(body.position + body.rotation @ body.center_of_mass)
        port["rotation"] = value_of(body.rotation)
    geometry.parts["group"] = is_link[geometry.parts["owner"]]
    geometry.rule_of, geometry.stop_count = np.array([[-1, -1], [-1, 0]], dtype=np.int64), 0
    geometry.rules = Rule.table(1, kind=RIGID)
    keys = np.zeros(0, dtype=np.int64)
    while True:  # Those found make room for more, if the points are too many for one round.
        geometry.exceptions = np.column_stack([keys, np.full_like(keys, -1)])
        geometry.has_pairs, geometry.pair_count, geometry.overflow = 1, -1, 0
        collide(geometry, 0)
        points = geometry.points[: geometry.point_count]
        deep = points[-points["gap"] > _OVERLAP * points["span"]]
        a, b = np.sort([deep["a"], deep["b"]], axis=0) - 1
        keys = np.union1d(keys, a * count + b)
        if not (geometry.overflow and len(deep)):
            return [(owners[key // count], owners[key % count]) for key in keys.tolist()]
