"""The solids that have a spline for a surface, and the scratch in which their contacts are found.

A solid is what lies behind all its faces: one that is curved, and those sides of its part's box that it reaches.
All is in its part's axes, about the part's centre.
"""

from typing import Annotated

from polhode.runtime.core.record import FloatRows, Floats, Record
from polhode.runtime.core.table import Row, Table
from polhode.runtime.core.vector import Vector

BENT, BELOW, ABOVE, WEST, EAST, SOUTH, NORTH = range(7)  # Faces.
MEET, GATHER, JUDGE = range(3)  # Requests, for a point that is followed.
MOST_SIDES = 4  # The features that one point may lie on.
MOST_FORESEEN = 8
TERMS = 8  # Of each piece of a curve.
SPAN = 6  # The coefficients of a height field, each way, that reach into a cell.


class Solid(Row):
    """A part's `first_face` is the number of its solid."""

    is_field: int
    faces: int  # One more than its last.
    first_curve: int
    curves: int  # A profile's come in pairs: the lower and the upper rim of a loop.
    grain: float  # The longest step of a search,
    bend: float  # and the most curvature.
    hollow: float  # The least radius of a hollow.
    first_chord: int
    chords: int
    first_height: int  # A field's B-spline coefficients, row by row.
    cells_x: int
    cells_y: int
    upright: float  # The least z of a field's normal.


class Curve(Row):
    """An edge between two faces, in polynomial pieces."""

    first: int  # Its first knot, and the piece that begins there.
    pieces: int
    length: float  # Of its parameter.
    speed: float  # The most that it moves for a unit of that.
    is_closed: int
    shift: Vector
    along: Vector  # An open one's parameter is the way from its start in this direction.
    face_a: int
    face_b: int
    first_foot: int  # Among the knots: the places that stand for it when it lies flat, or else its ends.
    feet: int
    low: Vector
    high: Vector


class Chord(Row):
    """A node of a tree over a profile's loops, stored depth first. Its curve is within `sag` of it."""

    start: Vector
    way: Vector
    sag: float
    count: int  # Of leaves.
    curve: int
    t0: float
    t1: float


class Term(Row):
    value: Vector


class Path(Row):
    """An edge, a rim or a curve of one part, in the world."""

    kind: int
    part: int
    curve: int
    origin: Vector
    first: Vector  # A straight one's direction; or two spokes of a round one, each of length 1.
    second: Vector
    radius: float
    length: float
    step: float
    speed: float
    bend: float
    is_closed: int


class SmoothFacet(Row):
    """A smooth piece of a part's surface, in the world."""

    kind: int
    part: int
    face: int  # Of a solid.
    origin: Vector
    axis: Vector
    radius: float
    extent: float  # Half a tube's length, or a disc's radius.
    patch: int  # Of a mesh, or -1.
    corners: int  # A polygon's, which are in the outline.
    center: Vector
    reach: float


class Mate(Row):
    """One feature of a point that is followed, and what is found of it."""

    kind: int
    part: int
    port: int
    face: int
    origin: Vector  # On a curve or a curved face, its parameters.
    axis: Vector
    extent: float
    seat: Vector  # Those parameters now; or for another feature, a point near the one that touches.
    point: Vector
    travel: Vector
    count: int  # Of its tangents, which have length 1,
    first: Vector
    second: Vector
    pace: Vector  # and the parameters' changes along them.
    bend_11: Vector
    bend_12: Vector
    bend_22: Vector


class Curved(Record):
    solids: Annotated[Table, Solid]
    curves: Annotated[Table, Curve]
    chords: Annotated[Table, Chord]
    terms: Annotated[Table, Term]
    knots: Floats
    heights: Floats
    basis: FloatRows  # The B-splines in a cell, by powers.
    # The entries' addresses. Each is compiled only where it is needed.
    collide: int
    follow: int
    cast: int

    weights: Annotated[Table, Term]
    paths: Annotated[Table, Path]
    facets: Annotated[Table, SmoothFacet]
    sides: Annotated[Table, Mate]
    side_count: int
    system: FloatRows
    # The pair in hand.
    own: int
    other: int
    summit: int  # The corner or the edge of a mesh that is in hand.
    first_point: int
    looks_ahead: int  # Whether steps may be long, and take in what could close within them.
    foreseen: Annotated[Table, Term]
    keeps_nearest: int  # Whether just the nearest point is wanted, however far off.
    near: float
    # What a request gives.
    answer: Annotated[Table, Term]
    first_number: float
    second_number: float
