"""The file of a run that is still going. It has a name of its own until the run ends."""

import errno
import hashlib
import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING

import numpy as np

from polhode.aliases import FilePath
from polhode.elements.element import Element
from polhode.errors import ModelError, ModelWarning
from polhode.formulations.contact.notes import Notes
from polhode.io.files import begin_successor, checked_target, refuse_other_format, succeed
from polhode.io.hdf5 import results as hdf5
from polhode.io.hdf5.atomic import Draft
from polhode.io.hdf5.datasets import refusing_damage
from polhode.io.hdf5.description import describe
from polhode.simulation.stream import Instalment, Tail
from polhode.symbolic.scalar import Array
from polhode.trajectory.bulk import stretch_of
from polhode.trajectory.restart import Restart

if TYPE_CHECKING:
    from h5py import File

_REWRITTEN = ("final", "restart", "stats", "run", "checkpoint")
_RESUME = "resume=True, or --resume"


def partial_of(path: Path) -> Path:
    return path.with_name(f"{path.stem}.partial{path.suffix}")


def _holds_a_run(partial: Path) -> bool:
    if not partial.is_file():
        return False
    with partial.open("rb", buffering=0) as raw:
        return not Draft(raw).is_blank


def file_to_load(path: FilePath) -> Path:
    """The file itself, or else its unfinished run. Neither is taken for the other in silence."""
    path = Path(path).expanduser()
    if not path.name or not _holds_a_run(partial := partial_of(path.resolve())):
        return path
    if path.exists():
        message = f"{path} is of an earlier run. A later one has not finished, and is in {partial}."
    else:
        message, path = (
            f"The run for {path} has not finished. This is as far as it got, from {partial}.",
            partial,
        )
    warnings.warn(message, ModelWarning, stacklevel=3)
    return path


def _digest(*parts: str | Array) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.encode() if isinstance(part, str) else np.ascontiguousarray(part).data)
    return digest.hexdigest()


