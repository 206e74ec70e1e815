"""The datasets of an HDF5 file as arrays. Those of a large file stay on disk until they are indexed."""

import os
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from polhode.aliases import FilePath
from polhode.errors import ModelError
from polhode.io.hdf5.atomic import Draft
from polhode.symbolic.scalar import Array
from polhode.trajectory.stacks import Rows, Stored

if TYPE_CHECKING:
    from h5py import Dataset, Group

READ_AT_ONCE = 64 << 20  # Bytes. A file that holds no more is read whole, and closed.
MOST_KEPT = 1 << 30  # Of a larger one, the datasets that are first used stay in memory, up to this.
MOST_BYTES = 16 << 30  # In one read.
_DAMAGE = (OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError, ArithmeticError)


class ChangedError(ModelError):
    """The file was written to while it was open."""


@contextmanager
def refusing_damage(path: FilePath) -> Iterator[None]:
    """Whatever goes wrong while a file's contents are taken in is the file's fault."""
    try:
        yield
    except _DAMAGE as error:
        if isinstance(error, ModelError) and str(path) in str(error):
            raise
        raise ModelError(
            f"{path} is damaged or cut short ({error}). Copy it again, or repeat the run."
        ) from error


class Source:
    """An open file. It closes when the last of its arrays is dropped."""

    def __init__(self, path: Path) -> None:
        import h5py

        self.path, self.room, closing = path, MOST_KEPT, ExitStack()
        self.close = weakref.finalize(self, closing.close)
        self._raw = closing.enter_context(path.open("rb", buffering=0))
        self._stamp = self._now()
        with self.reading():
            draft = Draft(self._raw)
            if draft.read(8) != b"\x89HDF\r\n\x1a\n":
                fault = (
                    "is empty"
                    if draft.is_blank
                    else "is not an HDF5 file, or was changed by a transfer as text"
                )
                raise ModelError(f"{path} {fault}. Give a file that result.save or state.save wrote.")
            self.file = closing.enter_context(h5py.File(draft, "r"))

    def _now(self) -> tuple[int, int]:
        status = os.fstat(self._raw.fileno())
        return status.st_mtime_ns, status.st_size

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            with refusing_damage(self.path):
                yield
        finally:
            if self._now() != self._stamp:
                raise ChangedError(f"{self.path} has changed since it was opened. Load it again.")

    def arrays(self, roots: Iterable[str], is_wanted: Callable[["Dataset"], bool]) -> dict[str, Stored]:
        """The wanted datasets at or under `roots`, by their paths. Nothing is taken from another file."""
        import h5py

        found: dict[str, Dataset] = {}

        def take(_: str, item: "Dataset | Group") -> None:
            if isinstance(item, h5py.Dataset) and not (item.external or item.is_virtual) and is_wanted(item):
                found[item.name.lstrip("/")] = item

        with self.reading():
            for root in roots:
                if isinstance(self.file.get(root, getlink=True), h5py.HardLink):
                    take(root, item := self.file[root])
                    if isinstance(item, h5py.Group):
                        item.visititems(take)
            if sum(item.nbytes for item in found.values()) > READ_AT_ONCE:
                return {name: _OnDisk(self, item) for name, item in found.items()}
            arrays = {name: item[()] for name, item in found.items()}
        self.close()
        return arrays


class _OnDisk:
    """It takes a slice of rows, or that and a place along the second axis."""

    def __init__(self, source: Source, dataset: "Dataset") -> None:
        self._source, self._dataset, self.shape = source, dataset, dataset.shape
        self._whole: Array | None = None

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Rows) -> Array:
        if self._whole is not None:
            return self._whole[index]
        source, size = self._source, self._dataset.nbytes
        rows, members = (index[0], self.shape[1]) if isinstance(index, tuple) else (index, 1)
        share = len(range(*rows.indices(len(self)))) / max(len(self), 1)
        if (wanted := size * share / members) > MOST_BYTES:
            raise ModelError(
                f"{source.path}: {self._dataset.name} would take {wanted / 1e9:.3g} GB, and at most "
                f"{MOST_BYTES / 1e9:.3g} are read at once. Read parts of it with h5py."
            )
        with source.reading():
            values = (
                self._dataset[()] if (keep := share == 1 and size <= source.room) else self._dataset[index]
            )
        if keep:
            self._whole, source.room = values, source.room - size
        return values[index] if keep else values
