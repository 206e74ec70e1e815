"""The stretches of edges along which a neighbour's face takes over from one of their own.

The edge is then no more, if the face goes on flat or rises; or it is blunter, if the face falls away. The face
that was taken over from is hidden for some way from there.
"""

from typing import NamedTuple

import numpy as np

from polhode.formulations.contact.skeleton import Skeleton
from polhode.formulations.contact.trees import meeting
from polhode.symbolic.scalar import Array

_LEVEL = 1e-6  # In rad: a face that turns by less goes on flat.
_BRIDGED = (
    100.0  # In flush lengths: the ends of two stretches that are so near are one. They meet at a slant.
)
_SHEETS_VEIL = 0.25  # Of a part's own thickness: how much of its side a sheet hides.


class Covers(NamedTuple):
    """By stretch."""

    edge: Array  # Its number in the skeleton's `edges`.
    span: Array  # Its two ends, on a line where edge k runs from 2 k to 2 k + 1.
    kept: Array  # Which of the edge's two faces goes on,
    wing: Array  # in which direction,
    face: Array  # and in which triangle.
    is_flat: Array
    is_gone: Array
    hides: Array  # Whether the other face lies behind the neighbour's,
    width: Array  # and for how far.

    def only(self, which: Array) -> "Covers":
        return Covers(*(column[which] for column in self))


def _spans(body: Skeleton, half: Array, face: Array, shift: Array) -> Array:
    """The shares of each edge between which it lies in the triangle, once it is shifted. They may be empty."""
    sides = 3 * face[:, None] + np.arange(3)
    at_start = np.vecdot((body.start[half] + shift)[:, None] - body.start[sides], body.wing[sides])
    rate = np.vecdot((body.along[half] * body.length[half, None])[:, None], body.wing[sides])
    with np.errstate(divide="ignore", invalid="ignore"):
        root = -at_start / rate
    first = np.where(rate > 0, root, np.where((rate == 0) & (at_start < 0), 1.0, 0.0)).max(axis=1)
    return np.column_stack([first, np.where(rate < 0, root, 1.0).min(axis=1)]).clip(0, 1)


