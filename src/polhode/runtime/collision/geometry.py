"""The shapes of a scene, and the points at which they touch."""

from typing import Annotated

from polhode.runtime.core.record import Indices, IntRows, Record
from polhode.runtime.core.table import Row, Table
from polhode.runtime.core.vector import Matrix3, Vector

# A part is a convex core with a radius around it. A segment, a cylinder and a plane's normal lie along z.
SPHERE, SEGMENT, BOX, CYLINDER, HULL, TRIANGLE, MESH, PLANE = range(8)
RIGID, COMPLIANT, DRY = range(3)
TOUCH = 1e-9  # The gap that counts as closed, relative to the scene's size.
SKIN = 1e-4  # Of its length: a rod's radius against another thing without thickness.
ROUNDING = 2.0**-52


class Port(Row):
    """What an impulse acts on: a body's centre of mass, or a declared coordinate as a slide along x.

    Port 0 is the world. A coordinate's `rotation` holds its place and its axis in the first two rows.
    """

    v: Vector
    w: Vector
    inverse_mass: Vector
    inverse_inertia: Matrix3
    mechanism: int  # -1 for a free body, whose response is the two fields above.
    swept_v: Vector  # At the end of the sweep before the last.
    swept_w: Vector
    next_port: int  # Of its island, or 0.
    rank: int  # Among those ports of its mechanism that are in touch; -1 if it is not.
    force: Vector  # Impulses on their way to the coordinates.
    torque: Vector
    position: Vector
    rotation: Matrix3
    speed: float  # The most at any point of its cores.
    swerve: float  # The same for its acceleration.
    last_v: Vector
    last_w: Vector
    margin: float  # How far it may move before it is looked at again.
    reach: float
    rest: int  # In a leapfrog step, the first port of its island if that sleeps. Otherwise 0.
    root: int
    island: int
    first_coordinate: int  # Its island's, for Newton's method; and where its Jacobian by them begins.
    first_answer: int
    answer_stride: int
    answers: int
    local_inverse_inertia: Matrix3
    least_response: float  # Any less, and it is held fast.
    first_column: int
    columns: int
    freedoms: int
    steady: int  # Whether it is a free body on which nothing acts but its weight and contact.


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


class Rule(Row):
    kind: int
    restitution: float
    friction: float
    stiffness: float  # For a friction row, the force itself.
    damping: float
    exponent: float
    rolling: float
    spinning: float
    sequential: int
    account: int


class Stop(Row):
    """A bounded row's bound, as a plane for its port. Dry friction is a plane along the travel."""

    port: int
    rule: int
    normal: Vector
    height: float
    scale: float  # From the row's own unit to a length.
    slack: int  # Where in x its guard's slack lies; 0 if it has no guard.
    hold: int  # -1 unless a smooth method can hold it.
    is_brake: int
    is_off: int  # Whether its element is released.


class Point(Row):
    """The normal points from a to b, and forces act on b."""

    key: int  # Of its pair. Points are listed by increasing key.
    a: int
    b: int
    rule: int
    gap: float
    normal: Vector
    lever_a: Vector
    lever_b: Vector
    position: Vector
    weight: float  # Its share of a compliant pair's stiffness.
    span: float  # The size of the smaller part, or of the scene if that is more.
    axis: Vector  # At a stop.
    closed: int  # Whether it takes part in the solution.
    match: int  # The same point one step earlier, or -1.
    heir: int
    distance: float  # To its heir.
    velocity: Vector  # Of b past a.
    spin: Vector
    start_velocity: Vector  # Before the last step's impulses.
    # The last step's means.
    force_n: float
    force: Vector
    moment: Vector
    travel: Vector  # Of its position.
    trend: Vector  # The force's change over it.
    change: Vector  # The same, judged by the step before alone.
    loss: float
    # The impulses so far: in the first half of a step, or in a landing that takes two steps.
    early_n: float
    early_t: Vector
    early_couple: Vector
    row: int
    rest: int  # The first port of its island if that sleeps, and otherwise 0.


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
    convex: int  # The address of the entry for general convex parts and meshes; 0 if none is needed.
    boxes: int
    part_a: int
    part_b: int
    rule: int
    key: int
    margin: float
