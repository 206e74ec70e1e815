"""What the state keeps of the contacts that last under a smooth method. `runtime/lasting/` works with it."""

from polhode.runtime.core.table import Row
from polhode.runtime.core.vector import Vector

# The modes of a touch.
OPEN = 0  # It is leaving.
CLOSED = 1  # Its gap is held.
IDLE = 2  # Others hold its gap, and it bears nothing.
PRESSED = 3  # It is compliant, and its law gives its force.
DRAINING = 4  # It is compliant, and leaves too fast to push.
BRAKED = 5  # It is a friction row, whose limit is given.
ASLEEP = 6  # Its island is at rest under constant loads, and keeps its forces.
GONE = 7  # It has left.

SLIP, ROLL, SPIN = range(3)  # The grips of a touch,
GRIPS = 3
LOOSE, STUCK, MOVING = range(3)  # and their modes.

# Why time stepping takes over.
NO_MODES, NOT_FOLLOWED, TOO_LARGE, TOO_THICK, CURVING, TOO_STIFF = range(1, 7)


class Touch(Row):
    """They are listed by increasing key, as points are."""

    key: int
    rule: int
    a: int
    b: int
    mode: int
    grips: int  # How many of them may have friction: none, the first, or all.
    former: int  # The same touch before the modes were chosen, or -1.
    is_leaving: int  # Whether its force is too weak to stop its slow departure at once.
    is_followed: int  # Whether it has features.
    is_one_of_many: int  # Whether it is a compliant corner, beside which others may lie deeper.
    listed: int  # The touch that has this place when they are listed by island.
    island: int
    in_basis: int  # Whether its equation is one of those that are solved. The others repeat them.
    gap: float  # The one that is held.
    weight: float  # 0 unless it is compliant.
    response: float  # Along its normal, roughly.
    span: float
    # As the last step began.
    normal: Vector
    position: Vector
    force: Vector
    couple: Vector
    # By how much each of its guards may be passed: that of its force or its gap, and those of its features.
    slack: float
    within_slack: float
    nearest_slack: float
    leeway: (
        float  # The least `within_slack`: it must get so far before the detector sees it on other features.
    )


class Grip(Row):
    """Friction against slip, rolling or spin. The last two are measured at the radius of the scene's size."""

    mode: int
    in_basis: int  # A bit for each of its directions.
    binormal: Vector  # It moves along binormal × normal; a spin along the normal, with the sign of x.
    veers: int  # Whether it has left that line.
    speed: float  # As the last step began.
    slack: float


class Course(Row):
    """The state has one."""

    is_allowed: int  # Whether the method can take lasting contact,
    is_on: int  # and whether it is set up for it.
    count: int  # Of touches. They outlast their release, as a guess for the next choice.
    room: int
    wanted_room: int
    pull: float  # The scales of accelerations and of speeds.
    speed: float
    creep: float  # A slip that is noise.
    is_needed: int  # Whether any touch is more than a tree's holds could be.
    is_clear: int  # Whether nothing can have struck in the last step.
    is_stiff: int  # Whether a slip's direction turns too fast for a smooth method.
    steps: int  # Since it took over.
    stalls: int  # Steps in a row that time stepping would take better.
    cause: int  # Why it last gave up.
    may_refine: int  # Whether a crowd that is calm may leave its coarse steps,
    is_fine: int  # and whether it has.
    reserve: float  # The budget that it leaves to time stepping.
    calm: int  # Time steps in a row in which nothing struck.
    onset: int  # So many are to be short.
    patience: int  # So many must pass before it takes over again.
