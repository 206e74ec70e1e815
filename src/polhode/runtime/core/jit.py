"""How the runtime is compiled, cached and entered."""

import ctypes
import re
import sys
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.base import BaseContext
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock
from numba.core.types import unliteral
from numba.core.typing.templates import Signature
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from polhode.compiler import clock
from polhode.compiler.cache import source_digest
from polhode.compiler.subnormals import FLUSH
from polhode.runtime.core.linking import EntryCompiler, IngredientCompiler
from polhode.runtime.core.record import Floats, IntRows, Record
from polhode.runtime.core.stored import StoredCode

F = TypeVar("F", bound=Callable[..., Any])

# No allocation and no reference counts: all memory comes from Python, in records.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract"}}
_WORD, _POINTER = ir.IntType(64), ir.IntType(8).as_pointer()


def compiled(function: F, *, inline: bool = False) -> F:
    """A function for other compiled functions to call."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "pipeline_class": IngredientCompiler}
    dispatcher = numba.njit(**options, **_OPTIONS, forceinline=inline)(function)
    template = dispatcher.get_call_template
    # Or else each constant argument would get a copy of its own.
    dispatcher.get_call_template = lambda args, kws: template(tuple(map(unliteral, args)), kws)
    return dispatcher


def inlined(function: F) -> F:
    """As `compiled`, for a part of a hot loop."""
    return compiled(function, inline=True)


@cache
def _sources(module: str) -> frozenset[str]:
    """The files, within the package, of a module and of all the compiled code that it imports."""
    text = Path(str(sys.modules[module].__file__)).read_text(encoding="utf-8")
    imported = re.findall(r"^from (polhode\.(?:runtime|system)\S*) import (.*)", text, re.MULTILINE)
    names = [f"{name}.{part}" for name, parts in imported for part in parts.split(", ")]
    found = {name for name in (*names, *dict(imported)) if name in sys.modules}
    own = module.removeprefix("polhode.").replace(".", "/")
    own += "/__init__.py" if hasattr(sys.modules[module], "__path__") else ".py"
    return frozenset([own]).union(*map(_sources, found))


def native(source: Callable[..., Any], arguments: tuple[Any, ...], result: Any) -> Any:
    """A function with C's calling convention and these types, which has an `address`."""
    with clock.paused(), global_compiler_lock:
        function = CFunc(source, (arguments, result), {}, dict(_OPTIONS), EntryCompiler)
        function._cache = StoredCode(source, source_digest(*sorted(_sources(source.__module__))))
        function.compile()
    return function


class Entry:
    """A function `(record, request) -> int` with an address. It is compiled when first needed.

    Python calls it without the GIL. Compiled code calls it with `enter`, so that each entry is
    compiled on its own, and a run compiles only the method that it uses.
    """

    def __init__(self, function: Callable[[Any, int], int]) -> None:
        self._function = function

    @cached_property
    def _compiled(self) -> Any:
        record_type = next(iter(self._function.__annotations__.values())).numba_type
        return native(self._function, (record_type, numba.int64), numba.int64)

    @property
    def is_compiled(self) -> bool:
        return "_compiled" in vars(self)

    @property
    def address(self) -> int:
        return self._compiled.address

    @cached_property
    def _call(self) -> Any:
        return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)(self.address)

    def __call__(self, record: Record, request: int = 0) -> int:
        return self._call(record.address, request)

    def bound(self, record: Record) -> Callable[[int], int]:
        """For a hot loop in Python. The caller keeps the record alive."""
        return partial(self._call, ctypes.c_void_p(record.address))


@intrinsic  # type: ignore[untyped-decorator]
def enter(_: Any, address: Any, record: Any, request: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_WORD, [_POINTER, _WORD])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return numba.int64(numba.int64, record, numba.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def flush_subnormals(_: Any, wanted: Any) -> Any:
    """Say whether this thread rounds them to zero. Gives what held before."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if not FLUSH:
            return arguments[0]
        word, kind = ir.IntType(32), ir.FunctionType(ir.VoidType(), [_POINTER])
        read, write = (
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.sse.{verb}mxcsr")
            for verb in ("st", "ld")
        )
        mode = cgutils.alloca_once(builder, word)
        builder.call(read, [builder.bitcast(mode, _POINTER)])
        before = builder.load(mode)
        on, off = builder.or_(before, word(FLUSH)), builder.and_(before, word(~FLUSH))
        builder.store(builder.select(arguments[0], on, off), mode)
        builder.call(write, [builder.bitcast(mode, _POINTER)])
        return builder.icmp_unsigned("==", before, on)

    return numba.boolean(numba.boolean), generate


@intrinsic  # type: ignore[untyped-decorator]
def call_kernel(_: Any, address: Any, count: Any, index: Any, data: Any, x: Any, out: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pairs = zip(signature.args[4:], arguments[4:], strict=True)
        arrays = [context.make_array(kind)(context, builder, value).data for kind, value in pairs]
        kind = ir.FunctionType(ir.VoidType(), [_WORD] * 3 + [array.type for array in arrays])
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), [*arguments[1:4], *arrays])

    return numba.void(address, count, index, data, x, out), generate


@intrinsic  # type: ignore[untyped-decorator]
def as_array(_: Any, pointer: Any, length: Any) -> Any:
    """As numba.carray, which needs reference counts."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, size = context.make_array(signature.return_type)(context, builder), ir.IntType(64)(8)
        populate_array(array, values[0], [values[1]], [size], size, None)
        return array._getvalue()

    return numba.float64[::1](pointer, numba.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def restore_words(_: Any, record: Any, words: Any) -> Any:
    """Overwrite a flat record."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array = context.make_array(words)(context, builder, values[1])
        cgutils.raw_memcpy(builder, values[0], array.data, array.nitems, 8, align=8)

    return numba.void(record, words), generate


@intrinsic  # type: ignore[untyped-decorator]
def save_words(_: object, record: types.Type, words: types.Array) -> tuple[Signature, object]:
    """Fill them from the start of a flat record."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, given: list[ir.Value]) -> None:
        array = context.make_array(words)(context, builder, given[1])
        cgutils.raw_memcpy(builder, array.data, given[0], array.nitems, 8, align=8)

    return numba.void(record, words), generate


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
