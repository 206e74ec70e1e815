"""Writing by rename, so that a failure never leaves half a file or harms an earlier one."""

import os
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from polhode.aliases import FilePath
from polhode.arguments import shown
from polhode.errors import ModelError

_ENDINGS = {
    "HDF5": ".h5 .hdf5",
    "CSV": ".csv .txt",
    "other": ".png .jpg .jpeg .gif .svg .pdf .html .mp4 .xlsx .xls .json .mat .npy .npz .pkl .parquet .py .urdf",
}


def refuse_other_format(path: FilePath, format_: str) -> None:
    """Any ending will do, but one that promises another format."""
    ending, own = _as_path(path).suffix.lower(), _ENDINGS[format_].split()
    if ending not in own and ending in " ".join(_ENDINGS.values()).split():
        raise ModelError(
            f"{path} would hold {format_}, whatever its ending says. End it in {own[0]}. A result's save writes "
            "HDF5, to_csv a table, and plot and render pictures; in the shell these are -o, --plot and --render."
        )


def _as_path(path: FilePath) -> Path:
    if not isinstance(path, (str, os.PathLike)):
        raise ModelError(f"The path is {shown(path)}. Give the name of the file to write.")
    return Path(path).expanduser()


def checked_target(path: FilePath) -> Path:
    target = _as_path(path)
    if target.is_dir():
        raise ModelError(f"{target} is a folder. Give the name of a file.")
    if not target.parent.is_dir():
        raise ModelError(f"{target} cannot be written: there is no folder {target.parent}. Make it first.")
    if not os.access(target.parent, os.W_OK):
        raise ModelError(f"{target} cannot be written: its folder is read-only. Choose another.")
    return target.resolve()


def checked_ending(label: str, path: FilePath, endings: Collection[str]) -> str:
    if (ending := _as_path(path).suffix.lower()) not in endings:
        raise ModelError(f"{label}: {path} has no known ending. End it in one of {', '.join(endings)}.")
    return ending


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A scratch file to write, which takes the place of `path` once all has gone well."""
    target = checked_target(path)
    scratch = target.with_name(f".{target.stem[:100]}.{uuid.uuid4().hex[:8]}{target.suffix}")
    try:
        begin_successor(scratch, target)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        succeed(scratch, target)
    finally:
        scratch.unlink(missing_ok=True)


def begin_successor(successor: Path, target: Path) -> None:
    """Make an empty file, which is open to no one that the target is closed to."""
    successor.touch(target.stat().st_mode & 0o666 | 0o600 if target.exists() else 0o666, exist_ok=False)


def succeed(successor: Path, target: Path) -> None:
    """It takes the target's name, and as far as the system allows its group, its owner and its mode."""
    with suppress(OSError):  # There is no target, or the file system has no such things.
        status = target.stat()
        if hasattr(os, "chown"):
            with suppress(OSError):
                os.chown(successor, -1, status.st_gid)
                os.chown(successor, status.st_uid, -1)
        shutil.copymode(target, successor)
    successor.replace(target)
