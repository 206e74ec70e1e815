"""The scratch of lasting contact. All of it follows from the state's touches and one x."""

from typing import Annotated

from polhode.runtime.collision.places import Place
from polhode.runtime.collision.point import Point
from polhode.runtime.collision.recognition import Candidates
from polhode.runtime.constraints.scene import ContactRun
from polhode.runtime.constraints.touches import Grip, Touch
from polhode.runtime.core.record import FloatRows, Floats, Indices, IntRows, Record
from polhode.runtime.core.table import Row, Table
from polhode.runtime.core.vector import Vector

MOST_LINES = 192  # In an island that is awake. Its dense matrices then cost as much as time stepping would.
BLOCK = 16  # Columns of the answers that are worked on together, in four registers.
MARGINS = 6  # For each touch: that of its force or gap, two of its features, and one for each grip.
SURVEY, SOLVE, CLOSE, CLOSE_AND_SOLVE, CHOOSE_BASIS = range(5)  # Requests to `respond`.
CHOOSE, JUDGE, SHARE = range(3)  # And to `consult`. The last follows a judgement, for a sample.
NEW_MODE = -2  # In place of a switch in `at_event`.


class Bearing(Row):
    """A touch's forces on b."""

    force_n: float
    wanted_n: float  # Its share by least norm, which an idle one does not take.
    elastic: float
    loss: float  # Of the impulses that stop its drift.
    force: Vector
    couple: Vector
    bias: Vector  # The rates of its velocity and its spin, in axes that follow the normal, if x has no accelerations.
    spin_bias: Vector
    scale: float  # The largest response of its lines.
    is_shared: int  # Whether its island's forces are open, so that others would do as well.
    is_asked: int  # Whether the contact solver is to judge it.


class Traction(Row):
    """A grip's directions and its force."""

    along: Vector
    beside: Vector  # Zero if it has only one.
    motion: Vector
    direction: Vector  # Of the motion, continued smoothly through a reversal.
    coefficient: float
    force: Vector


class Line(Row):
    """One direction in which a touch is held; or the friction that goes with another line's force."""

    touch: int
    grip: int  # -1 for the normal.
    bit: int
    direction: Vector
    bias: float
    first: int  # Its slopes.
    count: int
    follows: int  # For a friction: the normal's line, within the island.
    bears: float  # Its stiffness where forces are open: 1 for a normal, less for a grip, and 0 if it is idle.


class Cluster(Row):
    """An island's lines: those of the basis, those that repeat them, and the frictions."""

    first: int
    rank: int
    count: int
    width: int


class Lasting(Record):
    respond: int  # Addresses of entries.
    consult: int
    walk: int
    watch: int
    scan: int
    own_plan: IntRows  # The pass "acceleration", without contact.
    bias_plan: IntRows
    # A tree has one kernel for those, the ports, their Jacobians and the mass's factors. All lie in `block`.
    block_plan: IntRows
    block: Floats

    x: Floats  # With no accelerations.
    free: Floats  # That pass there.
    net: Floats  # By row: all forces, with the contacts'.
    shift: Floats  # By row: what closes the gaps, and what stops the slips.
    kick: Floats
    biases: Floats  # By port: its six accelerations.

    places: Annotated[Table, Place]
    bearings: Annotated[Table, Bearing]
    tractions: Annotated[Table, Traction]
    lines: Annotated[Table, Line]
    line_count: int
    clusters: Annotated[Table, Cluster]
    cluster_count: int
    slopes: Floats
    slope_rows: Indices
    slope_count: int
    answers: Floats  # By row, in rows of `stride`: the accelerations for each line's load, and for `net`.
    width: int  # The column of that.
    stride: int
    column: Floats

    # Of the island in hand.
    responses: FloatRows  # Each line's acceleration for each of the answers.
    factor: FloatRows
    inverse: Floats
    mixes: FloatRows  # The lines that repeat the basis, in its terms.
    matrix: FloatRows
    right: Floats
    forces: Floats

    weakest: float  # The least pivot of any basis, in parts of its touch's response.
    mismatch: float  # The largest acceleration of a line that should have none.
    largest: float  # Force,
    loaded: float  # and the acceleration that any would give alone.

    points: Annotated[Table, Point]  # The touches, for the contact solver.
    former_touches: Annotated[Table, Touch]
    former_grips: Annotated[Table, Grip]
    candidates: Candidates
    margins: FloatRows  # At the looks of the search for a change of mode.
    glimpses: FloatRows  # The room of each guard at some of the step's stages.
    switches: FloatRows  # The laws' there,
    speeds: Floats  # and the highest speed of each port there.
    noted: Floats  # And at a sample.
    is_soft: Indices  # By margin: whether only the contact solver can tell what its sign means.


class LastingRun(ContactRun):
    lasting: Lasting
