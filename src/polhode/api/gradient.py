"""`gradient`."""

from collections.abc import Callable

from polhode.aliases import Number
from polhode.api.derivative import Listed, checked_parameters, places_among, refuse_unused
from polhode.api.model import Model, checked_model
from polhode.api.simulate import refuse_moving_end, system_for
from polhode.api.state import State, restart_of
from polhode.arguments import Arguments
from polhode.simulation.options import checked_options
from polhode.simulation.simulate import output_times, refuse_too_many_steps
from polhode.symbolic.parameter import Parameter, overriding, value_of
from polhode.symbolic.scalar import Array
from polhode.view.progress import reporting

Reading = Callable[[float, State], Number]


class Gradient:
    """A cost's `value`, and with `[p]` its derivative by a parameter or an array of them.

    `flat` has all the derivatives in one array, in the order of `wrt`.
    """

    def __init__(self, value: float, flat: Array, parameters: list[Parameter]) -> None:
        self.value, self.flat, self._parameters = value, flat, parameters

    def __getitem__(self, parameter: Parameter | Array | str) -> Array:
        return self.flat[places_among(self._parameters, parameter, "wrt=")]

    def __repr__(self) -> str:
        lines = [
            f"  by {own.name}: {slope:.9g}"
            for own, slope in zip(self._parameters[:8], self.flat, strict=False)
        ]
        more = [f"  and {len(self.flat) - 8:,} more"] * (len(self.flat) > 8)
        return "\n".join([f"Gradient of a cost of {self.value:.9g}", *lines, *more])


def gradient(
    model: Model,
    t_end: float,
    *,
    wrt: Listed,
    final: Reading | None = None,
    running: Reading | None = None,
    tolerance: float | None = None,
    step: float | None = None,
    method: str | None = None,
    start: State | None = None,
    stop_when: Callable[[float, State], object] | None = None,
    max_step: float | None = None,
    spectral_radius: float = 0.9,
    formulation: str | None = None,
    progress: bool | Callable[[float], None] | None = None,
) -> Gradient:
    """The cost `final(t, s)` at the run's end plus the integral of `running(t, s)`, with its derivatives.

    The functions read `s[x]` as `stop_when` does. `wrt` lists the parameters, whose number hardly adds to the time
    taken, as it goes back through the run once. A long run is repeated from checkpoints, and so keeps about 64 MB of
    steps. The other options are those of `simulate`. Where there is no derivative, a `DerivativeError` says why.
    """
    from polhode.simulation.derivatives import adjoint
    from polhode.simulation.derivatives.refusals import refuse

    given = Arguments("gradient")
    model, restart = checked_model(given, model), restart_of(given, "start", start)
    options = checked_options(given, tolerance, step, method, max_step, spectral_radius, formulation)
    if final is None and running is None:
        given.refuse(
            "there is no cost. Give final= or running=, as a function f(t, s) such as s[ball].position[0]."
        )
    t_start, end = 0.0 if start is None else start.t, given.number("t_end", t_end)
    output_times(given, 2, t_start, t_end := value_of(end), 1)
    refuse_too_many_steps(options, t_end - t_start)
    with reporting(progress, t_start, t_end) as report:
        system = system_for(given, model, restart, stop_when, final, running)
        parameters = checked_parameters(given, "wrt", wrt, system, restart)
        refuse_moving_end(given, end, parameters)
        with overriding(system.parameters):
            refuse(system, options, parameters, t_start)
            refuse_unused(given, wrt, system, restart)
            value, flat = adjoint.gradient(
                system, options, t_end, restart, parameters, stops=stop_when is not None, report=report
            )
    return Gradient(value, flat, parameters)
