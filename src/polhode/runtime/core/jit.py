"""How the runtime is declared and entered. In a run its functions are only names: the code is in `built.py`'s files."""

import ctypes
import importlib
import os
import re
import sys
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from polhode.compiler import clock, targets
from polhode.compiler.cache import source_digest
from polhode.runtime.core import built
from polhode.runtime.core.record import Floats, IntRows, Record

F = TypeVar("F", bound=Callable[..., Any])
R = TypeVar("R", bound=Record)

_IS_COMPILING = "polhode.runtime.lowering.functions" in sys.modules
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)
NATIVES: "list[Native]" = []


def _only_compiled(*_: object) -> None:
    raise TypeError("Only compiled code can call this.")


def primitive(name: str) -> Callable[..., Any]:
    """A function that `runtime/lowering/` writes in LLVM's own words, by its module there and its name."""
    module, _, name = name.partition(".")
    return (
        getattr(importlib.import_module(f"polhode.runtime.lowering.{module}"), name)
        if _IS_COMPILING
        else _only_compiled
    )


def compiled(function: F, *, inline: bool = False) -> F:
    """A function for other compiled functions to call."""
    return primitive("functions.ingredient")(function, inline) if _IS_COMPILING else function


def inlined(function: F) -> F:
    """As `compiled`, for a part of a hot loop."""
    return compiled(function, inline=True)


def record_at(record: type[R]) -> Callable[[int], R]:
    """A compiled function that gives the record of this type at an address."""
    return primitive("records.record_at")(record) if _IS_COMPILING else primitive("")


@cache
def _sources(module: str) -> frozenset[str]:
    """The files, within the package, of a module and of all the compiled code that it imports."""
    text = Path(str(sys.modules[module].__file__)).read_text(encoding="utf-8")
    imported = re.findall(r"\nfrom (polhode\.(?:runtime|system)\S*) import (.*)", text)
    names = [f"{name}.{part}" for name, parts in imported for part in parts.split(", ")]
    found = {name for name in (*names, *dict(imported)) if name in sys.modules} - {built.__name__}
    own = module.removeprefix("polhode.").replace(".", "/")
    own += "/__init__.py" if hasattr(sys.modules[module], "__path__") else ".py"
    return frozenset([own]).union(*map(_sources, found))


class Native:
    """A function with C's calling convention, for the types of its annotations. It is loaded when first needed."""

    def __init__(self, function: Callable[..., int | None]) -> None:
        self.function = function
        NATIVES.append(self)

    @cached_property
    def key(self) -> str:
        """Its name, and a hash of all the source that its code comes from."""
        module = self.function.__module__
        digest = source_digest(
            "runtime/lowering", "compiler/targets.py", "compiler/subnormals.py", *sorted(_sources(module))
        )
        return f"{module}.{self.function.__name__}-{digest}{'-checked' * ('NUMBA_BOUNDSCHECK' in os.environ)}"

    @cached_property
    def _loaded(self) -> tuple[int, object]:
        with clock.paused():
            return targets.load(built.machine_code(self.key, targets.baseline()), targets.symbol_of(self.key))

    @property
    def is_loaded(self) -> bool:
        return "_loaded" in vars(self)

    @property
    def address(self) -> int:
        return self._loaded[0]


class Entry(Native):
    """A function `(record, request) -> int`.

    Python calls it without the GIL. Compiled code calls it with `enter`, so that each entry is
    compiled on its own, and a run loads only the method that it uses.
    """

    @cached_property
    def _call(self) -> Callable[[object, int], int]:
        return _SIGNATURE(self.address)

    def __call__(self, record: Record, request: int = 0) -> int:
        return self._call(record.address, request)

    def bound(self, record: Record) -> Callable[[int], int]:
        """For a hot loop in Python. The caller keeps the record alive."""
        return partial(self._call, ctypes.c_void_p(record.address))


enter = primitive("memory.enter")  # (address, record, request)
call_kernel = primitive("memory.call_kernel")  # (address, count, index, data, x, out)
as_array = primitive("memory.as_array")  # (pointer, length)
pointer_at = primitive("memory.pointer_at")
calloc, realloc, free = primitive("memory.calloc"), primitive("memory.realloc"), primitive("memory.free")
restore_words, save_words = (
    primitive("memory.restore_words"),
    primitive("memory.save_words"),
)  # (flat record, words)
flush_subnormals = primitive("memory.flush_subnormals")  # (wanted), and gives what held before.


@compiled
def evaluate(plan: IntRows, x: Floats, out: Floats) -> None:
    """Sum a plan's kernels into `out`. Each row has a kernel's address, count, index and data."""
    for i in range(len(out)):
        out[i] = 0.0
    for i in range(len(plan)):
        call_kernel(plan[i, 0], plan[i, 1], plan[i, 2], plan[i, 3], x, out)


@compiled
def copy(source: Any, target: Any) -> None:
    for i in range(len(target)):
        target[i] = source[i]
