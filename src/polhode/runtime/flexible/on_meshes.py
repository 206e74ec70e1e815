"""A facet's box or triangle against a mesh: its edges as rods, and the mesh's corners on its faces.

The narrow phase for meshes needs tables of a faceted part, which one that deforms cannot have.
"""

from polhode.runtime.collision.collide import _collide_pair as collide_pair
from polhode.runtime.collision.geometry import SEGMENT, SPHERE, TRIANGLE, Part
from polhode.runtime.collision.tree import next_leaf
from polhode.runtime.core.jit import compiled
from polhode.runtime.core.table import copy_rows
from polhode.runtime.core.vector import (
    Vector,
    absolute,
    cross,
    dot,
    filled,
    greater,
    largest,
    lesser,
    norm,
    of_rows,
    vector,
)
from polhode.runtime.flexible.facets import lever_at, normal_of, weights_at
from polhode.runtime.flexible.skins import Facet, Skins

_INSIDE = 0.01  # Of a face. A corner nearer to its border is left to the edges, which feel no seams.


@compiled
def _meet_edge(
    g: Skins, middle: Vector, half: Vector, aside: Vector, radius: float, mesh: int, rule: int
) -> None:
    own, line, along = g.parts[g.stand_in], g.parts[g.stand_in + 1], half / norm(half)
    line.kind, line.port, line.radius, line.reach = SEGMENT, own.port, radius, own.reach
    line.center, line.axes = middle, of_rows(aside, cross(along, aside), along)
    line.half, line.low, line.high = vector(0.0, 0.0, norm(half)), own.low, own.high
    collide_pair(g.base, g.stand_in + 1, mesh, rule)


@compiled
def _meet_edges(g: Skins, f: Facet, own: Part, radius: float, mesh: int, rule: int) -> None:
    axes, half = own.axes, own.half - vector(radius, radius, 0.0)
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        if own.kind == TRIANGLE:
            _meet_edge(
                g, (axes[j] + axes[k]) * 0.5, (axes[k] - axes[j]) * 0.5, normal_of(f), radius, mesh, rule
            )
        for corner in range(0 if own.kind == TRIANGLE else 4):
            middle = axes[j] * (half[j] * (2 * (corner % 2) - 1)) + axes[k] * (
                half[k] * (2 * (corner // 2) - 1)
            )
            _meet_edge(g, own.center + middle, axes[i] * half[i], axes[j], radius, mesh, rule)


@compiled
def _face_inwards(g: Skins, own: Part, radius: float, first: int) -> None:
    """An edge that has sunk through a sheet takes itself to be on the other side. The box's inside knows better.

    The points of the edges on its far side are dropped.
    """
    least, end = min(own.half[0], own.half[1]), g.point_count
    core, g.point_count = own.half - vector(least, least, 0.0), first
    for k in range(first, end):
        p = g.points[k]
        n = p.normal if p.b == g.port_count else -p.normal
        on_sheet, middle = p.position - n * (0.5 * p.gap), p.position + n * (0.5 * p.gap + radius)
        inner = own.center + lesser(greater(own.axes @ (middle - own.center), -core), core) @ own.axes
        if dot(inner - on_sheet, n) < 0:
            p.normal, p.gap, p.position = -p.normal, -p.gap - 2 * radius, p.position + n * radius
            n = -n
        if dot(inner - middle, n) > -_INSIDE * (least - radius):
            copy_rows(p, g.points[g.point_count], 1)
            g.point_count += 1


@compiled
def _is_over_a_face(g: Skins, f: Facet, own: Part, point: Vector) -> bool:
    if own.kind == TRIANGLE:
        return largest(-weights_at(f, lever_at(g, f, point))) < -_INSIDE
    local, within = absolute(own.axes @ (point - own.center)), 0
    for i in range(3):
        within += local[i] < (1 - _INSIDE) * own.half[i]
    return within >= 2


@compiled
def _meet_corners(g: Skins, f: Facet, own: Part, mesh: Part, rule: int) -> None:
    tip, axes, first = g.parts[g.stand_in + 1], mesh.axes, g.point_count
    tip.kind, tip.port, tip.half, tip.radius, tip.reach = (
        SPHERE,
        g.port_count + 1,
        filled(0.0),
        0.0,
        own.reach,
    )
    g.ports[tip.port].margin = g.ports[mesh.port].margin
    middle = axes @ ((own.low + own.high) * 0.5 - mesh.center)
    extent = of_rows(absolute(axes[0]), absolute(axes[1]), absolute(axes[2])) @ (own.high - own.low) * 0.5
    end = mesh.first_face + 2 * mesh.faces - 1
    k = next_leaf(g.mesh_nodes, mesh.first_face, end, middle - extent, middle + extent)
    while k < end:
        for i in range(3):
            corner = g.links[g.faces[g.mesh_nodes[k].first].first + i]
            tip.center, is_new, count = mesh.center + g.corners[corner].position @ axes, True, g.point_count
            for known in range(first, count):
                is_new &= g.points[known].match != corner
            if is_new and _is_over_a_face(g, f, own, tip.center):
                collide_pair(g.base, g.stand_in + 1, g.stand_in, rule)
                g.points[min(count, g.room - 1)].match = corner
        k = next_leaf(g.mesh_nodes, k + 1, end, middle - extent, middle + extent)
    g.ports[tip.port].margin = 0.0


@compiled
def meet_mesh(g: Skins, f: Facet, radius: float, mesh: int, rule: int) -> None:
    """The facet is the first stand-in. The second serves as each edge, with this radius, and each corner."""
    own, first = g.parts[g.stand_in], g.point_count
    _meet_edges(g, f, own, radius, mesh, rule)
    if radius and own.kind != TRIANGLE:
        _face_inwards(g, own, radius, first)
    _meet_corners(g, f, own, g.parts[mesh], rule)
