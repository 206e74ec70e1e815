"""How a run takes its steps, and what tells the programs for them apart."""

from dataclasses import dataclass
from enum import IntFlag, auto


class Variant(IntFlag):
    """What tells programs for entries of one key apart."""

    CLASSICAL = auto()  # A step's method, unless it is that of order 8 or time stepping.
    IMPLICIT = auto()
    ALPHA = auto()
    LEAPS = auto()
    FRESH = auto()  # The method has no memory.
    CUT = auto()  # It ends on its interpolant.
    LAST = auto()  # Nothing reads what a leap would keep.
    EARLY = auto()  # No time step was replayed before. So an instant has the forces of the one after it.
    GLIDES = auto()  # The time has slopes.
    AIMS = auto()  # A fixed time step ends on a tick that may move.
    TELLS = auto()  # A step emits its end, and finds no more than that.
    CLOSES = auto()  # Gaps may have slopes.
    PROJECTS = auto()  # An interpolant is off the constraints by more than the tolerance, and is put back.
    CHECKS = auto()  # A sample lies on an instant that may move.


@dataclass(frozen=True)
class Manner:
    """How a run takes its steps."""

    is_adaptive: bool
    spectral_radius: float
    damped: bool  # Which slopes of the forces a leap has in its matrix.
    stiff: bool
    is_sighted: bool  # Whether its journal lists touches, and tells time steps from others.
