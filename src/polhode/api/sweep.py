"""`sweep`."""

import pickle
import threading
import time
import uuid
from collections.abc import Generator, Hashable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from polhode.api.columns import checked_choice
from polhode.api.dynamics import checked_lanes, checked_threads
from polhode.api.model import Model, checked_model
from polhode.api.reader import Reader, Snapshot
from polhode.api.simulate import system_for
from polhode.api.state import State, restart_of
from polhode.api.swept import Output, Sweep
from polhode.arguments import Arguments, shown
from polhode.compiler.kernel import vector_lanes
from polhode.errors import Interrupted, SolverError
from polhode.simulation.batches import cores
from polhode.simulation.options import checked_options
from polhode.simulation.simulate import output_times, physical_memory
from polhode.simulation.worlds import spread
from polhode.simulation.worlds.numbers import Worlds, taken_as_numbers
from polhode.simulation.worlds.piece import STATS, Course, Harvest, run_piece
from polhode.symbolic.parameter import Parameter, value_of
from polhode.symbolic.scalar import Array
from polhode.system.system import System
from polhode.trajectory.computed import Computed
from polhode.trajectory.ledger import LINES
from polhode.trajectory.restart import Restart
from polhode.view.progress import reporting

_ASSUMED_WORKERS = 16  # An executor does not tell how many it has.
_one_at_a_time = threading.Lock()


@dataclass
class _Job:
    """All that a worker needs. `outputs` are those to keep, or None for the states."""

    model: Model
    stop_when: Any
    parameters: list[Parameter]
    retraced: bool
    course: Course
    outputs: list[Output] | None
    lanes: int | None

    def run(self, base: System, values: Array, halt: threading.Event) -> tuple[Harvest, list[Array]]:
        worlds = Worlds(base, dict(zip(self.parameters, values, strict=True)), self.retraced)
        harvest = run_piece(worlds, self.course, self.lanes or vector_lanes(), halt)
        if self.outputs is None:
            return harvest, []
        snapshot, times = Snapshot.of(self.model.ground, base), len(self.course.times)
        kept = [output.of_tracks(snapshot, worlds, harvest.tracks, times) for output in self.outputs]
        return replace(harvest, tracks=[]), kept


@lru_cache(maxsize=2)
def _opened(parcel: bytes) -> tuple[_Job, System]:
    job = pickle.loads(parcel)[0]
    return job, system_for(Arguments("sweep"), job.model, job.stop_when)


def _run_remotely(parcel: bytes, values: Array) -> tuple[Harvest, list[Array]]:
    with _one_at_a_time:
        job, base = _opened(parcel)
    if not base.callbacks:
        return job.run(base, values, threading.Event())
    with _one_at_a_time:
        return job.run(base, values, threading.Event())