@contextmanager
def _locked(partial: Path) -> Iterator[None]:
    """By a file beside it, since on Windows a lock on the file itself would keep readers out too."""
    from filelock import FileLock, Timeout

    lock = FileLock(path := partial.with_name(f".{partial.name}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise ModelError(f"Another run is writing {partial}. Wait for it, or choose another name.") from None
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):  # Some network file systems have no locks.
            raise
    try:
        yield
    finally:
        with suppress(OSError):  # While it is held: whoever opened it meanwhile then starts again.
            path.unlink()
        lock.release()


class RunFile:
    """Use it in a `with`, which keeps other runs away. The first element is the ground.

    `identity` has, by name, the texts and arrays that make this run what it is.
    """

    def __init__(
        self,
        path: FilePath,
        elements: Sequence[Element],
        facts: hdf5.Facts,
        identity: dict[str, list[str | Array]],
        rows: int,
    ) -> None:
        refuse_other_format(path, "HDF5")
        self.target = checked_target(path)
        if self.target.suffix.lower() == ".csv":
            raise ModelError(f"{path} would be an HDF5 file. Name it .h5, and then use result.to_csv.")
        self.partial, self._elements, self._facts, self._rows = partial_of(self.target), elements, facts, rows
        described = json.dumps([facts, describe(elements)], sort_keys=True)
        identity = identity | {"model": [*identity["model"], described]}
        self._identity = {name: _digest(*parts) for name, parts in identity.items()}
        self._points = 0  # The contact points of the stretches that are full.
        self._reached: float | None = None

    def __enter__(self) -> "RunFile":
        with ExitStack() as held:
            held.enter_context(_locked(self.partial))
            if not self.partial.exists():
                begin_successor(self.partial, self.target)
            self._raw = self.partial.open("rb+", buffering=0)
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        with self._held:
            if not self._raw.closed:
                blank = Draft(self._raw).is_blank
                self._raw.close()
                if blank:
                    self.partial.unlink(missing_ok=True)

    def earlier(self, *, resume: bool) -> tuple[Path, hdf5.Arrays] | None:
        """The file that has this run so far, and its arrays; or None if the run is to begin."""
        begun = not Draft(self._raw).is_blank
        if begun and not resume:
            raise ModelError(
                f"{self.partial} holds a run that has not finished. Go on with it ({_RESUME}), or delete it."
            )
        if not (begun or (resume and self.target.exists())):
            return None
        path = self.partial if begun else self.target
        remedy = "delete the file" if begun else "leave resume out, which replaces the file"
        arrays = hdf5.arrays_of(path)
        if "run" not in arrays:
            raise ModelError(f"{path} was not written by a run, so it cannot be resumed. To begin, {remedy}.")
        with refusing_damage(path):
            identity = hdf5.json_in(arrays, "run")["identity"]
            other = [name for name, digest in self._identity.items() if identity[name] != digest]
        if other:
            raise ModelError(
                f"{path} holds another run, which differs in its {' and '.join(other)}. "
                f"Resume with those it began with; or to begin again, {remedy}."
            )
        return path, arrays

    def checkpoint(self, arrays: hdf5.Arrays) -> tuple[Tail, Restart] | None:
        """Where the run in `earlier` was, unless it has ended."""
        if "checkpoint/notes" not in arrays:
            return None
        with refusing_damage(self.partial):
            block, notes = hdf5.block_in(arrays, "checkpoint/"), hdf5.json_in(arrays, "checkpoint/notes")
            self._points, self._reached = notes["points"], float(arrays["final/t"][:][0])
            stats = hdf5.json_in(arrays, "stats")
            tail = Tail(notes["before"], block["first"], block["samples"], _unpacked(block), stats)
            return tail, hdf5.restart_in(arrays)

    def take(self, instalment: Instalment) -> None:
        try:
            draft = Draft(self._raw)
            if draft.is_blank:
                self._raw.truncate(0)
                draft = Draft(self._raw)
            draft.apply()
            with hdf5.editing(draft) as file:
                self._write(file, instalment)
            draft.commit()
        except OSError as error:
            kept = "Make room, or choose another place."
            if self._reached is not None:
                kept = (
                    f"It keeps the run up to t = {self._reached:.9g} s. Make room, and go on with {_RESUME}."
                )
            why = f"{self.partial} cannot be written: {error.strerror or error}. {kept}"
            raise OSError(error.errno, why) from error
        self._reached = float(instalment.final.t[0])

    def _write(self, file: "File", instalment: Instalment) -> None:
        if "model" not in file:
            hdf5.write_model(file, self._elements, self._facts)
        for name in _REWRITTEN:
            file.pop(name, None)
        history, tail = file.require_group("history"), instalment.tail
        hdf5.shorten(history, instalment.before, self._points)
        if instalment.history is not None:
            hdf5.append(
                history, stretch_of(instalment.history, self._elements, instalment.before), self._rows
            )
        hdf5.write_end(file, self._elements, instalment.final, instalment.restart, instalment.stats)
        failure = instalment.failure and str(instalment.failure)
        hdf5.write_json(file, "run", {"identity": self._identity, "failure": failure})
        if tail is not None:
            if tail.before > instalment.before:
                self._points = len(history["contact_points/sample"])
            hdf5.write_block(
                file, "checkpoint", {"first": tail.first, "samples": tail.samples, **_packed(tail.notes)}
            )
            hdf5.write_json(file["checkpoint"], "notes", {"before": tail.before, "points": self._points})

    def finish(self) -> None:
        """Only now does an earlier file give way."""
        Draft(self._raw).apply()
        self._raw.close()
        succeed(self.partial, self.target)


def _packed(notes: Notes | None) -> dict[str, Array]:
    return {
        name: np.ascontiguousarray(x).view(np.uint64) for name, x in (vars(notes) if notes else {}).items()
    }


def _unpacked(block: dict[str, Array]) -> Notes | None:
    if "impacts" not in block:
        return None
    from polhode.runtime.constraints.scene import Note

    row = Note.table(0).dtype
    return Notes(block["impacts"].view(row), block["forces"].view(row), block["sample"].view(int))