def find_covers(body: Skeleton, kin: Array, is_plane: Array, flush: float) -> Covers:
    """By member: those of one `kin` may be flush, unless that is -1.

    A plane is one large triangle, whose own edges do not count.
    """
    member = body.member[body.edges // 3]
    is_alone = (np.bincount(kin + 1)[kin + 1] == 1) & (
        np.bincount(body.member[np.unique(body.shell, return_index=True)[1]]) == 1
    )
    may_be = (kin[member] >= 0) & ~is_plane[member] & (~is_alone[member] | (body.twin[body.edges] < 0))
    edge, face = np.flatnonzero(body.stands_out(body.edges) & may_be), np.flatnonzero(kin[body.member] >= 0)
    half = body.edges[edge]
    ends = np.stack([body.start[half], body.start[half] + body.along[half] * body.length[half, None]], axis=1)
    # Each kin has axes of its own, so they are set apart.
    apart = np.outer(kin * 4 * np.abs(body.vertices).max(), (1, 0, 0))
    own, other = ends + apart[member[edge], None], body.corners[face] + apart[body.member[face], None]
    k, found = meeting(
        own.min(axis=1), own.max(axis=1), other.min(axis=1) - 2 * flush, other.max(axis=1) + 2 * flush
    )
    face = face[found]
    own, patch = half[k] // 3, body.patch[face]
    heights = np.vecdot(ends[k], body.patch_normal[patch, None]) - body.height[patch, None]
    is_other = (body.shell[own] != body.shell[face]) | ((body.twin[half[k]] < 0) & (own != face))
    lies_in = (
        is_other & (kin[body.member[own]] == kin[body.member[face]]) & (np.abs(heights).max(axis=1) <= flush)
    )
    edge, face = np.tile(edge[k[lies_in]], 2), np.tile(face[lies_in], 2)
    half, normal = body.edges[edge], body.normal[face]
    wing = np.cross(normal, body.along[half]) * np.repeat([1, -1], len(edge) // 2)[:, None]
    span = _spans(body, half, face, wing * flush)

    halves, rows = body.halves(half), np.arange(len(half))
    member, other = body.member[half // 3], body.member[face]
    is_solid, is_border = body.is_closed[member], halves[:, 0] == halves[:, 1]
    is_sided = is_solid & (body.is_closed[other] | is_plane[other])
    rises, onward = (
        np.vecdot(body.normal[halves // 3], wing[:, None]),
        -np.vecdot(body.wing[halves], wing[:, None]),
    )
    # Round the edge, the air lies between the face that is kept and the front of the neighbour's.
    kept = np.where(is_sided, np.vecdot(np.cross(body.along[half], wing), normal) > 0, onward.argmax(axis=1))
    kept = kept * ~is_border
    rise = rises[rows, kept]
    is_flat = (np.abs(rise) < _LEVEL) & (onward[rows, kept] > 0)
    is_outside = np.where(is_border | ~is_solid, onward.min(axis=1) > _LEVEL - 1, rises.max(axis=1) > _LEVEL)
    is_true = np.where(is_sided, is_outside, is_flat | (is_border & is_outside & ~is_solid))
    is_true &= (span[:, 1] - span[:, 0]) * body.length[half] > flush
    behind = np.vecdot(body.wing[halves[rows, 1 - kept]], normal) < -_LEVEL
    width = np.where(is_plane[other], 1.0, _SHEETS_VEIL) * body.thickness[member]
    return Covers(
        edge,
        2 * edge[:, None] + span,
        kept,
        wing,
        face,
        is_flat,
        is_flat | (is_sided & (rise > 0)),
        ~is_border & (behind | is_flat),
        np.where(body.is_closed[other], body.thickness[other], width),
    ).only(is_true)


def joined(body: Skeleton, covers: Covers, flush: float) -> Covers:
    """Stretches that follow each other on an edge become one, which has the first one's columns."""
    covers = covers.only(np.argsort(covers.span[:, 0], kind="stable"))
    if not len(covers.edge):
        return covers
    bridge = np.minimum(_BRIDGED * flush / body.length[body.edges[covers.edge]], 0.25)
    reached = np.maximum.accumulate(covers.span[:, 1])
    begins = np.append(True, covers.span[1:, 0] > reached[:-1] + bridge[1:])
    found, bridge = covers.only(begins), bridge[begins]
    first, last = found.span[:, 0] - 2 * found.edge, reached[np.roll(begins, -1)] - 2 * found.edge
    span = np.column_stack([np.where(first < bridge, 0.0, first), np.where(last > 1 - bridge, 1.0, last)])
    return found._replace(span=2 * found.edge[:, None] + span)


def cover_at(covers: Covers, places: Array) -> Array:
    """For places on the line of edges, the one of these joined stretches that holds it, or -1."""
    found = np.searchsorted(covers.span[:, 0], places) - 1
    return np.where(places < np.append(covers.span[:, 1], -1.0)[found], found, -1)


def pieces(edges: Array, *covers: Covers) -> tuple[Array, Array]:
    """These edges, cut at the ends of the stretches: each piece's edge, and its ends on the line of edges."""
    cuts = np.unique(np.concatenate([2.0 * edges, 2.0 * edges + 1, *(own.span.ravel() for own in covers)]))
    span = np.column_stack([cuts[:-1], cuts[1:]])
    edge, rest = np.divmod(span.mean(axis=1), 2)
    is_piece = (rest < 1) & np.isin(edge, edges) & (span[:, 1] <= 2 * edge + 1) & (span[:, 0] >= 2 * edge)
    return edge[is_piece].astype(int), span[is_piece]
