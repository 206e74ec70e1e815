"""The result of a run."""

import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from polhode.aliases import FilePath
from polhode.api import columns
from polhode.api.container import Container, Key
from polhode.api.derivative import Derivative, places_among, reading
from polhode.api.pictures import Pictures
from polhode.api.reader import Pair, Reader, Snapshot
from polhode.api.state import State
from polhode.api.touches import Columns
from polhode.elements.bodies.body import Body
from polhode.errors import ModelError
from polhode.io.csv import write_csv
from polhode.simulation.peaks import Peak, Rerun
from polhode.symbolic.parameter import Parameter, overriding, value_of
from polhode.symbolic.scalar import Array
from polhode.system.system import collector_paused
from polhode.trajectory.history import History

if TYPE_CHECKING:
    from pandas import DataFrame

    from polhode.io.hdf5.results import Contents
    from polhode.simulation.derivatives.history import Sensitivities

_CHECKED_UP_TO = 100_000  # Samples.
_AT_RATING = 1 + 1e-6  # A joint that is driven at just its rated speed passes it by the solver's error.


@dataclass(frozen=True)
class Stats:
    """How a run went. `reason` says why its `method` was used, and `stopped` whether `stop_when` ended it.

    `wall_time` is that of the steps, in s. `constraint_error` is the largest gap at any output time, in m or rad.
    It counts the `steps` taken, the `rejections` of others, the `events` located, the `evaluations` of the
    forces and the `factorizations` of matrices. `formulation` is "tree" or "absolute", for the whole run.
    If `redundant`, some reactions may not be unique: `model.check()` says which.

    With contact, `overlap` is the deepest of rigid shapes after any step, in m. `coarse_steps` counts the steps
    whose impacts were not located. `unconverged` counts those whose contact forces missed their tolerance, which
    only a stored run can have: such a step is shortened, or ends the run.
    """

    method: str
    reason: str
    steps: int
    rejections: int
    events: int
    evaluations: int
    factorizations: int
    wall_time: float
    constraint_error: float
    stopped: bool
    redundant: bool
    formulation: str = "absolute"
    overlap: float = 0.0
    coarse_steps: int = 0
    unconverged: int = 0


class Result(Pictures):
    """A run: `result[x]` gives the quantities of a marker or an element, each with time first.

    It is a snapshot, which later changes to the model, its parameters or its functions do not touch.
    `final` is the `State` at its end.
    """

    def __init__(self, snapshot: Snapshot, history: History, final: State, facts: dict[str, Any]) -> None:
        super().__init__(snapshot, history)
        self.final, self._facts = final, facts
        self._sensitivities: Sensitivities | None = None
        self._rerun: Rerun | None = None

    def derivative(self, parameter: Parameter | Array | str) -> Derivative:
        """Its quantities' derivatives by one of the run's `sensitivities`: `result.derivative(p)[x].position`."""
        found = self._sensitivities
        places = places_among(
            [*found.found.parameters] if found else [], parameter, "simulate's sensitivities="
        )
        assert found
        return Derivative(self._snapshot, found, places, slice(len(self._history.t)), self._rerun)

    def peak(self, key: Key | Pair, quantity: str) -> Peak:
        """The `value` and the time `t` at which a quantity's `size` is first greatest, between the samples too.

        It repeats the run four times, so it needs a result that `simulate` has returned, and not a loaded or live one.
        An impact's impulse is no force: see `impacts`.
        """
        getattr(self.final[key], quantity)  # It refuses an unknown quantity at once.
        if self._rerun is None:
            raise ModelError(
                "peak repeats the run, so it needs a result that simulate has returned, and not one that is loaded, "
                "live or from a sweep. Use simulate, or take the largest of the samples."
            )
        return self._rerun.peaks(reading(self._snapshot, lambda reader: getattr(reader[key], quantity)))[0]

    def _densely(self, read: Callable[[Reader], Array], count: int) -> tuple[Array, Array]:
        """So many times through the whole run, and what is read there."""
        assert self._rerun
        t = np.linspace(self._rerun.t_start, self.final.t, count)
        return t, self._rerun.read(reading(self._snapshot, read), t)

    @property
    def t(self) -> Array:
        """The output times in s."""
        return self._history.t.copy()

    @cached_property
    def impacts(self) -> Columns:
        """A row for each impact: its `time` (s), the names `a` and `b`, the `point` (m), the `normal` from a to b,
        the `impulse` along it and the `friction_impulse` on b (N s), the energy `loss` (J), and `by`, the name
        of the Contact or the joint. At a hinge's limit the normal is the axis, and the impulse is in N m s.
        """
        order = ("time", "a", "b", "point", "normal", "impulse", "friction_impulse", "loss", "by")
        return self._columns("impacts", *order)

    @cached_property
    def events(self) -> Columns:
        """A row for each time that an `Event` acted: its `time` (s), its `name`, the `work` (J) that it did by setting
        parameters and engaging springs, and the `loss` (J) in its impact and in the springs that it released.
        """
        return self._columns("events", "time", "name", "work", "loss")

    @cached_property
    def stats(self) -> Stats:
        """The method, the steps, the wall time and the worst constraint error."""
        return Stats(
            **dict(self._facts, constraint_error=self._history.block("gaps", None)["largest"].max().item())
        )

    def save(self, path: FilePath) -> None:
        """Write it to an HDF5 file, which `polhode.load` reads without the model's script.

        An ending that promises another format, such as ".csv", is refused. Like every file that polhode writes,
        it is written under another name and then renamed, so a failure leaves an earlier file whole. It keeps
        that file's mode, and its owner and group where the system allows.

        A `Result` or a `State` is pickled as this file, and arrives as a loaded one.
        """
        stats = asdict(self.stats)
        del stats["constraint_error"]  # It follows from the gaps.
        self._save(path, self._history, self.final._history, self.final._restart, stats)

    def to_csv(self, path: FilePath, *quantities: columns.Choice) -> None:
        """Write a table with a row for each time: of pairs such as `(arm, "position")` and of `"energy"`.

        By default it has the bodies' motions, the joints' coordinates, all forces and the energy.

        A heading that a spreadsheet would run as a formula gets a `'` in front.
        """
        write_csv(path, columns.table(self, quantities))

    def to_dataframe(self, *quantities: columns.Choice) -> "DataFrame":
        """The table of `to_csv` as a pandas DataFrame, with the time in the column `t`."""
        return data_frame(columns.table(self, quantities))

    def __repr__(self) -> str:
        stats, t, model = self.stats, self._history.t, self.model
        lines = [
            f"Result: {len(model.bodies)} {'body' if len(model.bodies) == 1 else 'bodies'}, "
            f"t = {t[0]:g} to {t[-1]:g} s{' (stop_when was met)' if stats.stopped else ''}, {len(t)} samples",
            f"  method {stats.method} ({stats.reason}): {stats.steps:,} steps in {stats.wall_time:.3g} s",
        ]
        if len(model.joints):
            lines.append(f"  largest gap at a joint {stats.constraint_error:.1e}")
        if len(self.impacts) or stats.overlap:
            lines.append(f"  {len(self.impacts):,} impact(s), deepest overlap {stats.overlap:.1e} m")
        if len(self.events):
            lines.append(f"  {len(self.events):,} event(s), the first at t = {self.events['time'][0]:.6g} s")
        if stats.coarse_steps:
            lines.append(f"  {stats.coarse_steps:,} steps were coarse: their impacts are not located in time")
        if stats.unconverged:
            lines.append(f"  in {stats.unconverged:,} step(s) the contact forces did not converge")
        if stats.redundant:
            lines.append(
                "  some constraints are redundant: model.check() says which reactions are not unique"
            )
        if fast := self._past_rated_speed():
            lines.append(f"  past their rated speed: {', '.join(fast)}")
        return "\n".join([*lines, *model._notes(), repr(self._energy)])

    def _past_rated_speed(self) -> list[str]:
        """The joints that are too fast at some output time, in words, with the worst first."""
        found = []
        for joint in self.model.joints:
            with overriding(self._snapshot.parameters):
                rated = float(value_of(getattr(joint, "rated_speed", np.inf)))
            if rated < np.inf and (peak := np.abs(self[joint].rate).max()) > _AT_RATING * rated:
                speeds = f"{peak:.4g} {joint._coordinate_unit()}/s, rated {rated:.4g}"
                found.append((peak / rated, f"{columns.title(self, joint)} ({speeds})"))
        return [words for _, words in sorted(found, reverse=True)]


