"""`sweep`."""

import pickle
import queue
import threading
import time
import uuid
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from polhode.aliases import Number
from polhode.api.columns import checked_choice
from polhode.api.dynamics import checked_lanes, checked_threads
from polhode.api.model import Model, checked_model
from polhode.api.reader import Reader, Snapshot
from polhode.api.simulate import system_for
from polhode.api.swept import Choice, Output, Sweep, checked_pair, for_a_sweep, is_pair
from polhode.api.world_values import Start, Values, carried_values, checked_starts, checked_values
from polhode.arguments import Arguments, shown
from polhode.compiler.kernel import vector_lanes
from polhode.errors import Interrupted, SolverError
from polhode.formulations.contact.notes import has_contact
from polhode.simulation.collapse import MOST_STEPS
from polhode.simulation.memory import physical_memory
from polhode.simulation.options import checked_options
from polhode.simulation.simulate import output_times
from polhode.simulation.threads import cores, on_threads
from polhode.simulation.worlds import spread
from polhode.simulation.worlds.numbers import Worlds
from polhode.simulation.worlds.piece import Outcomes, RunSettings, Starts, run_piece
from polhode.simulation.worlds.sharing import are_likely_to_share
from polhode.simulation.worlds.stats import STATS
from polhode.symbolic.parameter import Parameter, value_of
from polhode.symbolic.scalar import Array
from polhode.system.fixed_uses import taken_as_numbers
from polhode.system.header import TIME
from polhode.system.system import System
from polhode.trajectory.computed import Computed
from polhode.trajectory.ledger import LINES
from polhode.trajectory.restart import Restart
from polhode.view.progress import reporting

_ASSUMED_WORKERS = 16  # An executor does not tell how many it has.
_one_at_a_time = threading.Lock()

Condition: TypeAlias = Callable[..., object]
_Found: TypeAlias = tuple[Outcomes, list[Array]]  # With each of the outputs that are kept.


@dataclass
class _Job:
    """All that a worker needs. `outputs` are those to keep, or None for the states."""

    model: Model
    stop_when: Condition | None
    parameters: list[Parameter]
    retraced: bool
    settings: RunSettings
    outputs: list[Output] | None
    lanes: int | None

    def run(self, base: System, starts: Starts, values: Array, halt: threading.Event) -> _Found:
        count = len(starts) if isinstance(starts, list) else 0
        worlds = Worlds(base, dict(zip(self.parameters, values, strict=True)), self.retraced, count)
        outcomes = run_piece(worlds, starts, self.settings, self.lanes or vector_lanes(), halt)
        if self.outputs is None:
            return outcomes, []
        snapshot, times = Snapshot.of(self.model.ground, base), len(self.settings.times)
        kept = [output.of_tracks(snapshot, worlds, outcomes.tracks, times) for output in self.outputs]
        return replace(outcomes, tracks=[]), kept


@lru_cache(maxsize=2)
def _opened(parcel: bytes) -> tuple[_Job, System]:
    job = pickle.loads(parcel)[0]
    return job, system_for(Arguments("sweep"), job.model, None, job.stop_when)


def _run_remotely(parcel: bytes, starts: Starts, values: Array) -> _Found:
    with _one_at_a_time:
        job, base = _opened(parcel)
    if not base.callbacks:
        return job.run(base, starts, values, threading.Event())
    with _one_at_a_time:
        return job.run(base, starts, values, threading.Event())


