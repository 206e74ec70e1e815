"""Gaps at joints: measuring them, describing them, and refusing to start with large ones."""

from collections.abc import Iterable

import numpy as np

from polhode.elements.element import Element
from polhode.elements.joints.joint import Joint
from polhode.elements.node import Unit
from polhode.errors import ModelError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.symbolic.scalar import Array
from polhode.system.layout import Layout

CLOSED_QUIETLY = 1e-6
# Under "alpha" a run's own velocities keep its constraints only as well as its step allows.
_CLOSED_QUIETLY_AFTER_A_RUN = 1e-2
_AT_REST = 1e-14  # In sizes a second. What assembly leaves of a speed is rounding, and has gaps as large.


def listed(elements: Iterable[Element], most: int = 8) -> str:
    labels = [repr(element) for element in {id(element): element for element in elements}.values()]
    return "; ".join(labels[:most]) + (f"; and {len(labels) - most} more" if len(labels) > most else "")


def described(layout: Layout, element: Element, gaps: Array, per: str = "") -> str:
    """The sizes of an element's gaps, with their units."""
    rows = layout.rows_of(element)
    sizes = {unit: float(np.linalg.norm(gaps[rows[layout.units[rows] == unit]])) for unit in Unit}
    names = {Unit.LENGTH: " m" + per, Unit.ANGLE: " rad" + per, Unit.OWN: ""}
    sine = sizes[Unit.ANGLE] > 0.01 and not per  # Between two axes, the gap is only the angle's sine.
    shown = [
        f"{size:.6g}{names[unit]}" + (" or more" if sine and unit == Unit.ANGLE else "")
        for unit, size in sizes.items()
        if size > 1e-12 * max(sizes.values())
    ]
    return " and ".join(shown) or "NaN"


def refuse_reversed(layout: Layout, reversed_axes: Array) -> None:
    if reversed_axes.any():
        raise ModelError(
            f"{layout.owner_of(int(reversed_axes.argmax()))!r}: the axes of its two markers point apart, a gap "
            "of up to half a turn. Turn one of the markers, or give the two bodies and at=."
        )


def refuse_gaps(problem: AbsoluteProblem, x: Array, *, after_a_run: bool = False) -> None:
    """A model that is wholly at rest may have drivers that are not: it starts with their velocities."""
    layout, unit = problem.layout, problem.scaling.unit
    if layout.rows == layout.state_rows:
        return
    positions, velocities, reversed_axes = problem.vector("gaps", x).reshape(-1, 3).T
    speed = np.abs(x[layout.v : layout.v + layout.moving_rows] / unit[: layout.moving_rows]).max(initial=0.0)
    allowed = _CLOSED_QUIETLY_AFTER_A_RUN if after_a_run else CLOSED_QUIETLY
    checks = [(positions, CLOSED_QUIETLY + 100 * problem.rounding(x), "is not closed: the gap is", "")]
    if speed > _AT_REST:
        checks.append((velocities, allowed * speed, "does not allow the velocities: the gap is", "/s"))
    for gaps, limit, fault, per in checks:
        sizes = np.nan_to_num(np.abs(gaps) / unit, nan=np.inf)
        if sizes.max() > limit:
            element = layout.owner_of(int(sizes.argmax()))
            others = [
                owner
                for row in np.flatnonzero(sizes > limit)
                if (owner := layout.owner_of(row)) is not element
            ]
            fresh_joint = isinstance(element, Joint) and not (per or after_a_run)
            raise ModelError(
                f"{element!r} {fault} {described(layout, element, gaps, per)}."
                + (f" There are gaps too at {listed(others)}." if others else "")
                + " Correct the bodies or the markers, or let polhode move the bodies: start=ph.assemble(model)."
                + (
                    " To join two bodies as they lie, give the joint the bodies and the point at= where they meet."
                    if fresh_joint
                    else ""
                )
            )
    refuse_reversed(layout, reversed_axes)
