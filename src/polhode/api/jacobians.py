"""`live.jacobians`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from polhode.elements.control.sampled import clocked
from polhode.errors import DerivativeError
from polhode.simulation.live import places_among_held
from polhode.simulation.options import Options
from polhode.symbolic.parameter import Parameter, overriding
from polhode.symbolic.scalar import Array
from polhode.system.system import System

if TYPE_CHECKING:
    from polhode.simulation.derivatives.advance import Standing


@dataclass(frozen=True, eq=False)
class Jacobians:
    """Of one advance: small departures s of the states and u of the inputs change the next states by A s + B u, and
    the outputs that it returns by C s + D u. With many worlds, the world comes first.

    `state_names` names the entries of s, which are in SI units: the joints' coordinates, each free body's position and
    a small turn in its own axes, the rates of those, first-order states, and the values of each `Sampled`. A name such
    as "ball.x" is always that of the body's origin. Absolute coordinates follow the centre of mass, and where that lies
    elsewhere the name is "ball.center_of_mass.x". A loop has the states that `linearize` gives it.

    Contact takes no state away: each contact keeps the mode that it has in that advance. So a joint that sticks has no
    response to its effort. What a fixed step remembers of the one before is no state, so the product of two steps' A
    is only close to that of both together.
    """

    A: Array
    B: Array
    C: Array
    D: Array
    state_names: list[str]


class _Frame(NamedTuple):
    """`departures` has a column for each state and input. `pick` gives the states, as a matrix or by their rows."""

    departures: Array
    pick: Array
    states: list[str]
    directions: list[str]


class Linearizer:
    """For the live runs of one system."""

    def __init__(self, system: System, options: Options, inputs: Sequence[Parameter], t: float) -> None:
        from polhode.analysis.step_states import StepStates
        from polhode.simulation.derivatives.advance import Twin
        from polhode.simulation.derivatives.refusals import refuse

        for parameter in (own for own in inputs if own not in system.structure.held_parameters):
            raise DerivativeError(
                f"jacobians: the input {parameter!r} changes a body, a joint or a contact, and not only a force. "
                "Leave it out, or use simulate with sensitivities=."
            )
        with overriding(system.parameters):
            refuse(system, options, inputs, t)
        self.system, self._inputs, self._sampled, places = system, inputs, list[str](), list[int]()
        for element in (own for own in clocked(system.elements) if not own._is_random):
            if element._room:
                raise DerivativeError(
                    f"jacobians: {element!r} has a delay, and the values on their way are no states. Keep them in its "
                    "value instead, and shift them at each instant."
                )
            size, title = len(element._value.q), element.name or repr(element)
            places += range(
                first := system.layout.place_of(element._value) - system.layout.held, first + size
            )
            self._sampled += [title + f"[{k}]" * (size > 1) for k in range(size)]
        self._twin = Twin(
            system, options, inputs, np.r_[places, places_among_held(system, inputs)].astype(int)
        )
        self._states = StepStates(self._twin.problem)
        self._frame: _Frame | None = None

    def _frame_between(self, before: Array, after: Array) -> _Frame:
        from scipy.linalg import block_diag

        with overriding(self.system.parameters):
            basis, pick, names = self._states.between(before, after)
        states, held = [*names, *self._sampled], np.eye(len(self._sampled) + len(self._inputs))
        pick = block_diag(pick, held[: len(self._sampled)])
        return _Frame(
            block_diag(basis, held),
            pick.argmax(axis=1) if self._states.are_fixed and pick.size else pick,
            states,
            [f"the state {name}" for name in states] + [f"the input {own.name}" for own in self._inputs],
        )

    def at(self, standing: "Standing", dt: float, inputs: Array) -> Jacobians | None:
        """None if an input is not finite."""
        if (pages := self._twin.advance(standing, dt, inputs)) is None:
            return None
        if self._frame is None or not self._states.are_fixed:
            self._frame = self._frame_between(*self._twin.ends(pages))
        departures, pick, states, directions = self._frame
        if not directions:
            raise DerivativeError(
                "jacobians: nothing can move, and there are no inputs. Give inputs= to Simulation."
            )
        slopes, n = (
            self._twin.slopes(pages, dt, departures, directions, is_usual=self._states.are_fixed),
            len(states),
        )
        ahead = slopes[pick] if pick.ndim == 1 else pick @ slopes[: len(departures)]
        outputs = slopes[len(departures) :]
        return Jacobians(ahead[:, :n], ahead[:, n:], outputs[:, :n], outputs[:, n:], [*states])


def stacked(found: Sequence[Jacobians | None]) -> Jacobians:
    """A world that has none gets NaN."""
    known = [own for own in found if own is not None]
    if not known:
        raise DerivativeError("jacobians: every world has failed. Reset some first.")
    for own in (own for own in known if own.state_names != known[0].state_names):
        raise DerivativeError(
            f"jacobians: the states of one world are {', '.join(known[0].state_names)}, and those of another "
            f"{', '.join(own.state_names)}. Give each a Simulation of its own."
        )
    A, B, C, D = (
        np.array(
            [getattr(own, name) if own else np.full_like(getattr(known[0], name), np.nan) for own in found]
        )
        for name in "ABCD"
    )
    return Jacobians(A, B, C, D, known[0].state_names)
