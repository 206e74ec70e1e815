"""A damper whose force is measured: `damping=Table(rates, forces)`."""

from functools import partial

import numpy as np

from polhode.aliases import Number
from polhode.arguments import Arguments
from polhode.compiler.user_function import Returns, call_user
from polhode.symbolic.scalar import Array
from polhode.tables.table import Table

_CHECKS_A_SEGMENT = 8  # A cubic may change its sign between two samples.
_ROUNDING = 1e-12  # Of the largest force.


def checked_damper(given: Arguments, table: Table, size: int) -> Table:
    """It must oppose each rate, so that what it books as dissipated is a loss."""
    rates = table._axes[-1].times
    if table._row_shape not in ((), (size,)):
        columns = "one column" if size == 1 else f"one column, or {size}"
        given.refuse(f"damping is {table!r}. Give it {columns}.")
    if not rates[0] < 0 < rates[-1]:
        given.refuse(
            f"the rates of its damping table run from {rates[0]:g} to {rates[-1]:g}. Give both directions: "
            "negative rates with negative forces, and positive ones with positive forces."
        )

    def check(_: Array) -> None:
        points = [_finer(axis.times) for axis in table._axes]
        grid = np.meshgrid(*points[:-1], np.r_[0.0, points[-1]], indexing="ij")
        forces = table(*grid).reshape(*grid[-1].shape, -1)
        rate = np.broadcast_to(grid[-1][..., None], forces.shape)
        feeding = np.where(rate == 0, np.abs(forces), -forces * np.sign(rate))
        if feeding.max() > _ROUNDING * np.abs(forces).max():
            worst = feeding.argmax()
            given.refuse(
                f"its damping table gives {forces.flat[worst]:g} at the rate {rate.flat[worst]:g}, so it would feed "
                "energy in. Give forces with the sign of their rate, and zero at zero; a constant part is a preload."
            )

    given.require(check, table._present.expressions)
    return table


def _finer(points: Array) -> Array:
    return np.linspace(points[:-1], points[1:], _CHECKS_A_SEGMENT + 1).ravel()


def _forces(table: Table, deflections: Array, rates: Array) -> list[Number]:
    pairs = zip(deflections, rates, strict=True)
    forces = [table(u, rate) if len(table._axes) == 2 else table(rate) for u, rate in pairs]
    return [force[k] if table._row_shape else force for k, force in enumerate(forces)]


def damper_force(table: Table, deflection: Number | Array, rate: Number | Array) -> Number | Array:
    """Each component's is the table's at its own rate, or at its deflection and its rate."""
    arguments = tuple(np.array(x, dtype=object).ravel() for x in (deflection, rate))
    forces = call_user(
        partial(_forces, table), arguments, Returns(len(arguments[0]), "a force for each rate")
    )
    return forces.reshape(np.shape(np.asarray(rate)))[()]
