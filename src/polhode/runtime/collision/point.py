"""What the detector hands to the solver: points of contact, between ports, under rules."""

from polhode.runtime.core.table import Row
from polhode.runtime.core.vector import Matrix3, Vector

RIGID, COMPLIANT, DRY = range(3)


class Port(Row):
    """What an impulse acts on: a body's centre of mass, or a declared coordinate as a slide along x.

    Port 0 is the world. A coordinate's `rotation` holds its place and its axis in the first two rows. The third
    begins with the square of the speed along its bound.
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
    limit: int  # For a friction row that follows a load, 1 more than its number among those. Otherwise 0.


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
    is_opposed: int  # By another row, with no play.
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
