"""The points of contact between a solid and any other part.

Each is a true bound: a point of one body, and the other's surface. So one that is found needlessly does no harm.
"""

import math

from polhode.runtime.collision.features import CAP_CORNERS, box_face
from polhode.runtime.collision.geometry import (
    BOX,
    CURVED,
    CYLINDER,
    HULL,
    PLANE,
    SEGMENT,
    SPHERE,
    TRIANGLE,
    Geometry,
    Part,
)
from polhode.runtime.collision.point import COMPLIANT
from polhode.runtime.core.jit import Entry, compiled, inlined
from polhode.runtime.core.vector import Vector, across, cross, dot, filled, norm, of_rows, vector
from polhode.runtime.curved.depths import has_face
from polhode.runtime.curved.edges import clearance, look, try_corner, try_edge
from polhode.runtime.curved.facets import BALL, PLATE, TUBE, take_face, take_polygon, take_round
from polhode.runtime.curved.found import keep, share_stiffness
from polhode.runtime.curved.paths import path_at, take_curve, take_rim, take_straight
from polhode.runtime.curved.summits import FLAT, NESTLING, lying_tilt, try_curves, try_surface
from polhode.runtime.curved.tables import MOST_FORESEEN

_NEAR = 1e-6  # Of the scene's size: faces so near to each other are flush.
_MOST_TURN = 0.2  # In rad: the most that is foreseen.
# The least way to a point that is known: of the size, and of the way that the smaller part would roll.
_NEW, _ROLLING = 0.05, 2.0


@compiled
def _grain(g: Geometry) -> float:
    return g.curved.solids[g.parts[g.curved.own].first_face].grain


@compiled
def _try_facet(g: Geometry) -> None:
    try_curves(g)
    try_surface(g)


@compiled
def _try_tip(g: Geometry, p: Vector, radius: float) -> None:
    """A corner, with a ball around it or none."""
    c = g.curved
    if not radius:
        try_corner(g, p)
    elif clearance(g, p) - radius < g.margin:
        _, height, normal, is_at_edge = look(g, p)
        if not is_at_edge:
            keep(g, c.own, p - normal * (0.5 * (height + radius)), normal, height - radius)
        take_round(g, BALL, p, filled(0.0), 0.0, radius)
        if radius + g.margin > NESTLING * c.solids[g.parts[c.own].first_face].hollow:
            _try_facet(g)
        elif is_at_edge or c.solids[g.parts[c.own].first_face].is_field:
            try_curves(g)


@compiled
def _try_straight(g: Geometry, start: Vector, end: Vector, radius: float) -> None:
    half = 0.5 * norm(end - start)
    if not half or clearance(g, (start + end) * 0.5) - half - radius >= g.margin:
        return
    if radius:
        take_round(g, TUBE, (start + end) * 0.5, (end - start) / (2 * half), half, radius)
        _try_facet(g)
    else:
        take_straight(g, start, end, _grain(g))
        try_edge(g)


