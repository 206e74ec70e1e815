"""A native integrator on the steps that a script asks for, with shorter ones where Newton's method fails."""

import warnings
from collections import Counter
from dataclasses import replace

import numpy as np

from polhode.analysis.assemble import assemble
from polhode.errors import ModelError, ModelWarning, SolverError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.simulation.divergence import DivergedError
from polhode.simulation.gaps import refuse_gaps
from polhode.simulation.integrator import Facts, Integrator
from polhode.simulation.options import Options
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER, TIME
from polhode.system.system import System
from polhode.trajectory.restart import Restart

_MOST_HALVINGS = 14
_CAREFUL_STEPS = 4  # After a failure, so many of the script's steps are made in parts.


def closed(problem: AbsoluteProblem, x: Array, *, quietly: bool = False) -> Array:
    """Exudyn closes the gaps at joints by force, in its first step. Here they are closed before it."""
    system, x = problem.system, x.copy()
    problem.count_turns(x)
    try:
        refuse_gaps(problem, x)
    except ModelError as error:
        moved = Restart(assemble(system, x, (), {}, {}, posing=False), system.structure).onto(system)
        if not quietly and np.abs(moved - x)[HEADER : system.layout.v].max() > 1e-3:
            message = (
                f"{str(error).partition('. Correct')[0]}. The bodies are moved to close it before the run."
            )
            warnings.warn(message, ModelWarning, stacklevel=2)
        return moved
    return x


class Stepper:
    def __init__(self, system: System, options: Options, x: Array, least_step: float | None) -> None:
        """With no `least_step`, a step that fails ends the run."""
        self.system, self.options, self._least_step = system, options, least_step
        self.counts: Counter[str] = Counter()
        self.integrator = Integrator(AbsoluteProblem(system), options)
        self.integrator.start(closed(self.integrator.whole, x))
        self._origin, self._halvings, self._until, self.sampled = x[TIME], 0, np.inf, 0

    @property
    def x(self) -> Array:
        """The whole state after the last step, in place."""
        return self.integrator.reached()

    def _restart(self, halvings: int) -> None:
        x, step = self.x.copy(), (self.options.step or 0.0) / 2**halvings
        self.counts.update(self.integrator.counts())
        self.integrator = Integrator(AbsoluteProblem(self.system), replace(self.options, step=step))
        self.integrator.start(x)
        self._halvings = halvings

    def sample(self, times: Array, samples: Array) -> None:
        """`sampled` says how many are filled, also after a failure."""
        self.sampled, step = 0, self.options.step or 0.0
        while self.sampled < len(times):
            done, slack = self.sampled, 1e-6 * step
            end = int(np.searchsorted(times, self._until + slack)) if self._halvings else len(times)
            try:
                if end > done:
                    try:
                        self.integrator.sample(times[done:end], samples[done:end])
                    finally:
                        made = samples[done : done + self.integrator.sampled, TIME]
                        self.sampled += int(np.count_nonzero(made == times[done : done + len(made)]))
                if self._halvings and (self.sampled < len(times) or times[-1] > self._until - slack):
                    self.integrator.sample(np.array([self._until]), np.empty((1, samples.shape[1])))
                    self._restart(0)
            except SolverError as error:
                shorter = step / 2 ** (self._halvings + 1)
                failed_in_python = (
                    any(callback.error for callback in self.system.callbacks) or error.__cause__
                )
                if (
                    self._least_step is None
                    or shorter < self._least_step
                    or self._halvings == _MOST_HALVINGS
                    or failed_in_python
                    or isinstance(error, DivergedError)
                ):
                    raise
                self._until = self._origin + step * (
                    np.floor((self.x[TIME] - self._origin) / step + 1e-6) + _CAREFUL_STEPS
                )
                self._restart(self._halvings + 1)

    def facts(self) -> Facts:
        counts = {name: count + self.counts[name] for name, count in self.integrator.counts().items()}
        return self.integrator.facts() | counts
