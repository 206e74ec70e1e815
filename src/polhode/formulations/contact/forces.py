"""What a time step must allow for in a law."""

from polhode.elements.node import Kind
from polhode.symbolic.graph import depends, walk
from polhode.symbolic.scalar import Real, Scalar
from polhode.symbolic.tree import numbers_in
from polhode.system.law import Law


def _efforts(law: Law) -> list[Real]:
    return numbers_in([law.form[name][:, 1] for name in ("applied", "damping", "conservative")])


def has_forces(law: Law) -> bool:
    return any(
        isinstance(x, Scalar) for x in (*_efforts(law), law.form["elastic"][0], law.form["potential"][0])
    )


def is_damped(law: Law) -> bool:
    """Whether its forces follow velocities or states, and so may be stiff."""
    speeds = numbers_in([*((f.velocity, f.angular_velocity) for f in law.frames), *(n.v for n in law.nodes)])
    has_states = any(law.nodes[slot].kind is Kind.STATE for slot in law.form["rows"])
    has_rates = any(x._operation == "rate" for x in walk(_efforts(law)))
    return has_states or has_rates or depends(_efforts(law), speeds)
