"""Trees of boxes, built with arrays: upright ones for triangles, and turned ones for patches and edges."""

import numpy as np

from polhode.runtime.collision.geometry import Geometry, Item, Node
from polhode.runtime.collision.surfaces import Bough
from polhode.runtime.collision.tree import plant
from polhode.symbolic.scalar import Array

ALL_ROUND = 2.0  # The spread of normals that may point anywhere.


def box_tree(low: Array, high: Array, first: int = 0) -> Array:
    """Its leaves are numbered from `first`."""
    count = len(low)
    items = Item.table(count, low=low, high=high, number=first + np.arange(count))
    tree = Geometry(items=items, nodes=Node.table(2 * count - 1))
    plant(tree, count)
    return tree.nodes


def meeting(low: Array, high: Array, other_low: Array, other_high: Array) -> tuple[Array, Array]:
    """The numbers of each box and each other box that meet."""
    if not (len(low) and len(other_low)):
        return np.zeros(0, int), np.zeros(0, int)
    nodes, found = box_tree(other_low, other_high), [np.zeros((2, 0), int)]
    box, node = np.arange(len(low)), np.zeros(len(low), int)
    while len(box):
        meets = ((low[box] <= nodes["high"][node]) & (high[box] >= nodes["low"][node])).all(axis=1)
        box, node = box[meets], node[meets]
        counts = nodes["count"][node]
        found.append(np.stack([box, nodes["first"][node]])[:, counts == 1])
        box, node, counts = box[counts > 1], node[counts > 1], counts[counts > 1]
        box, node = np.tile(box, 2), np.concatenate([node + 1, node + 2 * (counts // 2)])
    first, second = np.concatenate(found, axis=1)
    return first, second


def starts_of(counts: Array) -> Array:
    return np.cumsum(counts) - counts


def runs(firsts: Array, counts: Array) -> Array:
    """The numbers of so many from each first, one run after another."""
    return np.repeat(firsts - starts_of(counts), counts) + np.arange(counts.sum())


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def sums(rows: Array, groups: Array, count: int) -> Array:
    """Of the rows in each of so many groups."""
    return np.stack([np.bincount(groups, column, count) for column in rows.T], axis=1)


def _fit(boughs: Array, numbers: Array, points: Array, counts: Array) -> None:
    """Each box lies along the principal axes of its points."""
    starts, own = starts_of(counts), np.repeat(np.arange(len(counts)), counts)
    mean = np.add.reduceat(points, starts) / counts[:, None]
    points = points - mean[own]
    second = np.add.reduceat(points[:, :, None] * points[:, None], starts)
    axes = np.linalg.eigh(second).eigenvectors.transpose(0, 2, 1)
    along = np.einsum("nij,nj->ni", axes[own], points)
    low, high = np.minimum.reduceat(along, starts), np.maximum.reduceat(along, starts)
    boughs["center"][numbers], boughs["axes"][numbers] = mean + np.vecmat((low + high) / 2, axes), axes
    boughs["half"][numbers], boughs["radius"][numbers] = (
        (high - low) / 2,
        np.linalg.norm(high - low, axis=1) / 2,
    )


def forest(
    owners: Array, count: int, points: Array, sizes: Array, facings: Array, spreads: Array
) -> tuple[Array, Array]:
    """A tree for each of `count` owners, and its root or -1. Item k has `sizes[k]` of the points, in turn.

    Only a leaf's `first` means anything.
    """
    counts, items, firsts = (
        np.bincount(owners, minlength=count),
        np.argsort(owners, kind="stable"),
        starts_of(sizes),
    )
    lengths = np.maximum(2 * counts - 1, 0)
    boughs, roots = Bough.table(lengths.sum()), np.where(counts > 0, starts_of(lengths), -1)
    middles = sums(points, np.repeat(np.arange(len(sizes)), sizes), len(sizes)) / sizes[:, None]
    numbers, counts = roots[counts > 0], counts[counts > 0]
    while len(numbers):
        starts, own = starts_of(counts), np.repeat(np.arange(len(counts)), counts)
        _fit(
            boughs, numbers, points[runs(firsts[items], sizes[items])], np.add.reduceat(sizes[items], starts)
        )
        facing = unit(np.add.reduceat(facings[items], starts))
        spread = np.maximum.reduceat(
            np.linalg.norm(facings[items] - facing[own], axis=1) + spreads[items], starts
        )
        boughs["facing"][numbers], boughs["spread"][numbers] = facing, spread
        boughs["first"][numbers], boughs["count"][numbers] = items[starts], counts
        along = np.einsum("nij,nj->ni", boughs["axes"][numbers][own], middles[items])
        widest = (np.maximum.reduceat(along, starts) - np.minimum.reduceat(along, starts)).argmax(axis=1)
        items = items[np.lexsort((along[np.arange(len(own)), widest[own]], own))][counts[own] > 1]
        numbers, counts = numbers[counts > 1], counts[counts > 1]
        numbers = np.column_stack([numbers + 1, numbers + 2 * (counts // 2)]).ravel()
        counts = np.column_stack([counts // 2, counts - counts // 2]).ravel()
    return boughs, roots
