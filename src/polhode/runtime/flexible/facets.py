"""Where the facets are: the curve through a beam's sections, a mesh's vertices, and places on both."""

from polhode.runtime.collision.geometry import TRIANGLE
from polhode.runtime.constraints.ports import three
from polhode.runtime.core.jit import compiled, evaluate, inlined
from polhode.runtime.core.vector import Matrix3, Vector, across, cross, dot, filled, norm, of_rows, vector
from polhode.runtime.flexible.skins import Facet, Skin, Skins
from polhode.system.header import HEADER


@inlined
def hermite(xi: float) -> tuple[float, float, float]:
    """The weights of the second end, and of the two tangents."""
    return xi * xi * (3 - 2 * xi), xi * (1 - xi) * (1 - xi), xi * xi * (xi - 1)


@inlined
def _frame(along: Vector, y: Vector) -> Matrix3:
    x = along / norm(along)
    y = across(y, x)
    y = y / norm(y)
    return of_rows(y, cross(x, y), x)


@compiled
def section(g: Skins, f: Facet, share: float) -> tuple[Vector, Matrix3]:
    """Its centre and its axes y, z and x. The curve has the ports' own tangents, so it has no kink at them."""
    a, b, xi = g.ports[f.first], g.ports[f.first + 1], f.start + share * (f.end - f.start)
    axes_a, axes_b, chord = a.rotation.T, b.rotation.T, b.position - a.position
    (whole, first, last), t_a, t_b = hermite(xi), axes_a[0] * f.length, axes_b[0] * f.length
    slope = chord * (6 * xi * (1 - xi)) + t_a * ((1 - xi) * (1 - 3 * xi)) + t_b * (xi * (3 * xi - 2))
    center = a.position + chord * whole + t_a * first + t_b * last
    return center, _frame(slope, axes_a[1] * (1 - xi) + axes_b[1] * xi)


@compiled
def take_amplitudes(g: Skins, skin: Skin) -> None:
    """Those of its foreshortening, at x."""
    weights = g.x[HEADER + g.vertices[skin.first_vertex].row :]
    for a in range(skin.stiffened):
        row, total = g.shapes[skin.first_amplitude + a * skin.count :], 0.0
        for j in range(skin.count):
            total += row[j] * weights[j]
        g.amplitudes[skin.first_weight + a] = total


@compiled
def _place_vertices(g: Skins, skin: Skin) -> None:
    port, shapes, y = g.ports[skin.port], g.shapes, g.amplitudes[skin.first_weight :]
    take_amplitudes(g, skin)
    for k in range(skin.first_vertex, skin.first_vertex + skin.vertices):
        vertex = g.vertices[k]
        local, drawn = vertex.rest, vertex.first_drawn
        for j in range(skin.count):
            local += three(shapes, vertex.first_shape + 3 * j, 1) * g.x[HEADER + vertex.row + j]
        for a in range(skin.stiffened):
            for b in range(a, skin.stiffened):
                local += three(shapes, drawn, 1) * (y[a] * y[b] * (0.5 if a == b else 1.0))
                drawn += 3
        vertex.position = port.position + port.rotation @ local


@compiled
def _place_facet(g: Skins, f: Facet) -> None:
    if f.kind == TRIANGLE:
        links, vertices = g.facet_links[f.first :], g.vertices
        p, q, r = vertices[links[0]].position, vertices[links[1]].position, vertices[links[2]].position
        f.axes, f.center = of_rows(p, q, r), (p + q + r) / 3.0
        f.reach = max(norm(p - f.center), norm(q - f.center), norm(r - f.center)) + f.radius
        return
    (p, first), (q, last) = section(g, f, 0.0), section(g, f, 1.0)
    f.center, f.axes = (p + q) * 0.5, _frame(q - p, first[0] + last[0])
    f.half = vector(f.half[0], f.half[1], 0.5 * norm(q - p))
    f.reach = norm(f.half) + f.radius
    turn = max(norm(first[2] - f.axes[2]), norm(last[2] - f.axes[2]))
    f.bulge = 0.5 * turn * f.half[2] + (turn + norm(last[0] - first[0])) * (f.half[0] + f.half[1])


@compiled
def place(g: Skins) -> None:
    evaluate(g.port_plan, g.x, g.port_values)
    evaluate(g.jacobian_plan, g.x, g.jacobians)
    for k in range(1, g.port_count):
        g.ports[k].position, g.ports[k].rotation = g.readings[k].position, g.readings[k].rotation
    for k in range(g.skin_count):
        if g.skins[k].vertices:
            _place_vertices(g, g.skins[k])
    for k in range(g.facet_count):
        _place_facet(g, g.facets[k])


@inlined
def normal_of(f: Facet) -> Vector:
    """A triangle's, outwards."""
    n = cross(f.axes[1] - f.axes[0], f.axes[2] - f.axes[0])
    return n / norm(n)


@inlined
def weights_at(f: Facet, lever: Vector) -> Vector:
    """Of a triangle's vertices."""
    second, third = lever[0] / f.size, lever[1] / f.size
    return vector(1 - second - third, second, third)


@compiled
def lever_at(g: Skins, f: Facet, point: Vector) -> Vector:
    """The coordinates of a point of its core."""
    if f.kind == TRIANGLE:
        u, v, w = f.axes[1] - f.axes[0], f.axes[2] - f.axes[0], point - f.axes[0]
        n = cross(u, v)
        return vector(dot(cross(w, v), n), dot(cross(u, w), n), 0.0) * (f.size / dot(n, n))
    share, local = 0.5, filled(0.0)
    for _ in range(3):
        share = min(max(share + 0.5 * local[2] / f.half[2], 0.0), 1.0)
        center, axes = section(g, f, share)
        local = axes @ (point - center)
    return vector(local[0], local[1], share * f.size)
