"""Writing by rename, so that a failure never leaves half a file or harms an earlier one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from polhode.errors import ModelError


def checked_target(path: Any) -> Path:
    target = Path(path).expanduser()
    if target.is_dir():
        raise ModelError(f"{target} is a folder. Give the name of a file.")
    if not target.parent.is_dir():
        raise ModelError(f"{target} cannot be written: there is no folder {target.parent}. Make it first.")
    if not os.access(target.parent, os.W_OK):
        raise ModelError(f"{target} cannot be written: its folder is read-only. Choose another.")
    return target.resolve()


@contextmanager
def replacing(path: Any) -> Iterator[Path]:
    """A scratch file to write, which takes the place of `path` once all has gone well."""
    target = checked_target(path)
    scratch = target.with_name(f".{target.stem[:100]}.{uuid.uuid4().hex[:8]}{target.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
