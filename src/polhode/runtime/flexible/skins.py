"""The surfaces of flexible bodies, beside the rigid shapes, and the scratch in which their points are found.

A surface is made of *facets*: short pieces of a beam, or triangles of a mesh. Parts and facets are numbered in one
row, the parts first. At a point on a facet, the side's number is `port_count` and the facet's, and its lever is the
place in the facet's own coordinates.
"""

from typing import Annotated

from polhode.runtime.collision.geometry import Geometry, Item, Node
from polhode.runtime.collision.point import Point
from polhode.runtime.constraints.scene import Note, Reading
from polhode.runtime.core.record import Floats, Indices, IntRows
from polhode.runtime.core.table import Row, Table
from polhode.runtime.core.vector import Matrix3, Vector

# Requests.
PLACE = 0  # Put everything where it is at `x`.
PAIR = 1  # List the pairs that may meet if the coordinates move by `step`.
FIND = 2  # Fill `found` with the points of those pairs, as placed.
STRAYS = 3  # Whether anything, as placed, has left the way on which its pairs were listed.
LOAD = 4  # Put the loads of the `notes` on the coordinates in `loads`.

# In a triangle's `links`: its vertices; and for the edge across from each, the far vertex and the first triangle on it.
FAR_VERTEX, EDGE_OWNER, TRIANGLE_LINKS = 3, 6, 9


class Skin(Row):
    """One flexible body. All but the last two fields are a mesh's."""

    port: int  # Its frame's.
    count: int  # The coordinates that move each vertex.
    stiffened: int  # How many combinations of those foreshorten it,
    first_amplitude: int  # where their matrix begins in `shapes`,
    first_weight: int  # and where their values do in `amplitudes`.
    first_vertex: int
    vertices: int
    flow_row: int  # That of its material's travel, or -1.
    thin: float  # A line's radius against other things that have no thickness.


class SkinVertex(Row):
    """It lies below the surface by its triangles' radius."""

    position: Vector
    rest: Vector  # In its frame.
    row: int  # That of its first coordinate.
    first_shape: int  # Three numbers for each coordinate,
    first_drawn: int  # and for each product of two combinations.
    facet: int  # The first that it belongs to.
    first_neighbour: int
    neighbours: int


class Facet(Row):
    """A piece of a beam lies on the cubic between two ports, and stands in the narrow phase as its chord's part.

    Its coordinates are y and z in the section, and `size` times the share of its length. A triangle's are `size`
    times the weights of its last two vertices.
    """

    kind: int
    skin: int
    owner: int
    first: int  # Its first port, or its first link.
    start: float  # The shares of the way from that port to the next at which it begins and ends.
    end: float
    length: float  # Between those ports, as built.
    arc: float  # To its middle.
    size: float
    grain: float  # Points that are nearer to each other are one.
    before: int  # The neighbours with the same section, or -1.
    after: int
    half: Vector  # These five as a part's, with the last axis along the beam.
    radius: float
    center: Vector
    axes: Matrix3
    reach: float
    bulge: float  # How far it lies off that part.


class Way(Row):
    """Where a facet or a port was when the pairs were listed, and what it was expected to do."""

    center: Vector
    axes: Matrix3
    move: Vector
    turn: Vector
    spread: float  # By how much any of its points may miss that move.
    swerve: float  # The part of that which was asked for.


class Column(Row):
    """A point's velocity for a unit rate of one coordinate."""

    row: int
    along: Vector


class Skins(Geometry):
    """After the ports of the bodies and the declared rows come those of the skins, and then two for stand-ins."""

    collide: int  # The address of the entry for the rigid shapes.
    port_plan: IntRows
    jacobian_plan: IntRows
    column_rows: Indices
    port_values: Floats
    readings: Annotated[Table, Reading]  # The same memory.
    jacobians: Floats

    skins: Annotated[Table, Skin]
    skin_count: int
    vertices: Annotated[Table, SkinVertex]
    facets: Annotated[Table, Facet]
    facet_count: int
    facet_links: Indices
    shapes: Floats
    amplitudes: Floats
    skin_rules: IntRows  # By a skin, and by the owners and then the skins; -1 for none.
    meet_each_other: int  # Whether any two facets have a rule.
    exempt: IntRows  # Sorted rows of the key of a pair that a joint holds together.
    is_plain: int  # Whether each facet keeps all its points, and none goes to a neighbour.
    pierced: int  # How many curved facets pass through a sheet. Their points there are no use to a step,
    is_probed: int  # and are kept only if this is set.
    stand_in: int  # The first of two parts that take a facet's place in the narrow phase.

    x: Floats
    step: Floats
    other_step: Floats
    is_unsure: int  # Whether the coordinates may take that in its place.
    allowance: float  # Added to every margin.
    ways: Annotated[Table, Way]  # By side.
    facet_items: Annotated[Table, Item]
    facet_nodes: Annotated[Table, Node]
    near: IntRows  # A facet, a part or a facet by its number in the row of both, and their rule.
    near_count: int
    unsorted: Annotated[Table, Point]
    unsorted_count: int
    ranks: IntRows
    found: Annotated[Table, Point]  # Those between rigid shapes come first.
    found_count: int

    columns: Annotated[Table, Column]
    column_count: int
    column_room: int
    notes: Annotated[Table, Note]
    note_count: int
    loads: Floats
