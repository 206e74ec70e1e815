"""The cache on disk. A damaged entry is a miss, and a folder that cannot be written is no error."""

import contextlib
import hashlib
import os
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
_listener: ContextVar[Callable[[], None] | None] = ContextVar("listener", default=None)


def cache_folder() -> Path:
    if chosen := os.environ.get("POLHODE_CACHE"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("polhode")


@cache
def source_digest(*parts: str) -> str:
    """A hash of these parts of the package: code that a change to them would make stale."""
    digest = hashlib.sha256()
    for part in parts:
        for path in [_PACKAGE / part] if part.endswith(".py") else sorted((_PACKAGE / part).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:24]


def read(key: str) -> bytes | None:
    try:
        stored = (cache_folder() / "kernels" / key).read_bytes()
    except OSError:
        return None
    checksum, content = stored[:32], stored[32:]
    return content if hashlib.sha256(content).digest() == checksum else None


def write(key: str, content: bytes) -> None:
    folder = cache_folder() / "kernels"
    scratch = folder / f"{key}.{os.getpid()}.{threading.get_ident()}.part"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch.write_bytes(hashlib.sha256(content).digest() + content)
        scratch.replace(folder / key)
    except OSError:
        with contextlib.suppress(OSError):
            scratch.unlink()


@contextlib.contextmanager
def on_miss(listener: Callable[[], None]) -> Iterator[None]:
    """Call `listener` before each compilation, so that a wait can be explained."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report_miss() -> None:
    if (listener := _listener.get()) is not None:
        listener()
