"""What a law is given, and what it states. Everything else is derived."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from polhode.elements.frame import Frame
from polhode.elements.node import Node, Unit
from polhode.symbolic.scalar import Array, Real
from polhode.symbolic.tree import Bundle


@dataclass
class World(Bundle):
    """`load` is 1, except while a static solve brings loads on in steps. `gravity` includes it."""

    t: Any
    load: Any
    gravity: Array


@dataclass
class Inertia(Bundle):
    """A lump of mass in motion, in world axes; `spin_momentum` is about its `center`."""

    mass: Any
    center: Array
    momentum: Array
    spin_momentum: Array
    translation_energy: Any
    rotation_energy: Any


@dataclass
class ReflectedInertia(Bundle):
    """A kinetic energy that is no body's own. It has no weight and no momentum.

    `drift` is a part of the Lagrangian that is linear in the velocities, and so holds no energy.
    """

    translation_energy: Real
    rotation_energy: Real
    drift: Real = 0.0


# A rate that is linear in the velocities, and the force along it: their product is a power.
Effort = tuple[Any, Any]


# Before the name of an output: what a unit of effort in each of the law's bounded and friction rows adds to it.
PER_EFFORT = "_per_effort_"


class Bounded(NamedTuple):
    """A row that keeps a function of the poses within bounds, by rigid stops. None is an open end.

    The bounds and the restitution are numbers, which may follow parameters but not the state.
    """

    value: Real
    lowest: "Real | None" = 0.0
    highest: "Real | None" = None
    restitution: Real = 0.0
    unit: Unit = Unit.LENGTH
    on: Frame | None = None  # If given, its effort is reported there, along or about the z axis.
    # Another row bounds the same motion from the other side, with no play. A linearisation then holds it unloaded too.
    is_opposed: bool = False
    # Of parts that run along the bound, as a whirling mass or a coasting gear does. It sets the solver's scales.
    squared_speed: Real = 0.0


class Friction(NamedTuple):
    """A row that holds a slip at zero with an effort of up to `limit`, a number, and opposes it with that."""

    slip: Real  # Linear in the velocities.
    limit: Real
    unit: Unit = Unit.LENGTH
    on: Frame | None = None
    by_load: "Real | None" = (
        None  # Added to the limit. It grows in proportion to multipliers, and has no branch.
    )


class Moment(Enum):
    """When a law is evaluated. Only a continuous one has its branches located."""

    CONTINUOUS = auto()
    SAMPLE = auto()  # At its instants.
    OUTPUT = auto()  # At the end of an advance.


@dataclass
class Equations:
    """One term's physics. Forces follow from the energies, and from efforts by virtual power."""

    inertia: Inertia | ReflectedInertia | None = None
    elastic: Any = 0.0
    potential: Any = 0.0  # Any that is neither elastic nor of uniform gravity.
    applied: Sequence[Effort] = ()  # Their power is booked as work.
    damping: Sequence[Effort] = ()  # Their power is booked as dissipated.
    # The forces of `elastic` and `potential`, where they cost less to state than to derive. Those two are
    # then not differentiated, and cannot read the time.
    conservative: Sequence[Effort] = ()
    # By the node's kind: constraints that must be zero, the rates of states, turns to remember, new held values.
    rows: Sequence[tuple[Node, Any]] = ()
    # Rows whose efforts the contact solver finds. It books their loss as dissipated.
    bounded: Sequence[Bounded] = ()
    friction: Sequence[Friction] = ()
    integrand: "Real | None" = None  # Booked as work and as dissipated alike, which gives its integral.
    moment: Moment = Moment.CONTINUOUS
    aligned: Any = 1.0  # Negative where the constraints hold only because an axis is reversed.
    acts_on: Frame | None = None  # Where the outputs `force` and `torque` are taken.
    outputs: dict[str, Any] = field(default_factory=dict)


class Term(NamedTuple):
    """A law and its arguments: `law(world, *arguments)` gives `Equations`.

    The law is traced once for all terms of one shape. It receives symbols in place of floats, frames
    in place of markers, and symbolic copies of nodes and elements.
    """

    law: Callable[..., Equations]
    arguments: tuple[Any, ...]
