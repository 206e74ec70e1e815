"""An item's numbers. Those that a script changes during a run are parameters, which the run holds in its state."""

from collections.abc import Callable
from functools import cache
from typing import Any

from polhode.elements.equations import Equations, World
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Array, Real
from polhode.symbolic.tree import Bundle


class Cubic(Bundle):
    """Through `levels`: the values at the ends of the step that began at `since`, and of the three before it.

    A constraint needs it, as its reaction follows from the curvature. A parabola's would lag by a step.
    """

    def __init__(self, levels: Array, since: Parameter, step: float) -> None:
        self.levels, self.since, self.step = levels, since, step

    def at(self, t: Real) -> "Real | Array":
        s, (new, old, older, oldest) = (t - self.since) / self.step, self.levels
        parabola = old + (new - older) * (0.5 * s) + (new - 2.0 * old + older) * (0.5 * s * s)
        return parabola + (new - oldest - 3.0 * (old - older)) * (s * (s * s - 1.0) / 6.0)


class Values(Bundle):
    """`changing` names those of the `numbers` that the script changes."""

    def __init__(self, numbers: dict[str, Any], changing: tuple[str, ...]) -> None:
        self.numbers, self.changing = numbers, changing

    def at(self, t: Real) -> dict[str, Any]:
        return {name: x.at(t) if isinstance(x, Cubic) else x for name, x in self.numbers.items()}

    def changed(self, t: Real) -> dict[str, Any]:
        """What the item's user function cannot take from the item."""
        return {name: x for name, x in self.at(t).items() if name in self.changing}


Fields = Callable[[World, Any], dict[str, Any]]


def steered(kind: Any, fields: Fields, source: Any, *ends: Any, **arguments: Any) -> Any:
    """A native element whose fields are replaced in its law by `fields(world, source)`, which it also outputs."""
    element = _steered(kind)(*ends, **arguments)
    vars(element)["_steering"] = fields, source
    return element


@cache
def _steered(kind: Any) -> Any:
    def _equations(self: Any, world: World) -> Equations:
        fields, source = self._steering
        vars(self).update(now := fields(world, source))
        equations = kind._equations(self, world)
        equations.outputs |= now
        return equations

    return type(kind.__name__, (kind,), {"_equations": _equations, "__doc__": kind.__doc__})
