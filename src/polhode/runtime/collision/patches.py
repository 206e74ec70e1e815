"""Where a point lies on a flat patch, and on the sheet that flush patches form."""

import math

from polhode.runtime.collision.geometry import PLANE, Geometry, Part
from polhode.runtime.collision.surfaces import Patch, Summit, Surfaces
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import Vector, dot

FAR = 1e150  # A margin that nothing uses up, and whose differences are still numbers.
TIE = 1e-9  # Two sides whose distances differ by this share are nearest at their common corner.


@inlined
def in_part(part: Part, local: Vector) -> Vector:
    """From its port's axes."""
    return part.local_axes @ (local - part.offset)


@compiled
def inset(m: Surfaces, first: int, count: int, point: Vector) -> tuple[float, int]:
    """How far it lies within an outline, which may have holes and hollow corners; and the nearest side."""
    least, sense, nearest = FAR * FAR, 1.0, -1
    for k in range(first, first + count):
        side = m.sides[k]
        along, inward = dot(point - side.start, side.along), dot(point - side.start, side.inward)
        past = max(-along, along - side.length, 0.0)
        square = inward * inward + past * past
        if square < least * (1 - TIE) or (square <= least * (1 + TIE) and abs(inward) > abs(sense)):
            least, sense, nearest = square, inward, k
    return math.copysign(math.sqrt(least), sense), nearest


@inlined
def is_veiled(m: Surfaces, patch: Patch, point: Vector) -> bool:
    for k in range(patch.first_veil, patch.first_veil + patch.veils):
        veil = m.sides[k]
        along, inward = dot(point - veil.start, veil.along), dot(point - veil.start, veil.inward)
        if min(along, veil.length - along, inward + m.allowance, veil.width - inward) > -2 * m.flush:
            return True
    return False


@compiled
def rise_beside(m: Surfaces, summit: Summit, outward: Vector) -> float:
    most = 0.0
    for k in range(summit.first, summit.first + summit.count):
        most = max(most, dot(m.spokes[k].direction, outward) * m.spokes[k].length)
    return most


@inlined
def _in_sheet(part: Part, patch: Patch, local: Vector) -> Vector:
    return local if part.kind == PLANE else in_part(part, local) + patch.shift


@compiled
def within_sheet(m: Surfaces, part: Part, number: int, local: Vector) -> float:
    """How far a point on a patch may go. Where patches with other rules overlap, the first part's holds."""
    patch = m.patches[number]
    point = _in_sheet(part, patch, local)
    if patch.first_border >= 0:
        return inset(m, patch.first_border, patch.borders, point)[0]
    least, k = inset(m, patch.first_side, patch.sides, point - patch.shift)[0], patch.next
    while k != number:
        other = m.patches[k]
        if other.member < patch.member and other.sides:
            least = min(least, -inset(m, other.first_side, other.sides, point - other.shift)[0])
        k = other.next
    return least


@inlined
def patch_of(g: Geometry, part: int, face: int) -> int:
    """That of a flat feature, or -1."""
    if g.parts[part].kind == PLANE:
        return g.surfaces.of_parts[part].patch if g.seams else -1
    return g.surfaces.patch_of[face]


@compiled
def part_under(g: Geometry, part: int, number: int, local: Vector) -> int:
    """The first of the sheet's parts that holds a point which began on this patch."""
    m = g.surfaces
    patch = m.patches[number]
    point, best, k = _in_sheet(g.parts[part], patch, local), -1, number
    while True:
        other = m.patches[k]
        is_earlier = best < 0 or other.member < best
        if is_earlier and inset(m, other.first_side, other.sides, point - other.shift)[0] > -m.flush:
            best = other.member
        k = other.next
        if k == number:
            return part if best < 0 else part - patch.member + best