def sweep(
    model: Model,
    t_end: Number,
    values: Values | None = None,
    *,
    outputs: Choice | Sequence[Choice] | None = None,
    executor: Executor | None = None,
    threads: int | None = None,
    lanes: int | None = None,
    tolerance: float | None = None,
    step: float | None = None,
    method: str | None = None,
    times: int | Sequence[float] | Array | None = None,
    start: Start = None,
    stop_when: Condition | None = None,
    max_step: float | None = None,
    spectral_radius: float = 0.9,
    formulation: str | None = None,
    progress: bool | Callable[[float], None] | None = None,
) -> Sweep:
    """Run the model once for each world. World k has the k-th of each array in `{parameter: values}`.

    A key is a parameter or its name. The values of an array of parameters have its shape, after the world.

    outputs: what to keep at each time: pairs such as `(arm, "position")` and `((floor, box), "force")`, "energy",
        "momentum" and "angular_momentum". By default the states are kept, which give any output. Final
        states always are. A sweep that would take over half of the machine's memory is refused.
    start: a State for all worlds, or a list with one for each, all at one time. A state brings the parameters
        that its run had changed, unless they are swept. With a list, `values` may be left out. "assemble" and
        "static" start each world where `assemble` and `solve_static` would put it. That takes some milliseconds
        a world, and a world for which they find nothing fails.
    executor: a `concurrent.futures.Executor`, such as Dask's `Client(...).get_executor()`.
    threads: without an executor, how many share the work; by default one for each core.
    lanes: how many worlds one instruction may handle; by default as many as the processor can.
    progress: True or False for a bar, or a function of the number of worlds done.

    The other options are `simulate`'s. A world that fails is listed in `.failures`, and the rest go on.
    The `KeyboardInterrupt` of Ctrl-C carries the worlds done so far as `.result`.

    Each world has the steps and the events of its single run. All have the same `Noise`, unless its `seed` is
    swept. A variable that one of your functions changes is not reset between worlds. Without contact, a sweep
    takes the "tree" formulation also for free bodies and for many forces, where `simulate` does not by default.
    The two then agree to the tolerance.

    **How worlds run.** Each core takes worlds through one compiled loop, in which they share one set-up.

    - A tree, or free rigid bodies, without contact or dry friction, under "rk" or "rk4", runs with 2, 4 or 8
      worlds in each instruction. `step` alone selects "alpha" or "moreau", so for a fixed step add
      `method="rk4"`.
    - With a spline or a table in a law, such a model runs in the loop one world at a time. So do contact, limits
      and dry friction with `step`. With adaptive steps they do so until the method changes, as closed loops do
      under "rk" or "rk4".

    A world that cannot share the set-up has its own, which takes some milliseconds in Python. That is so:

    - under "radau", "alpha", "symplectic" and adaptive "moreau", with flexible bodies, and for a tree with closed
      loops;
    - with contact or dry friction, or with limits and `step`, if swept values act on a colliding shape, its
      centre of mass, an obstacle, or a joint that has limits or friction;
    - in absolute coordinates, as for free bodies with contact, if swept values act on masses, sizes, joints or
      first orientations;
    - with an `Event` that switches a contact, a limit or a friction;
    - with a `RangeFinder` that the run reads, if swept values act on it or on a shape;
    - from the time at which an `Event` acts, a contact lasts under adaptive steps, the model proves stiff, or a
      world on lanes reaches its first limit.

    A heavily damped controller can look stiff without being so. If `stats.lanes` has many ones and `stats.steps`
    is small, give `method="rk"`, which keeps those worlds in the loop. A function that reads a swept
    `parameter.value` is traced again for each world. So is one that is not compiled, and the sweep then runs on
    one thread.

    **With an executor**, the model travels by cloudpickle. Workers need the same versions of Python and polhode,
    any module of yours that the functions come from, and for contact the mesh files at the same paths. Each
    compiles for its own processor, in its own cache. Processors of different kinds agree to rounding, which a
    chaotic motion magnifies. The worlds go out in some 256 pieces, each of which uses one thread. With `outputs`,
    only those and the final states come back. A piece that raises or is lost, as when a worker dies, is sent up
    to three times, and after that its worlds are marked as failed.
    """
    given, began = Arguments("sweep"), time.perf_counter()
    model = checked_model(given, model)
    options = checked_options(given, tolerance, step, method, max_step, spectral_radius, formulation)
    given.at_most_one(executor=executor, threads=threads)
    if executor is not None and (hasattr(executor, "get_executor") or not hasattr(executor, "submit")):
        given.refuse(
            f"executor is {shown(executor)}. Give a concurrent.futures.Executor, or client.get_executor()."
        )
    threads, base = checked_threads(given, threads), system_for(given, model, None, stop_when)
    restarts = checked_starts(given, start, base)
    worlds = _checked_worlds(given, base, values, restarts)
    example = Reader(Snapshot.of(model.ground, base), Computed(base, base.as_built[None].copy()))
    choices, chosen = _checked_outputs(given, example, outputs)
    shapes = [
        output.of_tracks(example._snapshot, worlds.only([0]), [], 1).shape[2:] for output in chosen or ()
    ]
    starts, t_start = _portable_starts(given, restarts, worlds)
    t_end = value_of(given.number("t_end", t_end))
    sample_size = base.layout.a if chosen is None else sum(int(np.prod(shape)) for shape in shapes)
    times = output_times(
        given, [t_end] if chosen == [] and times is None else times, t_start, t_end, base.layout.a
    )
    _refuse_past_memory(given, len(worlds), len(times) * sample_size + base.layout.a)
    settings = RunSettings(options.for_run(base, t_start, t_end), times, t_end, stop_when is not None)
    if options.step and (t_end - t_start) / options.step > MOST_STEPS:
        given.refuse(f"step is {options.step:g}, which makes over {MOST_STEPS:.0e} steps. Give a longer one.")
    job = _Job(
        model, stop_when, list(worlds.values), worlds.retraced, settings, chosen, checked_lanes(given, lanes)
    )

    outcomes = Outcomes(np.zeros(len(worlds), STATS), {})
    kept = [np.full((len(worlds), len(times), *shape), np.nan) for shape in shapes]
    done, interrupted = np.zeros(len(worlds), bool), False
    try:
        with reporting(progress, 0, len(worlds), "{:,} of {:,} worlds") as report:

            def collect(part: slice, found: _Found) -> None:
                outcomes.take(found[0], part)
                for whole, array in zip(kept, found[1], strict=False):
                    whole[part] = array
                done[part] = True
                if report:
                    report(int(done.sum()))

            if report:
                report(0)
            if executor is None:
                _run_on_threads(job, worlds, starts, 1 if base.callbacks else threads, collect)
            else:
                _run_on_executor(job, worlds, starts, executor, collect)
    except KeyboardInterrupt:
        interrupted = True
        outcomes.failures |= dict.fromkeys(np.flatnonzero(~done).tolist(), "The sweep was interrupted.")
    outcomes.failures = {world: for_a_sweep(reason) for world, reason in outcomes.failures.items()}
    for track in (*outcomes.tracks, *outcomes.finals) if worlds.retraced else ():
        worlds.system(track.worlds.item())  # Traced now, before its functions can change.
    by_key: dict[Hashable, Array] = {output.key: x for output, x in zip(chosen or (), kept, strict=True)}
    wall_time = time.perf_counter() - began
    result = Sweep(
        model.ground,
        worlds,
        starts,
        settings,
        outcomes,
        None if chosen is None else by_key,
        choices,
        wall_time,
    )
    if interrupted:
        raise Interrupted(f"Interrupted after {done.sum():,} of {len(done):,} worlds.", result)
    return result