def sweep(
    model: Model,
    t_end: float,
    values: Mapping[Any, Any],
    *,
    outputs: Any = None,
    executor: Any = None,
    threads: int | None = None,
    lanes: int | None = None,
    tolerance: float | None = None,
    step: float | None = None,
    method: str | None = None,
    times: Any = None,
    start: State | None = None,
    stop_when: Any = None,
    max_step: float | None = None,
    spectral_radius: float = 0.9,
    formulation: str | None = None,
    progress: Any = None,
) -> Sweep:
    """Run the model once for each world. World k has the k-th of each array in `{parameter: values}`.

    outputs: what to keep at each time: pairs such as `(arm, "position")`, "energy", "momentum" and
        "angular_momentum". By default the states are kept, which give any output. Final states always are.
    executor: a `concurrent.futures.Executor`, such as Dask's `Client(...).get_executor()`.
    threads: without an executor, how many share the work; by default one for each core.
    lanes: how many worlds one instruction may handle; by default as many as the processor can.
    progress: True or False for a bar, or a function of the number of worlds done.

    The other options are `simulate`'s. A world that fails is listed in `.failures`, and the rest go on.
    The `KeyboardInterrupt` of Ctrl-C carries the worlds done so far as `.result`.
    """
    given, began = Arguments("sweep"), time.perf_counter()
    model, restart = checked_model(given, model), restart_of(given, "start", start)
    options = checked_options(given, tolerance, step, method, max_step, spectral_radius, formulation)
    given.at_most_one(executor=executor, threads=threads)
    if executor is not None and (hasattr(executor, "get_executor") or not hasattr(executor, "submit")):
        given.refuse(
            f"executor is {shown(executor)}. Give a concurrent.futures.Executor, or client.get_executor()."
        )
    threads, base = checked_threads(given, threads), system_for(given, model, stop_when)
    worlds = _checked_worlds(given, base, values)
    example = Reader(Snapshot.of(model.ground, base), Computed(base, base.as_built[None].copy()))
    choices, outputs = _checked_outputs(given, example, outputs)
    shapes = [
        output.of_tracks(example._snapshot, worlds.only([0]), [], 1).shape[2:] for output in outputs or ()
    ]
    t_start, t_end = 0.0 if start is None else start.t, value_of(given.number("t_end", t_end))
    sample_size = base.layout.a if outputs is None else sum(int(np.prod(shape)) for shape in shapes)
    times = output_times(
        given, [t_end] if outputs == [] and times is None else times, t_start, t_end, base.layout.a
    )
    _refuse_past_memory(given, len(worlds), len(times) * sample_size + base.layout.a)
    if restart is not None:
        restart.onto(base)
        # An integrator's memory fits one world at most, and a structure does not travel.
        restart = Restart(restart.x, restart.places, restart.memory and dict)
    course = Course(options.for_run(base, t_start, t_end), times, t_end, restart, stop_when is not None)
    job = _Job(
        model, stop_when, list(worlds.values), worlds.retraced, course, outputs, checked_lanes(given, lanes)
    )

    harvest = Harvest(np.zeros(len(worlds), STATS), {})
    kept = [np.full((len(worlds), len(times), *shape), np.nan) for shape in shapes]
    done, interrupted = np.zeros(len(worlds), bool), False
    try:
        with (
            reporting(progress, 0, len(worlds), "{:,} of {:,} worlds") as report,
            closing(_outcomes(job, worlds, executor, 1 if base.callbacks else threads)) as outcomes,
        ):
            report = report or (lambda _: None)
            report(0)
            for part, (found, arrays) in outcomes:
                harvest.take(found, part)
                for whole, array in zip(kept, arrays, strict=False):
                    whole[part] = array
                done[part] = True
                report(int(done.sum()))
    except KeyboardInterrupt:
        interrupted = True
        harvest.failures |= dict.fromkeys(np.flatnonzero(~done).tolist(), "The sweep was interrupted.")
    for track in (*harvest.tracks, *harvest.finals) if worlds.retraced else ():
        worlds.system(track.worlds.item())  # Traced now, before its functions can change.
    by_key: dict[Hashable, Array] = {output.key: x for output, x in zip(outputs or (), kept, strict=True)}
    wall_time = time.perf_counter() - began
    result = Sweep(
        model.ground, worlds, course, harvest, None if outputs is None else by_key, choices, wall_time
    )
    if interrupted:
        raise Interrupted(f"Interrupted after {done.sum():,} of {len(done):,} worlds.", result)
    return result


def _outcomes(
    job: _Job, worlds: Worlds, executor: Any, threads: int
) -> Generator[tuple[slice, Any], None, None]:
    base, values = worlds.base, np.array(list(worlds.values.values()))
    workers = threads if executor is None else max(_ASSUMED_WORKERS, cores())
    numbers = (len(job.course.times) + 2) * base.layout.a + sum(block.size for block in base.data)
    parts = spread.pieces(len(worlds), workers, 8 * numbers, together=job.course.tree(worlds) is not None)
    if executor is None:
        yield from spread.on_threads(lambda part, halt: job.run(base, values[:, part], halt), parts, threads)
        return
    parcel, lost = _parcel(job), 0
    for part, outcome in spread.on_executor(
        executor, lambda part: (_run_remotely, parcel, values[:, part]), parts
    ):
        if isinstance(outcome, Exception):
            if (lost := lost + 1) == len(parts):
                raise SolverError(
                    f"sweep: the executor gave back no world, but {outcome!r}. Check that its workers run, and "
                    "have the same Python and polhode, and the modules that the model's functions are in."
                ) from outcome
            count, reason = part.stop - part.start, f"The executor lost it: {outcome!r}."
            outcome = Harvest(np.zeros(count, STATS), dict.fromkeys(range(count), reason)), []
        yield part, outcome


