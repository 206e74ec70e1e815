"""The contacts of a run, as its model, its state and its workspace."""

from typing import Annotated

from polhode.runtime.collision.geometry import Geometry
from polhode.runtime.collision.places import Feature
from polhode.runtime.collision.point import Point
from polhode.runtime.constraints.cones import Cones
from polhode.runtime.constraints.touches import Course, Grip, Touch
from polhode.runtime.core.record import FloatRows, Floats, Indices, IntRows, Record
from polhode.runtime.core.run import Run, RunState
from polhode.runtime.core.table import Row, Table
from polhode.runtime.core.vector import Matrix3, Vector
from polhode.runtime.linalg.sparse import Matrix

OVERFLOW, JAMMED, ENTANGLED, RUNAWAY, UNSETTLED = range(1, 6)  # Faults.
# Requests to the solver. Any other is the number of an island to solve.
GIVE_UP = -3  # Make a fault of the last solution's error.
ARRANGE, ALL = -2, -1
RINGING_STEP = 0.3  # In radians of a compliant contact's vibration: its energy is then right to 1 %.
TRAVEL = 0.5  # Of a shape's size. In a step that moves it farther, its points cannot be foreseen.
GROWTH = 1.1  # A leapfrog step brakes for a next one so much longer, and the next is no longer than that.
NEARLY = 1e3  # In tolerances that are close to rounding. An iteration that stalls below this has met it.
MOST_TOUCHING = 400  # The ports of one mechanism that may be in touch at once.


class Reading(Row):
    position: Vector
    rotation: Matrix3
    velocity: Vector
    angular_velocity: Vector


class Mechanism(Row):
    """Ports that move each other. Those in touch are listed in `members`, from `first`."""

    first: int
    count: int
    first_response: int
    freedoms: int  # If none of its constraints is redundant.


class Response(Row):
    """One port's change in velocity and spin for an impulse and a couple at another. A row for each cause."""

    v_by_force: Matrix3
    w_by_force: Matrix3
    v_by_torque: Matrix3
    w_by_torque: Matrix3


class ContactRow(Row):
    """A closed point in the solver. Its impulses act on b, and the normal one obeys

    impulse_n ≥ least    ⟂    normal velocity + bias + softness × impulse_n ≥ 0
    """

    a: int
    b: int
    normal: Vector
    lever_a: Vector
    lever_b: Vector
    bias: float
    least: float
    impulse_n: float
    idle: int  # Whether it has no impulse at all. A sweep then reads no further.
    gain: float  # 1 / (response + softness), or 0 if the normal impulse is given.
    softness: float
    along: Vector  # The change in velocity for a unit of normal impulse.
    response: float  # Its normal part.
    friction: float
    slip_gain: float
    slip_bias: Vector
    impulse_t: Vector
    turn_gain: float  # 0 unless it resists rolling or spinning.
    slip_response: float  # 1 / slip_gain, or 0.
    heading_n: float  # The change in its impulse from one sweep's end to the next.
    heading_t: Vector
    next_freed: int


class Detail(Row):
    """The rest of a row, which the sweeps seldom read."""

    point: int
    rolling: float
    spinning: float
    couple: Vector
    heading: Vector  # As its row's.
    spin_bias: Vector
    # Whether constraints fix all of its slip, and all of its turning. No impulse then changes them.
    slip_driven: int
    turn_driven: int
    # In minimal coordinates: its first cone, and the impulses that the ports' velocities do not show yet.
    cone: int
    pending: Vector
    pending_couple: Vector
    # What its caller keeps: impulses that have been applied, and the velocities before them.
    applied: Vector
    applied_couple: Vector
    elastic: float
    spring: float  # The fall of `elastic` for a unit of normal velocity.
    planned: float  # The bias without curvature.
    before: Vector
    spin_before: Vector


class Island(Row):
    first: int
    count: int
    root: int  # Its first port.
    coordinates: int  # How many Newton's method would have.
    is_dense: int  # Whether one mechanism has so many of them that a factorisation takes milliseconds.
    speed: float  # Its fastest port's,
    motion: float  # and the same with the spin of round shapes.
    touching: int  # How many of its points touch,
    gripping: int  # how many of those roll or stick, roughly,
    held: int  # and how many do not move at all.
    members: int  # Its ports,
    pairs: int  # and the pairs of them that have rows.
    is_steady: int  # Whether all its ports are.
    rests: int
    floor: float  # The error in its last solution that rounding alone gives.
    lightest: float  # The largest and the least response among its rows.
    heaviest: float
    freed: int  # The first of the rows that the last sweep has opened, or -1.
    progress: float  # The mean square of the last sweep's changes in velocity.


class Note(Row):
    """An impact or a force, for the result."""

    time: float  # For a force, the number of its sample.
    key: int
    rule: int  # -1 for an Event, whose number is `b`, and whose work is the first part of `force`.
    b: int
    position: Vector
    normal: Vector
    force: Vector
    moment: Vector
    axis: Vector
    energy: float  # Lost in an impact, or stored in a compliant contact.


class Limit(Row):
    """That of a friction row which follows a load. Its present value is the `stiffness` of the scene's own rule."""

    rule: int
    place: int  # Of what the load adds, among the `values`.
    unloaded: float
    least_response: float  # A typical one of its port, which stands in where a driver holds that.
    response: float
    miss: float  # What the reactions would add to the present value,
    miss_before: float  # and the same a round earlier.
    assumed: float  # The value with which the modes were chosen.


