"""The scratch of an implicit time step with contact."""

from typing import Annotated

from polhode.runtime.collision.point import Point
from polhode.runtime.constraints.scene import ContactRun
from polhode.runtime.core.record import FloatRows, Floats, Indices, IntRows, Record
from polhode.runtime.core.table import Row, Table
from polhode.runtime.core.vector import Matrix3, Vector
from polhode.runtime.flexible.skins import Skins
from polhode.runtime.linalg.skyline import Skyline
from polhode.runtime.linalg.sparse import Matrix

# Rows of the state's `stages`: this step's change in position; the last one's, that in velocity, and its powers.
STEP, LAST_STEP, LAST_CHANGE, LAST_POWER, WORK, MEMORY, BOOKS = range(7)
IMPULSES, IMPACTS = (
    7,
    8,
)  # Of a conserving step: the contacts' impulses in it, and the jump in velocity at its end.
ROWS = 9
# In `MEMORY`: the farthest that anything has moved, the steps since anything was near, and whether a fold has hung
# on something thin.
TRAVEL, CALM, HOOKED = range(3)
# In `BOOKS`: the energy that steps may still lose, the most in play so far, the conserving steps until the backward
# formula is tried again, and whether the last step was a conserving one.
CREDIT, PEAK, WAIT, CONSERVED = range(4)
# A step leaves at least this share of a gap. The next coasts on by less, so a point that lands does not bounce.
CUSHION = 0.4
ON_A_ROW, ON_A_SHAPE = 1, 2  # Where something lands. Shapes land too thick to be followed closely.


class SparseCone(Row):
    """A point's force, or its couple: along the normal between two bounds, and across it within a disc.

    Its impulse is the nearest such to `center` less `firm` times the velocity `u`, which counts from the one wanted.
    """

    first: int  # Its columns.
    end: int
    point: int
    turns: int  # Whether it is a couple. It then follows its point's force.
    normal: Vector
    least: float
    most: float
    radius: float
    friction: float  # The radius for a unit of normal impulse,
    spinning: float  # and a couple's bounds.
    is_given: int  # Whether its normal impulse follows a law of its own, and its centre stays.
    follows: int  # Whether the disc follows the normal impulse at once, or keeps its `radius` for a round.
    firm_n: float
    firm_t: float
    lightness: float  # The velocity that an impulse gives it at most.
    scale: float  # From its velocity to a speed.
    center: Vector
    u: Vector
    du: Vector
    impulse: Vector
    foreseen: Vector  # What the last linear step made of the impulse.
    through: float  # In tolerances: the velocity that it lets through,
    before: float  # and the same in the last round.
    guess: Vector  # These three as the solver found them.
    first_u: Vector
    first_firm: Vector
    slope: Matrix3  # As factorised.
    early: Vector  # In a conserving step: the impulse and the velocity before its impacts.
    midway: Vector


class Implicit(Record):
    survey: int  # The addresses of entries.
    settle: int
    smooth_watch: int
    geometry: Skins
    skyline: Skyline

    plan: IntRows
    matrix: Matrix  # Only its entries are used.
    entry_rows: Indices  # Those that are not always zero.
    entry_columns: Indices
    entry_places: Indices
    moving: int
    states: int
    guarded: int  # Whether constraints may be redundant.
    held_masses: Floats  # By row: the typical mass if a constraint holds it, and otherwise 0.
    masses: Floats
    levers: Floats  # By moving row: from its rate to a speed.
    shares: Floats  # By moving row: its mass over its body's,
    bodies: Indices  # and the number of that body.
    axes: Indices  # By moving row: the world's axis along which it moves a point, or 3.
    sums: FloatRows  # By body.
    flexible_bodies: int  # They come first.
    as_built: Floats
    quickest: float  # A step that follows the mesh's highest mode.
    least_damping: float  # Among the flexible bodies, over the stiffness: a time.
    flexible_mass: float
    energy_plan: IntRows

    former: Annotated[Table, Point]  # The points before the last search.
    former_count: int
    cones: Annotated[Table, SparseCone]
    cone_count: int
    found_at: Floats  # The step at which the points were found.
    echoes: Floats  # What the last step's impulses at points that have gone would add.
    lack: Floats  # By row: the impulse that the contacts must give.
    first_lack: Floats
    change: Floats
    direction: Floats
    pushed: Floats
    shifts: Floats
    stress: Floats
    energies: Floats
    start: Floats  # Two states.
    trial: Floats

    conserves: int  # Whether the step is by the trapezoidal rule.
    leak: float  # The energy that it has lost.
    carry: float  # The share of the last step's changes that this one carries on,
    tau: float  # and the time for which its forces act.
    speed: float  # A typical one.
    deepest: float  # The overlap at the step's start.
    pierced: int  # The geometry's count then.
    tolerance: float  # A speed.
    landing: int  # The highest kind in this step, or 0.
    envelope: int  # When the rows were last put in order, or 0.
    factorizations: int
    worst: int  # The point that was the last to settle.


class FlexibleRun(ContactRun):
    implicit: Implicit
