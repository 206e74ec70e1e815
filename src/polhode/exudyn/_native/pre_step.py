"""What a script changes between steps, as held parameters; and a compiled pre-step function, as a sampled law."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from polhode.arguments import Arguments
from polhode.compiler.user_function import Returns
from polhode.elements.control.conditions import StopCondition
from polhode.elements.control.held import HeldParameter
from polhode.elements.control.sampled import Clocked
from polhode.elements.element import Element
from polhode.elements.equations import Equations, Moment, Term, World
from polhode.elements.node import Node
from polhode.exudyn._items import Items
from polhode.exudyn._native.calls import Call, Key, Plan
from polhode.exudyn._native.values import Cubic
from polhode.symbolic.functions import below, is_zero, where
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Array, Real

_CONSTRAINTS = (
    "ObjectConnectorDistance",
    "ObjectConnectorCoordinate",
    "ObjectConnectorCoordinateVector",
    "ObjectJointGeneric",
)


class Changes:
    """The `parameters` of all that a plan holds, and last the time at which the present step began.

    A key's part of them has its value for the end of that step. For a constraint, the three values before follow.
    """

    def __init__(self, plan: Plan, items: Items, start: float) -> None:
        self._start, self._step = start, plan.step
        self._parts: dict[Key, tuple[slice, tuple[int, ...]]] = {}
        self._smooth: list[Key] = []
        self.parameters: list[Parameter] = []
        for key, value in plan.held.items():
            item = None if key in plan.variables else items.lists[key[0]][key[1]]
            name = f"{item.name}.{key[2]}" if item else str(plan.variables[key].name)
            levels = [name]
            if item and item.kind in _CONSTRAINTS:
                self._smooth.append(key)
                levels += [f"{name} {k} step(s) ago" for k in (1, 2, 3)]
            first = len(self.parameters)
            for level in levels:
                for index, x in np.ndenumerate(value):
                    self.parameters.append(Parameter(f"{level}{list(index) or ''}", 0.0))
                    self.parameters[-1]._payload = float(x)  # A script's variable may be infinite.
            self._parts[key] = slice(first, len(self.parameters)), (len(levels), *value.shape)
        self.parameters += [Parameter("start of the step", start - plan.step)] * bool(plan.held)

    def __contains__(self, key: Key) -> bool:
        return key in self._parts

    def _levels(self, numbers: Array, key: Key) -> Array:
        part, shape = self._parts[key]
        return numbers[part].reshape(shape)

    def present(self, key: Key) -> Parameter | Array:
        return self._levels(np.array(self.parameters), key)[0]

    def for_a_law(self, key: Key) -> Parameter | Array | Cubic:
        levels = self._levels(np.array(self.parameters), key)
        return Cubic(levels, self.parameters[-1], self._step) if key in self._smooth else levels[0]

    def values_in(self, numbers: Array) -> dict[Key, Array]:
        """`numbers` are those of the parameters."""
        return {key: np.array(self._levels(numbers, key)[0]) for key in self._parts}

    def renew(self, numbers: Array, values: Mapping[Key, Any], t: Real) -> None:
        """For the step that begins at t. For want of a past, a cubic is first a line and then a parabola."""
        for key in self._smooth:
            is_first, is_early = (below(t, self._start + steps * self._step) for steps in (0.5, 1.5))
            levels = self._levels(numbers, key)
            old, older, oldest, _ = levels.copy()
            new = values.get(key, old)
            older = older + (old - new) * is_first
            levels[1:] = old, older, oldest + (new + 3.0 * (older - old) - oldest) * is_early
        for key, value in values.items():
            self._levels(numbers, key)[0] = value
        numbers[-1:] = t

    def sampled_by(self, call: Call, *, may_stop: bool) -> list[Element]:
        """The elements that renew the parameters at each step, by a pre-step function."""
        ending, ended = Parameter("last step", 0.0), Parameter("ended", 0.0)
        held = [HeldParameter(parameter) for parameter in (*self.parameters, ending, ended)]
        stop = [StopCondition(lambda t, _: ended > 0.5, (), ())] * may_stop
        return [*held, PreStep(self, call, [x.node for x in held]), *stop]


@dataclass
class PreStep(Clocked):
    """Its value lies in the `nodes` of the parameters, which follow each other in the state.

    Two flags end them: that the function has asked for this step to be the last, and that this step is over.
    """

    changes: Changes
    call: Call
    nodes: list[Node]

    name = "pre-step function"

    def _check(self, given: Arguments) -> None:
        self._items = ()
        self._make_nodes(np.zeros(0))
        self._value = self._latest = self.nodes[0]
        self._shape = (len(self.nodes),)

    def _terms(self) -> list[Term]:
        return [Term(_pre_step, (self.changes, self.call, self.nodes, self._clock, self.changes._step))]


def _pre_step(
    world: World, changes: Changes, call: Call, nodes: list[Node], clock: Node, step: float
) -> Equations:
    *old, ending, _ = (node.q[0] for node in nodes)
    new = np.array(old, dtype=object)
    values = changes.values_in(new)
    returns = Returns(1 + sum(x.size for x in values.values()), "True or False")
    returned = iter(call(world, {}, returns, smooth="A pre-step function", ahead=step))
    going = next(returned)
    values = {key: np.reshape([next(returned) for _ in x.flat], x.shape)[()] for key, x in values.items()}
    changes.renew(new, values, world.t)
    kept = [where(ending, *pair) for pair in zip([*old, ending], [*new, is_zero(going)], strict=True)]
    rows = [(node, [x]) for node, x in zip(nodes, [*kept, ending], strict=True)]
    return Equations(rows=[*rows, (clock, [step, 0.0, 0.0])], moment=Moment.SAMPLE)