class Loads(Record):
    count: int
    limits: Annotated[Table, Limit]
    plan: IntRows
    x: Floats
    values: Floats
    to_forces: Floats  # By row: the force that a unit of its multiplier amounts to.
    noise: float  # The force that rounding in the last reactions amounts to.
    rounds: int
    relaxation: float


class ContactModel(Record):
    collide: int  # Addresses of entries.
    solver: int
    newton: int
    springs: int
    shares: int
    impact: int
    scan: int

    port_plan: IntRows
    jacobian_plan: IntRows
    effort_plan: IntRows  # The accelerations, and then the effort on each hold.
    column_rows: Indices  # For each column of the ports' Jacobians, its row of v.
    mechanism_count: int
    minimal: int  # Whether no constraints bind the coordinates, and they are few. They are then one island.
    brakes: Indices  # The stops that are brakes, and so make no points.
    guarded: int  # Whether guards find the impacts at bounded rows.

    crowded: int  # Too many bodies to follow every impact while they lean on each other.
    has_compliant: int
    has_bounces: int
    has_springs: int  # Any force but weight and contact.
    damped: int  # Whether a step's matrix has the forces' slopes by the velocities,
    stiff: int  # and by the positions.
    lookahead: float  # How far anything may move between two looks for impacts.

    stays: int  # Time stepping was asked for.
    given_step: float
    longest: float  # The user's limit on steps, or a mesh's.
    allowance: float  # The budget that the time of a coarse step earns.
    log_room: int  # Each log has room for all points beyond this.


class ContactState(RunState):
    stepping: int  # The kind of method,
    wanted: int  # and the one to hand over to.
    coarse: int  # Whether impacts go unlocated.
    budget: float  # For the work of locating them. When it runs out, a spell of coarse steps follows.
    spell: int
    free_steps: int
    just_left: int
    struck: int
    landing: int  # Whether a point has been braked, and is to stop in the next step.

    ringing: float  # The highest frequency of a compliant contact.
    coarse_h: float
    step_error: float  # A velocity.
    pull: float  # The most of `pulls`.
    pulls: Floats  # By port: the most acceleration that any of its points would have without contact.

    # Under a smooth method: one row, and for each point that lasts a touch, three grips and two features.
    course: Annotated[Table, Course]
    touches: Annotated[Table, Touch]
    grips: Annotated[Table, Grip]
    features: Annotated[Table, Feature]

    brakes: FloatRows
    age: float  # How long before x1 the points were found.
    is_asleep: int  # Whether all is. A step then finds no points, and the known ones stay.
    point_count: int
    points: Annotated[Table, Point]  # The warm start. They come last, so only those in use need be copied.


class Scene(Geometry):
    """The workspace, which begins with that of the collision detection."""

    model: ContactModel
    state: ContactState
    loads: Loads

    port_values: Floats
    readings: Annotated[Table, Reading]  # The same memory.
    jacobians: Floats
    efforts: Floats
    speed: float  # The most of any port as loaded, as are the next two.
    spin: float
    extent: float

    mechanisms: Annotated[Table, Mechanism]
    members: Indices
    responses: Annotated[Table, Response]
    matrix: Matrix  # The one by which mechanisms respond.
    work: Floats

    solving: Annotated[Table, Point]  # The points that the rows are made from.
    solving_count: int
    spare_points: Annotated[Table, Point]  # For a look that must leave the others as they are.
    rows: Annotated[Table, ContactRow]
    details: Annotated[Table, Detail]
    row_count: int
    driven_count: int  # How many of them have a driven slip or turning.
    islands: Annotated[Table, Island]
    island_count: int
    cones: Cones

    tolerance: float  # A velocity.
    # In long steps and their impacts, and otherwise 0: the tolerances of a small island and of one that is held.
    fine: float
    finest: float
    enough: float  # In coarse steps and their impacts, the most error that will do. Otherwise 0.
    nearly: float  # In tolerances: the most error that will do, if the solver gets no further.
    floor: float  # What rounding in the impulses adds to that.
    rounding: float  # What rounding in the positions does to a step's mean velocity.
    sweeps: int
    may_fail: int  # Whether the caller has another way, so that a large island is not worth all means.
    effort: float  # Spent on large islands since the caller cleared it, in rows swept.
    backwards: int  # The sweeps' direction.
    first_change: float  # The error that the last solution began with,
    residual: float  # and that it left,
    worst: int  # most of all in this island.

    # Of the step in hand.
    bend: float  # The most by which its turning changes the velocity that a row must have.
    passes: int  # How often it has taken the forces,
    solved_passes: int  # and how many of those it has acted on.
    doubtful: int  # Whether it has an island that did not converge. No such step is kept.
    sleepers: int  # How many of the known points sleep.
    recovers: int  # Whether it takes back an overlap.
    to_locate: int  # Whether it left out a point that may strike.
    impact_time: float  # Of the first impact that was located in it.
    landings: int  # The impacts that it has written after the log's end.
    veered: float  # The most, squared, by which a driven slip changed its direction.
    withdrawn: float  # The velocity that the second half took back of the first half's, or would have.
    slip_power: Floats  # By ledger entry: the change in the contacts' power.

    kept: IntRows  # One row: the state's words, and next the probe, during a step that is not kept.
    kept_probe: Floats

    deepest: float
    unconverged: int
    coarse_steps: int
    culprit: Annotated[Table, Point]  # The one to blame for a fault.
    fault: int
    impacts: Annotated[Table, Note]
    impact_count: int
    forces: Annotated[Table, Note]
    force_count: int


class ContactRun(Run):
    scene: Scene
