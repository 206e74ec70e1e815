"""Where the runtime's code comes from: the package, which its build has filled; the cache; or else Numba.

Numba runs in a process of its own, and only after the runtime's source has been edited.
"""

import atexit
import os
import sys
import threading
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from polhode.compiler import cache as disk
from polhode.compiler import targets
from polhode.compiler.targets import Target

if TYPE_CHECKING:
    from subprocess import Popen

FOLDER = Path(__file__).parents[1] / "built"
COMPILER = Path(__file__).parents[1] / "lowering" / "__main__.py"
_lock = threading.RLock()


def path_of(key: str, target: Target | None) -> Path:
    """With no target, that of the bitcode, which serves for any."""
    return FOLDER / (f"{key}.{target.name}.o" if target else f"{key}.bc")


def claim(key: str) -> bool:
    """False if another builder has."""
    try:
        (FOLDER / f"{key}.claim").touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def store(key: str, bitcode: bytes, target: Target, code: bytes) -> None:
    for own, content in ((None, bitcode), (target, code)):
        (scratch := FOLDER / f"{key}.part").write_bytes(zlib.compress(content))
        scratch.replace(path_of(key, own))


@cache
def _compiler(process: int) -> "Popen[bytes]":
    """One for each process, as a fork must not share its parent's."""
    from importlib.util import find_spec
    from subprocess import PIPE, Popen

    if find_spec("numba") is None:
        raise ImportError(
            "polhode's runtime is not built for this source, and compiling it needs Numba. Install polhode again, or "
            'with its extra for developers: python -m pip install -e ".[dev]"'
        )
    compiler = Popen([sys.executable, "-P", COMPILER], stdin=PIPE, stdout=PIPE, start_new_session=True)
    atexit.register(lambda: os.getpid() == process and compiler.communicate())
    return compiler


def _compiled(key: str) -> bytes:
    compiler = _compiler(os.getpid())
    assert compiler.stdin and compiler.stdout
    try:
        compiler.stdin.write("{0} {2}\n".format(*key.partition("-")[0].rpartition(".")).encode())
        compiler.stdin.flush()
        length = int(compiler.stdout.readline() or 0)
        answer = compiler.stdout.read(abs(length))
    except BaseException:  # After Ctrl-C, its answer would be taken for that of the next request.
        compiler.kill()
        _compiler.cache_clear()
        raise
    if length <= 0:
        raise RuntimeError(f"{key} could not be compiled.\n{answer.decode()}")
    return answer


def _found(key: str, target: Target | None, make: Callable[[], bytes]) -> bytes:
    path = path_of(key, target)
    with _lock:
        if packed := (path.read_bytes() if path.exists() else disk.read(path.name)):
            return zlib.decompress(packed)
        disk.report_miss()
        disk.write(path.name, zlib.compress(content := make()))
        return content


def machine_code(key: str, target: Target) -> bytes:
    """An object file, whose one symbol is `targets.symbol_of(key)`."""
    return _found(key, target, lambda: targets.optimized(_found(key, None, lambda: _compiled(key)), target))