def data_frame(table: dict[str, Array]) -> "DataFrame":
    try:
        import pandas
    except ImportError as error:
        raise ImportError("to_dataframe needs pandas. Install it: python -m pip install pandas") from error
    return pandas.DataFrame(table)


def load(path: FilePath) -> Any:
    """The `Result` or the `State` that `save`, or a run with `file=`, wrote to this file.

    Its `model` has the names, markers and shapes but not the laws, so it cannot be simulated.

    A file that holds over 64 MB of numbers stays open. A quantity is then read when it is asked for, up to 17 GB
    at once, and up to 1 GB stays in memory. Damage is reported at that read, and not here.

    While "run.partial.h5" exists, `load("run.h5")` warns, and opens the partial file if there is no other.
    """
    from polhode.io.hdf5 import results as hdf5
    from polhode.io.hdf5.datasets import refusing_damage
    from polhode.io.hdf5.run_file import file_to_load

    with collector_paused():
        contents = hdf5.read(path := file_to_load(path))
    with refusing_damage(path):
        (ground, *elements), facts = contents.elements, contents.facts
        parameters = {Parameter(name, value): value for name, value in facts["parameters"].items()}
        model = Container(cast(Body, ground), np.array(facts["gravity"], dtype=float).reshape(3), elements)
        result = read_from(Snapshot(lambda: model, parameters), contents)
        if contents.history is not None and len(contents.history.t) <= _CHECKED_UP_TO:
            repr(result)  # What its summary needs is then known to be there.
        return result


def pickled(run: Any) -> tuple[Callable[[bytes], "Result | State"], tuple[bytes]]:
    with tempfile.TemporaryDirectory() as folder:
        run.save(path := Path(folder, "run.h5"))
        return _unpickled, (path.read_bytes(),)


def _unpickled(content: bytes) -> Result | State:
    # A large file stays open, and Windows then cannot delete it.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        (path := Path(folder, "run.h5")).write_bytes(content)
        return load(path)


def read_from(snapshot: Snapshot, contents: "Contents") -> Any:
    final = State(snapshot, contents.final, contents.restart)
    if contents.history is None:
        return final
    known = {name: x for name, x in (contents.stats or {}).items() if name in Stats.__dataclass_fields__}
    return Result(snapshot, contents.history, final, known)