def _pieces(job: _Job, worlds: Worlds, workers: int) -> list[slice]:
    base = worlds.base
    numbers = (len(job.settings.times) + 2) * base.layout.a + sum(block.size for block in base.data)
    together = are_likely_to_share(worlds, job.settings.options)
    return spread.pieces(len(worlds), workers, 8 * numbers, together=together, has_contact=has_contact(base))


def _of_piece(worlds: Worlds, starts: Starts, part: slice) -> tuple[Starts, Array]:
    values = np.array([values[part] for values in worlds.values.values()])
    return starts[part] if isinstance(starts, list) else starts, values


def _run_on_threads(
    job: _Job, worlds: Worlds, starts: Starts, threads: int, collect: Callable[[slice, _Found], None]
) -> None:
    """The first piece to need a kernel compiles it, and the others wait for that. Only this thread collects."""
    parts, halt, caller = _pieces(job, worlds, threads), threading.Event(), threading.current_thread()
    waiting, finished = iter(parts), queue.SimpleQueue[tuple[slice, _Found]]()

    def collect_finished() -> None:
        while not finished.empty():
            collect(*finished.get())

    def work() -> None:
        for part in waiting:
            finished.put((part, job.run(worlds.base, *_of_piece(worlds, starts, part), halt)))
            if threading.current_thread() is caller:
                collect_finished()

    on_threads(work, min(threads, len(parts)), halt)
    collect_finished()


def _run_on_executor(
    job: _Job, worlds: Worlds, starts: Starts, executor: Executor, collect: Callable[[slice, _Found], None]
) -> None:
    parts, parcel, lost = _pieces(job, worlds, max(_ASSUMED_WORKERS, cores())), _parcel(job), 0
    sent = spread.on_executor(
        executor, _run_remotely, lambda part: (parcel, *_of_piece(worlds, starts, part)), parts
    )
    with closing(sent):
        for part, found in sent:
            if not isinstance(found, Exception):
                collect(part, found)
                continue
            if (lost := lost + 1) == len(parts):
                raise SolverError(
                    f"sweep: the executor gave back no world, but {found!r}. Check that its workers run, and "
                    "have the same Python and polhode, and the modules that the model's functions are in."
                ) from found
            count, reason = part.stop - part.start, f"The executor lost it: {found!r}."
            collect(part, (Outcomes(np.zeros(count, STATS), dict.fromkeys(range(count), reason)), []))


