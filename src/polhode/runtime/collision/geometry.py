"""The shapes of a scene, and the scratch in which their points of contact are found."""

from typing import Annotated

from polhode.runtime.collision.point import Point, Port, Rule, Stop
from polhode.runtime.collision.surfaces import Surfaces
from polhode.runtime.core.record import Indices, IntRows, Record
from polhode.runtime.core.table import Row, Table
from polhode.runtime.core.vector import Matrix3, Vector
from polhode.runtime.curved.tables import Curved

# A part is a convex core with a radius around it. A segment, a cylinder and a plane's normal lie along z.
# An ellipsoid's core is what lies deeper in it than the radius, which is below its least radius of curvature.
SPHERE, SEGMENT, BOX, CYLINDER, HULL, ELLIPSOID, TRIANGLE, MESH, PLANE, CURVED = range(10)
TOUCH = 1e-9  # The gap that counts as closed, relative to the scene's size.
SKIN = 1e-4  # Of its length: a rod's radius against another thing without thickness.
ROUNDING = 2.0**-52


class Part(Row):
    kind: int
    port: int
    owner: int
    group: int
    center: Vector  # These four follow the port.
    axes: Matrix3  # As rows. A triangle's corners take their place.
    low: Vector
    high: Vector
    half: Vector  # The core's half lengths.
    radius: float
    reach: float  # Of the core and its radius.
    offset: Vector
    local_axes: Matrix3
    first_corner: int
    corners: int
    first_face: int  # For a mesh, its first node.
    faces: int


class Corner(Row):
    position: Vector
    first_neighbour: int
    neighbours: int


class Face(Row):
    normal: Vector
    height: float
    first: int  # In `links`, where its corners are listed in turn.
    count: int


class Node(Row):
    """A box in a tree that is stored depth first. It holds `count` items, and is a leaf if that is 1."""

    low: Vector
    high: Vector
    first: int
    count: int


class Item(Row):
    low: Vector
    high: Vector
    number: int


class Spot(Row):
    """Room for a point in a calculation."""

    position: Vector
    other: Vector
    gap: float
    weight: float


class Geometry(Record):
    ports: Annotated[Table, Port]
    port_count: int
    parts: Annotated[Table, Part]  # The moving ones, the fixed ones, the planes, and room for a triangle.
    moving_parts: int
    bounded_parts: int
    part_count: int
    corners: Annotated[Table, Corner]
    faces: Annotated[Table, Face]
    links: Indices
    mesh_nodes: Annotated[Table, Node]
    surfaces: Surfaces  # Only if there is a mesh, or a part that is flush with another.
    curved: Curved  # Only if there is a profile or a height field.
    rules: Annotated[Table, Rule]
    rule_of: IntRows  # By the two parts' groups; -1 for none.
    exceptions: IntRows  # Sorted rows of a pair of owners' key and its own rule.
    owners: int
    stops: Annotated[Table, Stop]
    stop_count: int
    size: float  # That of the smallest moving body's largest part.
    slop: float  # An overlap that may be an error of the method.
    most_points: int  # For one pair of convex parts.

    bounds: Annotated[Table, Item]  # By part, with room to move before the pairs must be found again.
    items: Annotated[Table, Item]
    nodes: Annotated[Table, Node]
    pairs: IntRows
    pair_count: int  # -1 if they are not known.
    has_pairs: int  # Whether any two parts can collide, planes aside.

    outline: Annotated[Table, Spot]  # Four polygons, each with `outline_room`.
    outline_room: int
    found_corners: Indices
    corner_marks: Indices  # 1 for those, while they are sought.
    simplex: Annotated[Table, Spot]
    points: Annotated[Table, Point]  # Those found last.
    point_count: int
    room: int  # For points.
    overflow: int

    # The pair in hand.
    convex: int  # The address of the entry for general convex parts; 0 if none is needed.
    boxes: int
    meshes: int
    seams: int  # That which keeps one of the points that flush parts share.
    part_a: int
    part_b: int
    rule: int
    key: int
    margin: float
