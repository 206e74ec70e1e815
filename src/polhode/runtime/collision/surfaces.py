"""A surface as contact takes it: flat patches, and the edges and corners that truly stand out.

The lines between triangles of one plane, hollow edges and the seams between flush parts are not among them, so
nothing can catch on those. All is in the axes of its part, about the part's centre.
"""

from typing import Annotated

from polhode.runtime.core.record import Indices, IntRows, Record
from polhode.runtime.core.table import Row, Table
from polhode.runtime.core.vector import Matrix3, Vector

FLUSH = 1e-6  # Of the scene's size: a step or a gap that is no more than careless digits.
SPOT_ROOM = 512  # When one pair has found so many points, they are thinned out before the search goes on.
STACK_ROOM = 128  # Two trees are at most half so deep together.


class Surface(Row):
    """By part. Only a mesh has one, and the boxes and hulls that may meet a mesh."""

    patch_root: int  # Among the boughs; -1 for none.
    edge_root: int
    first_node: int  # Of its triangles' tree.
    triangles: int
    is_closed: int  # An open one has two sides, and no inside.
    is_seamed: int  # Whether it is flush with another part.
    patch: int  # A seamed plane's.
    first_mate: int  # The parts that are flush with it, where one of the two is a cylinder.
    mates: int
    thickness: float  # Its volume over its area.
    inner: Vector  # A point of its material.


class Patch(Row):
    """Those that continue each other across seams form a sheet."""

    normal: Vector
    height: float
    first_side: int
    sides: int
    first_veil: int  # The strips of it that a flush neighbour hides. They are rows of the sides too.
    veils: int
    next: int  # Round its sheet.
    member: int  # Its part's number, less some number that is the same for the whole sheet.
    shift: Vector  # Its part's centre in the sheet's axes.
    first_border: int  # The sheet's sides, in those axes. -1 if it is alone, or if their rules differ.
    borders: int


class Side(Row):
    start: Vector
    along: Vector
    length: float
    inward: Vector
    beyond: Vector  # The way on into the next face; zero if there is none.
    width: float  # Of a veil.


class Edge(Row):
    start: Vector
    along: Vector
    length: float
    summit: int
    first_tip: int  # The summits at its ends, or -1. Each belongs to just one of its edges.
    last_tip: int
    left: int  # Its patches, or -1.
    right: int


class Summit(Row):
    """A corner or an edge. It can touch along a normal from which all its spokes fall away."""

    position: Vector
    outward: Vector
    first: int
    count: int


class Spoke(Row):
    direction: Vector
    length: float


class Bough(Row):
    """A turned box in a tree that is stored depth first. It holds `count` items, and is a leaf if that is 1."""

    center: Vector
    axes: Matrix3
    half: Vector
    radius: float
    facing: Vector  # No normal of its items differs from this by more than `spread`.
    spread: float
    first: int  # Its item; or else one that stands in for them all, or -1.
    count: int


class View(Row):
    """One part of the pair in hand, as `a`, and the other one in its axes."""

    a: int
    b: int
    sense: float  # -1 if the pair has them the other way round.
    turn: Matrix3
    shift: Vector
    axis: Vector  # Of a round b, with its core's half length and radius.
    length: float
    girth: float


class Hit(Row):
    """A point that may be kept, in the world's axes."""

    position: Vector
    normal: Vector
    gap: float
    weight: float
    approach: float
    apart: float  # From the nearest of those kept, which is its heir. It is -1 once it is kept itself.
    heir: int


class Surfaces(Record):
    of_parts: Annotated[Table, Surface]
    mates: Indices
    patches: Annotated[Table, Patch]
    patch_of: Indices  # By face.
    sides: Annotated[Table, Side]
    edges: Annotated[Table, Edge]
    summits: Annotated[Table, Summit]
    summit_count: int
    spokes: Annotated[Table, Spoke]
    boughs: Annotated[Table, Bough]
    seeks_inside: (
        int  # Whether a part that lies wholly in another's material is looked for. No motion leads there.
    )
    looks_ahead: int  # Whether steps may be long, and take in what could close within them.
    visits: int  # To boughs, since the caller cleared it.

    # The pair in hand.
    views: Annotated[Table, View]
    stack: IntRows
    hits: Annotated[Table, Hit]
    hit_count: int
    flush: float  # In m.
    tilt: float  # The slope by which a feature may be turned away, and yet touch within the margin.
    allowance: float  # The overlap that is looked for.
    deepest: float  # The most that was found.
    pierced: float  # The least overlap that surfaces which cross each other prove,
    piercing: Annotated[Table, Hit]  # and a point that stands for it.
