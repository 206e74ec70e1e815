"""Stand-ins for the narrow strips of a fine mesh, such as a few facets of a bore, or a short arc of its rim.

While a strip does not touch, one patch or edge through the middle of its box gives its gap well enough. So a pin
that is near all of its hole costs about the same however fine that is. Each inner bough's `first` becomes the
number of its stand-in, or -1.
"""

import numpy as np

from polhode.formulations.contact.trees import runs
from polhode.runtime.collision.surfaces import FLUSH, Patch, Side
from polhode.symbolic.scalar import Array

# Of the scene's size. A stand-in's gap is wrong by half the first, which is the overlap that a coarse step allows.
_THIN, _NARROW = 1e-3, 0.3
_FILLED = 0.95  # Of its box: a strip has no holes to fall through.
_BENT = 0.2  # In rad: how far its normals may differ from their mean.


def _over_leaves(boughs: Array, by_item: Array) -> Array:
    """By bough, the sum over its items."""
    total = np.append(0.0, np.cumsum(np.where(boughs["count"] == 1, by_item[boughs["first"]], 0.0)))
    numbers = np.arange(len(boughs))
    return total[numbers + 2 * boughs["count"] - 1] - total[numbers]


def _middles(boughs: Array, numbers: Array) -> tuple[Array, Array, Array]:
    """Of these boughs: the middle item; and all their items, each with its bough's place among the numbers."""
    leaves, counts = np.flatnonzero(boughs["count"] == 1), boughs["count"][numbers]
    firsts, items = np.searchsorted(leaves, numbers), boughs["first"][leaves]
    return (
        items[firsts + counts // 2],
        items[runs(firsts, counts)],
        np.repeat(np.arange(len(numbers)), counts),
    )


def _are_alike(boughs: Array, numbers: Array, facings: Array) -> Array:
    middle, items, own = _middles(boughs, numbers)
    is_bent = np.linalg.norm(facings[items] - facings[middle][own], axis=1) > _BENT
    return numbers[np.bincount(own, is_bent, len(numbers)) == 0]


def _appoint(boughs: Array, numbers: Array, first: int) -> None:
    boughs["first"][boughs["count"] > 1] = -1
    boughs["first"][numbers] = first + np.arange(len(numbers))


def strips_of_patches(
    boughs: Array, patches: Array, areas: Array, first_side: int, flush: float
) -> tuple[Array, Array]:
    """The rows to add to the patches and to the sides."""
    size, half = flush / FLUSH, boughs["half"]
    is_strip = (boughs["count"] > 1) & (2 * half[:, 0] < _THIN * size) & (2 * half[:, 1] < _NARROW * size)
    is_strip &= _over_leaves(boughs, areas) > _FILLED * 4 * half[:, 1] * half[:, 2]
    is_strip &= _over_leaves(boughs, patches["veils"]) == 0
    numbers = _are_alike(boughs, np.flatnonzero(is_strip), patches["normal"])
    numbers = numbers[np.abs(np.vecdot(boughs["axes"][numbers, 0], boughs["facing"][numbers])) > 1 - _BENT**2]
    _appoint(boughs, numbers, len(patches))
    strips, count = boughs[numbers], len(numbers)
    normal = strips["axes"][:, 0] * np.sign(np.vecdot(strips["axes"][:, 0], strips["facing"]))[:, None]
    along = np.concatenate([strips["axes"][:, 1:], -strips["axes"][:, 1:]], axis=1)
    inward, halves = np.roll(along, -1, axis=1), np.tile(strips["half"][:, 1:], 2)[..., None]
    start = strips["center"][:, None] - along * halves - inward * np.roll(halves, -1, axis=1)
    return (
        Patch.table(
            count,
            normal=normal,
            height=np.vecdot(normal, strips["center"]),
            first_side=first_side + 4 * np.arange(count),
            sides=4,
        ),
        Side.table(
            4 * count,
            start=start.reshape(-1, 3),
            along=along.reshape(-1, 3),
            length=2 * halves.ravel(),
            inward=inward.reshape(-1, 3),
        ),
    )


def strips_of_edges(boughs: Array, edges: Array, summits: Array, patches: Array, flush: float) -> Array:
    """The rows to add to the edges. Each has the cone of its middle edge."""
    size, half = flush / FLUSH, boughs["half"]
    is_strip = (boughs["count"] > 1) & (2 * half[:, 1] < _THIN * size) & (2 * half[:, 2] < _NARROW * size)
    is_strip &= (
        np.abs(_over_leaves(boughs, edges["length"]) - 2 * half[:, 2]) < (1 - _FILLED) * 2 * half[:, 2]
    )
    veils = patches["veils"][edges["left"]] + patches["veils"][edges["right"]]
    is_strip &= _over_leaves(boughs, veils + (np.maximum(edges["first_tip"], edges["last_tip"]) >= 0)) == 0
    numbers = _are_alike(boughs, np.flatnonzero(is_strip), summits["outward"])
    rows, strips = edges[_middles(boughs, numbers)[0]], boughs[numbers]
    _appoint(boughs, numbers, len(edges))
    rows["along"], rows["length"] = strips["axes"][:, 2], 2 * strips["half"][:, 2]
    rows["start"] = strips["center"] - rows["along"] * strips["half"][:, 2:]
    return rows
