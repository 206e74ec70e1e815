"""Where an analysis begins. The code for contact is imported only for a model that has some."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from polhode.analysis.statics import Balance, solve_static
from polhode.analysis.turning import Observer
from polhode.arguments import Arguments
from polhode.elements.element import Element
from polhode.errors import SolverError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.notes import has_contact
from polhode.simulation.meshes import has_mesh
from polhode.symbolic.scalar import Array
from polhode.system.system import System

if TYPE_CHECKING:
    from polhode.analysis.contact.finder import Finder
    from polhode.analysis.contact.held import Held


def refuse_sampled(given: Arguments, system: System) -> None:
    for element in system.elements:
        if element.kind == "sampled":
            given.refuse(
                f"{element!r} acts in discrete time, which only a run takes into account. For this analysis, "
                "put its law straight into the force that reads it."
            )


def _finder(problem: AbsoluteProblem, x: Array, after_a_run: bool) -> "Finder":
    from polhode.analysis.contact.finder import Finder
    from polhode.simulation.touching import refuse_overlap, skin_probe

    refuse_overlap(problem, x, after_a_run=after_a_run)
    if skins := skin_probe(problem):
        skins.refuse_touching(x)
    return Finder(problem)


def _balance_at(
    problem: AbsoluteProblem, x: Array, observer: Observer | None = None, *, after_a_run: bool = False
) -> Balance:
    if not has_contact(problem.system):
        return Balance(problem, x, observer)
    from polhode.analysis.contact.support import Supported

    return Supported(_finder(problem, x, after_a_run), x, observer)


def refuse_flexible_contact(problem: AbsoluteProblem, start: Array, end: Array) -> None:
    """On the way from one state to another."""
    if has_contact(problem.system):
        from polhode.simulation.touching import skin_probe

        if skins := skin_probe(problem):
            skins.refuse_passing(start, end)


def rest_from(
    problem: AbsoluteProblem,
    x: Array,
    observer: Observer | None = None,
    load_steps: int = 1,
    *,
    after_a_run: bool = False,
) -> Balance:
    """The equilibrium that it sinks into."""
    balance = _balance_at(problem, x, observer, after_a_run=after_a_run)
    try:
        rest = solve_static(balance, load_steps)
    except SolverError as error:
        if not (has_contact(problem.system) and has_mesh(problem.system)):
            raise
        raise SolverError(
            f"{error} If it is to rest on a flexible body, or that on it, only simulate finds how."
        ) from None
    refuse_flexible_contact(problem, x, rest.x)
    return rest


def held_at(
    given: Arguments,
    problem: AbsoluteProblem,
    observer: Observer,
    x: Array,
    free: Collection[Element],
    *,
    after_a_run: bool,
) -> "Held | None":
    """None if nothing touches."""
    if not has_contact(problem.system):
        return None
    from polhode.analysis.contact.held import Held
    from polhode.analysis.contact.instant import instant_of

    finder = _finder(problem, x, after_a_run)
    instant = instant_of(given, finder, x)
    if instant is None:
        return None
    held, points = Held(finder, observer, instant, free), instant.touches.points
    if (fit := held.loose_fit()) is not None:
        given.refuse(
            f"{fit!r} bears no load, and its two sides can part, so which of them holds depends on the motion. "
            "Give it the load that it carries in service."
        )
    for point in points[instant.touches.owner[held.sliding]]:
        if finder.blueprint.rules["limit"][point["rule"]]:
            given.refuse(
                f"{finder.blueprint.rule_owners[point['rule']]!r} slips with friction that follows its load, which "
                "is not linearised. Give it a constant friction=, or a state= in which it sticks."
            )
    return held