@compiled
def _try_box(g: Geometry, box: Part) -> None:
    for k in range(8):
        corner = box.half * vector(2 * (k & 1) - 1, (k & 2) - 1, (k & 4) // 2 - 1)
        try_corner(g, box.center + corner @ box.axes)
    for k in range(8):
        corner = box.half * vector(2 * (k & 1) - 1, (k & 2) - 1, (k & 4) // 2 - 1)
        start = box.center + corner @ box.axes
        for axis in range(3):
            if corner[axis] < 0:
                _try_straight(g, start, start + box.axes[axis] * (2 * box.half[axis]), 0.0)
    for k in range(6):
        normal = vector(k // 2 == 0, k // 2 == 1, k // 2 == 2) * (2.0 * (k % 2) - 1)
        for i in range(box_face(g, box, normal, 0)):
            g.outline[i].position = box.center + g.outline[i].position @ box.axes
        take_polygon(g, 4, normal @ box.axes, 0.0)
        _try_facet(g)


@compiled
def _try_hull(g: Geometry, hull: Part) -> None:
    out = g.outline
    for k in range(hull.first_corner, hull.first_corner + hull.corners):
        try_corner(g, hull.center + g.corners[k].position @ hull.axes)
    for k in range(hull.first_face, hull.first_face + hull.faces):
        face, f = g.faces[k], g.curved.facets[0]
        links = g.links[face.first :]
        for i in range(face.count):
            out[i].position = hull.center + g.corners[links[i]].position @ hull.axes
        take_polygon(g, face.count, face.normal @ hull.axes, 0.0)
        if clearance(g, f.center) - f.reach < g.margin:
            _try_facet(g)
            for i in range(face.count):
                if links[i] < links[(i + 1) % face.count]:
                    _try_straight(g, out[i].position, out[(i + 1) % face.count].position, 0.0)


@compiled
def _try_cylinder(g: Geometry, cylinder: Part) -> None:
    axis, radius, path = cylinder.axes[2], cylinder.half[0], g.curved.paths[0]
    for side in range(2):
        sense = 2.0 * side - 1
        take_rim(g, cylinder, sense, _grain(g))
        center = path.origin
        if clearance(g, center) - radius >= g.margin:
            continue
        try_edge(g)
        for k in range(CAP_CORNERS):
            p = path_at(g, path.length * k / CAP_CORNERS)[0]
            if clearance(g, p) < g.margin:
                normal = look(g, p)[2]
                if dot(normal, axis) * sense < 0 and norm(across(normal, axis)) < lying_tilt(g, radius):
                    try_corner(g, p)
        take_round(g, PLATE, center, axis * sense, radius, 0.0)
        _try_facet(g)
    take_round(g, TUBE, cylinder.center, axis, cylinder.half[2], radius)
    _try_facet(g)


@compiled
def _try_triangle(g: Geometry, triangle: Part) -> None:
    corners = triangle.axes
    normal = cross(corners[1] - corners[0], corners[2] - corners[0])
    for k in range(3):
        _try_tip(g, corners[k], triangle.radius)
        _try_straight(g, corners[k], corners[(k + 1) % 3], triangle.radius)
        g.outline[k].position = corners[k]
    for side in range(2):
        take_polygon(g, 3, normal * ((2.0 * side - 1) / norm(normal)), triangle.radius)
        _try_facet(g)


@compiled
def _next_near(g: Geometry, mesh: Part, root: int, k: int) -> int:
    """The first leaf from k on in one of its trees that may touch the solid, or -1."""
    boughs = g.surfaces.boughs
    while 0 <= root <= k < root + 2 * boughs[root].count - 1:
        bough = boughs[k]
        if clearance(g, mesh.center + bough.center @ mesh.axes) - norm(bough.half) - bough.radius >= g.margin:
            k += 2 * bough.count - 1
        elif bough.count == 1:
            return k
        else:
            k += 1
    return -1


@compiled
def _try_mesh(g: Geometry, mesh: Part) -> None:
    c, m, f = g.curved, g.surfaces, g.curved.facets[0]
    surface = m.of_parts[c.other]
    k = _next_near(g, mesh, surface.patch_root, surface.patch_root)
    while k >= 0:
        bough, patch = m.boughs[k], m.patches[m.boughs[k].first]
        normal = patch.normal @ mesh.axes
        for side in range(0 if not patch.sides else 1 if surface.is_closed else 2):
            take_round(g, PLATE, mesh.center + normal * patch.height, normal * (1.0 - 2 * side), 0.0, 0.0)
            f.patch, f.center, f.reach = bough.first, mesh.center + bough.center @ mesh.axes, norm(bough.half)
            _try_facet(g)
        k = _next_near(g, mesh, surface.patch_root, k + 1)
    k = _next_near(g, mesh, surface.edge_root, surface.edge_root)
    while k >= 0:
        edge = m.edges[m.boughs[k].first]
        for tip in (edge.first_tip, edge.last_tip):
            if tip >= 0:
                c.summit = tip
                try_corner(g, mesh.center + m.summits[tip].position @ mesh.axes)
        start, c.summit = mesh.center + edge.start @ mesh.axes, edge.summit
        _try_straight(g, start, start + edge.along @ mesh.axes * edge.length, 0.0)
        k = _next_near(g, mesh, surface.edge_root, k + 1)


@compiled
def _try_triangles(g: Geometry, mesh: Part) -> None:
    """For a distance, where a mesh has no more than its triangles. The spare part becomes each in turn."""
    k, triangle, g.curved.other = mesh.first_face, g.parts[g.part_count], g.part_count
    while k < mesh.first_face + 2 * mesh.faces - 1:
        node = g.mesh_nodes[k]
        middle, reach = (
            mesh.center + (node.low + node.high) @ mesh.axes * 0.5,
            0.5 * norm(node.high - node.low),
        )
        is_near = clearance(g, middle) - reach < g.margin
        if is_near and node.count == 1:
            links, corners = g.links[g.faces[node.first].first :], g.corners
            p, q = corners[links[0]].position @ mesh.axes, corners[links[1]].position @ mesh.axes
            r = corners[links[2]].position @ mesh.axes
            triangle.axes, triangle.reach = of_rows(mesh.center + p, mesh.center + q, mesh.center + r), reach
            _try_triangle(g, triangle)
        k += 1 if is_near else 2 * node.count - 1


@compiled
def _try_curves_of_other(g: Geometry) -> None:
    c, own, other = g.curved, g.parts[g.curved.own], g.parts[g.curved.other]
    solid = c.solids[other.first_face]
    for number in range(solid.first_curve, solid.first_curve + solid.curves):
        curve = c.curves[number]
        take_curve(g, c.other, number, _grain(g))
        try_edge(g)
        for k in range(curve.first_foot, curve.first_foot + curve.feet):
            p = path_at(g, c.knots[k])[0]
            if clearance(g, p) < g.margin:
                tilt = norm(across(look(g, p)[2], other.axes[2]))
                if not curve.is_closed or tilt < lying_tilt(g, min(other.reach, own.reach)):
                    try_corner(g, p)


@compiled
def _try_solid(g: Geometry) -> None:
    """Each against the other. Two curved faces need meet only once."""
    c = g.curved
    for turn in range(2):
        own, other = c.solids[g.parts[c.own].first_face], g.parts[c.other]
        _try_curves_of_other(g)
        is_finer = own.is_field >= c.solids[other.first_face].is_field and (own.is_field or not turn)
        for face in range(c.solids[other.first_face].faces if is_finer else 0):
            if has_face(c, other, face):
                take_face(g, c.other, face)
                try_surface(g)
        c.own, c.other = c.other, c.own


@compiled
def _try_other(g: Geometry) -> None:
    c, b = g.curved, g.parts[g.curved.other]
    if b.kind == PLANE:
        take_round(g, PLATE, b.center, b.axes[2], math.inf, 0.0)
        _try_facet(g)
    elif b.kind == SPHERE:
        _try_tip(g, b.center, b.radius)
    elif b.kind == TRIANGLE:
        _try_triangle(g, b)
    elif b.kind == CURVED:
        _try_solid(g)
    elif clearance(g, b.center) - b.reach >= g.margin:
        return
    elif b.kind == SEGMENT:
        start, end = b.center - b.axes[2] * b.half[2], b.center + b.axes[2] * b.half[2]
        _try_tip(g, start, b.radius)
        _try_tip(g, end, b.radius)
        _try_straight(g, start, end, b.radius)
    elif b.kind == BOX:
        _try_box(g, b)
    elif b.kind == CYLINDER:
        _try_cylinder(g, b)
    elif b.kind == HULL:
        _try_hull(g, b)
    elif c.keeps_nearest:
        _try_triangles(g, b)
    else:
        _try_mesh(g, b)


@inlined
def _turned(x: Vector, axis: Vector, angle: float) -> Vector:
    return x + cross(axis, x) * math.sin(angle) - across(x, axis) * (1 - math.cos(angle))


@compiled
def _foresee(g: Geometry) -> None:
    """On a gentle curve, a small turn takes a point far. So add those of the other part that its spin will bring in."""
    c, b = g.curved, g.parts[g.curved.other]
    own, other, count = g.ports[g.parts[c.own].port], g.ports[b.port], g.point_count
    spin, center, axes, pivot = other.w - own.w, b.center, b.axes, g.points[c.first_point].position
    if b.kind == CYLINDER or b.kind == SEGMENT:  # A wheel that rolls brings in nothing new.
        spin = across(spin, axes[2])
    angle = min(norm(spin) * g.margin / (own.speed + other.speed), _MOST_TURN)
    if not angle > FLAT:
        return
    axis, first, found = spin / norm(spin), c.first_point, 0
    far = max(_NEW * g.size, _ROLLING * angle * min(b.reach, g.parts[c.own].reach))
    b.center, c.first_point = pivot + _turned(center - pivot, axis, angle), count
    b.axes = of_rows(
        _turned(axes[0], axis, angle), _turned(axes[1], axis, angle), _turned(axes[2], axis, angle)
    )
    _try_other(g)
    for k in range(count, g.point_count):
        p = g.points[k]
        on_other = p.position + p.normal * (0.5 * p.gap if c.own == g.part_a else -0.5 * p.gap)
        on_other, is_new = pivot + _turned(on_other - pivot, axis, -angle), found < MOST_FORESEEN
        for i in range(first, count):
            is_new &= norm(across(g.points[i].position - on_other, p.normal)) > far
        if is_new:
            c.foreseen[found].value, found = on_other, found + 1
    b.center, b.axes, c.first_point, g.point_count = center, axes, first, count
    for k in range(found):
        try_corner(g, c.foreseen[k].value)


@Entry
def collide_curved(g: Geometry, request: int) -> int:
    c, is_first = g.curved, g.parts[g.part_a].kind == CURVED
    c.own, c.other = (g.part_a, g.part_b) if is_first else (g.part_b, g.part_a)
    c.first_point, c.near, kind = g.point_count, _NEAR * g.size, g.parts[c.other].kind
    _try_other(g)
    if g.rules[g.rule].kind == COMPLIANT:
        share_stiffness(g)
    elif c.looks_ahead and g.point_count > c.first_point and kind != SPHERE and kind != TRIANGLE:
        _foresee(g)
    return 0