def _parcel(job: _Job) -> bytes:
    from polhode.api.parcel import packed

    try:
        return packed((job, uuid.uuid4()))  # Or Dask would answer from an earlier sweep of the same bytes.
    except (TypeError, ValueError, pickle.PicklingError) as error:
        Arguments("sweep").refuse(
            f"the model cannot be sent to the executor: {error}. Let its functions refer to no open file, lock "
            "or Sweep, or leave executor out."
        )


def _checked_worlds(given: Arguments, base: System, values: Any) -> Worlds:
    if not isinstance(values, Mapping) or not values:
        given.refuse(f"values is {shown(values)}. Give a dictionary {{parameter: array}} with one at least.")
    taken = taken_as_numbers(base)
    known = [*base.parameters, *(taken - base.parameters.keys())]
    arrays: dict[Parameter, Array] = {}
    for key, numbers in values.items():
        named = [p for p in known if isinstance(key, str) and p.name == key]
        parameter = named[0] if len(named) == 1 else key
        # What a callback reads is not known.
        if not isinstance(parameter, Parameter) or not (any(parameter is p for p in known) or base.callbacks):
            fault = "names several parameters" if named else "is not a parameter"
            given.refuse(
                f"{shown(key)} {fault} of this model, which has: {', '.join(map(repr, known)) or 'none'}."
            )
        if parameter in arrays:
            given.refuse(f"{parameter!r} is given twice. Keep one.")
        try:
            array = np.array(numbers)
        except ValueError:
            array = np.array(None)
        if array.dtype.kind not in "iuf" or array.ndim != 1 or not array.size:
            found = f"have the shape {array.shape}" if array.ndim > 1 else f"are {shown(numbers)}"
            given.refuse(
                f"the values of {parameter.name!r} {found}. Give one number for each world; for a grid, "
                "ravel each array of np.meshgrid."
            )
        arrays[parameter] = array.astype(float)
    if len({len(array) for array in arrays.values()}) > 1:
        counts = ", ".join(f"{parameter.name!r} has {len(array)}" for parameter, array in arrays.items())
        given.refuse(f"the values are zipped, but {counts}. Give as many of each; np.meshgrid makes a grid.")
    return Worlds(base, arrays, bool(base.callbacks or taken & arrays.keys()))


def _checked_outputs(
    given: Arguments, example: Reader, choices: Any
) -> tuple[tuple[Any, ...], list[Output] | None]:
    if choices is None:
        return (), None
    one_pair = isinstance(choices, tuple) and len(choices) == 2 and isinstance(choices[1], str)
    if isinstance(choices, str) or (
        one_pair and choices[1] not in (*LINES, "energy", "momentum", "angular_momentum")
    ):
        choices = [choices]
    if not isinstance(choices, (list, tuple)):
        given.refuse(
            f"outputs is {shown(choices)}. Give a list of pairs such as (arm, 'position'), and 'energy'."
        )
    outputs = []
    for choice in choices:
        if isinstance(choice, str) and choice in (*LINES, "energy"):
            outputs.append(Output(None, "energy"))
        elif isinstance(choice, str) and choice in ("momentum", "angular_momentum"):
            outputs += [Output(None, "momentum"), Output(None, choice)]
        else:
            outputs.append(output := Output(*checked_choice(example, choice)))
            try:
                getattr(example[output.item], output.name)
            except AttributeError as error:
                given.refuse(f"outputs: {error}")
    return tuple(choices), list({output.key: output for output in outputs}.values())


def _refuse_past_memory(given: Arguments, worlds: int, numbers_a_world: int) -> None:
    if (size := 8 * worlds * numbers_a_world) > (memory := physical_memory()) / 2:
        given.refuse(
            f"{worlds:,} worlds would take {size / 1e9:.3g} GB, over half of this machine's {memory / 1e9:.3g} GB. "
            "Give times= a smaller count, or name what to keep in outputs=; outputs=[] keeps only the final states."
        )
