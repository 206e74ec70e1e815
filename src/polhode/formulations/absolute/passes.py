"""The passes: what a kernel can be asked to compute for a term. Each is derived from the same law."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np

from polhode.compiler.derivatives import jacobian
from polhode.elements.equations import Moment
from polhode.elements.node import Kind
from polhode.formulations.absolute.fusion import Fusion
from polhode.symbolic.functions import below
from polhode.symbolic.scalar import Array, Real
from polhode.symbolic.tree import numbers_in
from polhode.system.law import Law


class Target(Enum):
    """Where a pass's results go, and the form in which it gives them."""

    ROWS = auto()  # {slot: an array of shape (rows of the node, `width`)}
    MATRIX = auto()  # {(slot, row, slot, column): value}
    TURNS = auto()  # {slot: values}
    HELD = auto()
    MODES = auto()  # An array of the term's own, `width` numbers for each switch.
    RECORDS = auto()
    ACCOUNTS = auto()
    TOTALS = auto()  # `width` numbers, summed over the model.
    TABLE = auto()  # {name: array}: each term gets a block of its own.


@dataclass(frozen=True)
class Pass:
    target: Target
    compute: Callable[[Fusion], Any]
    width: int = 1
    concerns: Callable[[Law], Any] = lambda law: True  # Saves the look-up of kernels that would be empty.


def _motion(f: Fusion) -> dict[int, Array]:
    states = {slot: f.nodes[slot].a - rates for slot, rates in f.placed(f.law.rows(Kind.STATE)).items()}
    return f.generalised(f.law.inertial_load - f.law.load) | states


def _differentiated(f: Fusion, kind: Kind, times: int) -> dict[int, Array]:
    rows = f.law.rows(kind)
    for _ in range(times):
        rows = {slot: f.law.rate(values) for slot, values in rows.items()}
    return f.placed(rows)


def _residual(f: Fusion) -> dict[int, Array]:
    return _motion(f) | _differentiated(f, Kind.GAP, 0) | _differentiated(f, Kind.SLIP, 0)


def _acceleration(f: Fusion) -> dict[int, Array]:
    return _motion(f) | _differentiated(f, Kind.GAP, 2) | _differentiated(f, Kind.SLIP, 1)


def _tangent(f: Fusion, by_a: Any, by_v: Any, by_q: Any) -> dict[Any, Any]:
    """The constraints' rows are scaled so that their gradients stand with the weight by_a."""
    gaps, slips = _differentiated(f, Kind.GAP, 0), _differentiated(f, Kind.SLIP, 0)
    return (
        f.slopes(_motion(f), by_a, by_v, by_q)
        | f.slopes(gaps, 0.0, 0.0, by_a)
        | f.slopes(slips, 0.0, by_a, by_v)
    )


def _velocity_gaps(f: Fusion) -> dict[int, Array]:
    return _differentiated(f, Kind.GAP, 1) | _differentiated(f, Kind.SLIP, 0)


def _gaps(f: Fusion) -> dict[int, Array]:
    positions, reversed_ = _differentiated(f, Kind.GAP, 0), below(f.placed(f.law.form["aligned"])[0], 0.0)
    return {
        slot: np.column_stack([positions.get(slot, 0.0 * rates), rates, np.full(len(rates), reversed_)])
        for slot, rates in _velocity_gaps(f).items()
    }


def _frame_jacobian(f: Fusion) -> dict[str, Array]:
    frame = f.placed(f.law.form["outputs"])
    twist = numbers_in((frame["velocity"], frame["angular_velocity"]))
    return {"jacobian": jacobian(twist, numbers_in([node.v for node in f.nodes]))}


def _frame_acceleration(f: Fusion) -> dict[str, Array]:
    frame = f.law.form["outputs"]
    return {"acceleration": f.placed(f.law.rate(numbers_in((frame["velocity"], frame["angular_velocity"]))))}


def _totals(f: Fusion) -> list[Real]:
    """The energy of motion and strain, which cannot be negative, and all other."""
    parts = f.law.energies
    return f.placed(
        [parts["translation"] + parts["rotation"] + parts["elastic"], parts["gravity"] + parts["other"]]
    )


def _has_rows(*kinds: Kind) -> Callable[[Law], bool]:
    return lambda law: any(law.nodes[slot].kind in kinds for slot in law.form["rows"])


def _new_held(moment: Moment) -> Pass:
    return Pass(Target.HELD, lambda f: f.placed(f.law.rows(Kind.HELD)), 1, lambda law: law.moment is moment)


_CONSTRAINS = _has_rows(Kind.GAP, Kind.SLIP)

PASSES = {
    "residual": Pass(Target.ROWS, _residual),
    "tangent": Pass(Target.MATRIX, lambda f: _tangent(f, *f.weights)),
    # The constraints differentiated until all is linear in a, and that system's matrix.
    "acceleration": Pass(Target.ROWS, _acceleration),
    "mass": Pass(
        Target.MATRIX,
        lambda f: _tangent(f, 1.0, 0.0, 0.0),
        1,
        lambda law: law.form["inertia"] or law.form["rows"],
    ),
    "gaps": Pass(Target.ROWS, _gaps, 3, _CONSTRAINS),
    # The two halves of a variational step.
    "momentum": Pass(
        Target.ROWS, lambda f: f.generalised(f.law.momentum), 1, lambda law: law.form["inertia"]
    ),
    "kick": Pass(Target.ROWS, Fusion.kick),
    # For linearisation.
    "acceleration_slopes": Pass(Target.MATRIX, lambda f: f.slopes(_acceleration(f), *f.weights)),
    "velocity_gap_slopes": Pass(
        Target.MATRIX, lambda f: f.slopes(_velocity_gaps(f), *f.weights), 1, _CONSTRAINS
    ),
    "power": Pass(Target.ACCOUNTS, lambda f: f.placed(f.law.ledger_rates), 2, lambda law: law.has_ledger),
    "turns": Pass(Target.TURNS, lambda f: f.placed(f.law.rows(Kind.TURNS)), 1, _has_rows(Kind.TURNS)),
    "updates": _new_held(Moment.SAMPLE),
    "reports": _new_held(Moment.OUTPUT),
    "stored": Pass(Target.ACCOUNTS, lambda f: f.placed([f.law.energy, 0.0]), 2, lambda law: law.holds_energy),
    "switches": Pass(Target.MODES, lambda f: f.placed(f.law.switches), 2, lambda law: law.switches),
    "records": Pass(
        Target.RECORDS, lambda f: f.placed(f.law.callback_results), 1, lambda law: law.callback_results
    ),
    "energies": Pass(
        Target.TABLE, lambda f: f.placed({k: np.array(x, dtype=object) for k, x in f.law.energies.items()})
    ),
    "total_energies": Pass(Target.TOTALS, _totals, 2),
    "outputs": Pass(Target.TABLE, lambda f: f.placed(f.law.outputs)),
    "jacobian": Pass(Target.TABLE, _frame_jacobian),
    "frame_acceleration": Pass(Target.TABLE, _frame_acceleration),
}