def _portable_starts(given: Arguments, starts: Starts, worlds: Worlds) -> tuple[Starts, float]:
    """And their time."""

    def portable(restart: Restart) -> Restart:
        """An integrator's memory fits one world at most, and a structure does not travel."""
        return Restart(restart.x, restart.places, restart.memory and dict)

    if isinstance(starts, Restart):
        return portable(starts), starts.x.item(TIME)
    if not isinstance(starts, list):
        return starts, 0.0
    times = [restart.x.item(TIME) for restart in starts]
    for k, t in enumerate(times):
        if t != times[0]:
            given.refuse(
                f"start[{k}] is at t = {t:.17g} s and start[0] at {times[0]:.17g} s, but the worlds share "
                "their output times. Give states of one time."
            )
    return list(map(portable, starts)), times[0]


def _parcel(job: _Job) -> bytes:
    from polhode.api.parcel import packed

    try:
        return packed((job, uuid.uuid4()))  # Or Dask would answer from an earlier sweep of the same bytes.
    except (TypeError, ValueError, pickle.PicklingError) as error:
        Arguments("sweep").refuse(
            f"the model cannot be sent to the executor: {error}. Let its functions refer to no open file, lock "
            "or Sweep, or leave executor out."
        )


def _checked_worlds(given: Arguments, base: System, values: object, starts: Starts) -> Worlds:
    """With the values that their starts bring, unless those are swept."""
    if not (isinstance(values, Mapping) and values) and not (isinstance(starts, list) and starts):
        given.refuse(
            f"values is {shown(values)}. Give a dictionary {{parameter: array}} with one at least, or a list of "
            "states as start."
        )
    taken = taken_as_numbers(base)
    arrays = checked_values(given, base, taken, {} if values is None else values)
    if len(lengths := {len(array) for array in arrays.values()}) > 1:
        counts = ", ".join(f"{parameter.name!r} has {len(array)}" for parameter, array in arrays.items())
        given.refuse(f"the values are zipped, but {counts}. Give as many of each; np.meshgrid makes a grid.")
    if isinstance(starts, list):
        if lengths - {count := len(starts)}:
            given.refuse(
                f"start has {count} state(s), and there are {lengths.pop()} worlds. Give one for each."
            )
        brought = carried_values(starts, base, {})
    else:
        count = lengths.pop()
        own = starts.carried(base) if isinstance(starts, Restart) else {}
        brought = {parameter: np.full(count, value) for parameter, value in own.items()}
    arrays |= {parameter: array for parameter, array in brought.items() if parameter not in arrays}
    return Worlds(base, arrays, bool(base.callbacks or taken & arrays.keys()), count)


def _checked_outputs(
    given: Arguments, example: Reader, choices: object
) -> tuple[tuple[Choice, ...], list[Output] | None]:
    if choices is None:
        return (), None
    name = choices[1] if isinstance(choices, tuple) and len(choices) == 2 else None
    if isinstance(choices, str) or (
        isinstance(name, str) and name not in (*LINES, "energy", "momentum", "angular_momentum")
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
        elif is_pair(choice):
            outputs.append(checked_pair(example, choice[0]).output(choice[1]))
        else:
            item, quantity = checked_choice(example, choice)
            outputs.append(Output(item, quantity))
            try:
                getattr(example[item], quantity)
            except AttributeError as error:
                given.refuse(f"outputs: {error}")
    return tuple(choices), list({output.key: output for output in outputs}.values())


def _refuse_past_memory(given: Arguments, worlds: int, numbers_a_world: int) -> None:
    if (size := 8 * worlds * numbers_a_world) > (memory := physical_memory()) / 2:
        given.refuse(
            f"{worlds:,} worlds would take {size / 1e9:.3g} GB, over half of this machine's {memory / 1e9:.3g} GB. "
            "Give times= a smaller count, or name what to keep in outputs=; outputs=[] keeps only the final states."
        )
