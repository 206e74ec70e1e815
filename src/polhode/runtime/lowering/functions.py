"""From a function of the runtime to its bitcode, which is the same for every processor.

Left to itself, Numba optimises each function and makes its machine code once more for every level of callers
above it. Here a function is an *ingredient*, and only a whole entry is optimised: once, with all else private to it.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import get_type_hints

import numba
from llvmlite import binding, ir
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.types import unliteral
from numba.core.typing import Context

from polhode.compiler.targets import symbol_of
from polhode.runtime.lowering.records import set_apart, type_of

# No allocation and no reference counts: all memory comes from Python, in records.
_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def _is_wraparound(instruction: ir.Instruction) -> bool:
    """Numba's `i + length if i < 0 else i` on an index."""
    if not isinstance(instruction, ir.SelectInstr):
        return False
    test, wrapped, index = instruction.operands
    is_sum = isinstance(wrapped, ir.Instruction) and wrapped.opname == "add" and wrapped.operands[0] is index
    return is_sum and isinstance(test, ir.ICMPInstr) and test.op == "slt" and test.operands[0] is index


def _promise(module: ir.Module) -> None:
    """No index is negative. Arrays' items are no record's fields, and those of one type not those of another."""
    for instruction in (x for f in module.functions for block in f.blocks for x in block.instructions):
        if _is_wraparound(instruction):
            instruction.replace_usage(instruction.operands[0], ir.IntType(1)(0))
        elif isinstance(instruction, (ir.LoadInstr, ir.StoreInstr)) and "tbaa" not in instruction.metadata:
            kind = instruction.type if isinstance(instruction, ir.LoadInstr) else instruction.operands[0].type
            if isinstance(kind, (ir.DoubleType, ir.IntType)):
                set_apart(instruction, f"item {kind}")


class _Ingredient(JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: ir.Module) -> None:
        _promise(module)
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> SimpleNamespace:
        return SimpleNamespace(set_env=lambda *_: None)


class _Compiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Context, target: BaseContext, _: None, *others: object) -> None:
        super().__init__(typing, target, _Ingredient(target.codegen(), "ingredient"), *others)


def ingredient(function: Callable[..., object], inline: bool) -> Dispatcher:
    dispatcher = numba.njit(**_OPTIONS, pipeline_class=_Compiler, forceinline=inline)(function)
    template = dispatcher.get_call_template
    # Or else each constant argument would get a copy of its own.
    dispatcher.get_call_template = lambda args, kws: template(tuple(map(unliteral, args)), kws)
    return dispatcher


def _front(compiled: numba.core.compiler.CompileResult, symbol: str) -> ir.Module:
    """It has C's calling convention. Nothing raises but a check of bounds, where those are asked for."""
    context, signature = compiled.target_context, compiled.signature
    module, is_void = context.create_module("front"), signature.return_type == numba.void
    result = ir.VoidType() if is_void else context.get_value_type(signature.return_type)
    front = ir.Function(
        module, ir.FunctionType(result, [*map(context.get_value_type, signature.args)]), symbol
    )
    builder = ir.IRBuilder(front.append_basic_block())
    status, value = context.call_conv.call_function(
        builder,
        context.declare_function(module, compiled.fndesc),
        signature.return_type,
        signature.args,
        front.args,
    )
    if numba.config.BOUNDSCHECK:
        with builder.if_then(status.is_error):
            builder.call(
                cgutils.get_or_insert_function(module, ir.FunctionType(ir.VoidType(), []), "abort"), []
            )
    builder.ret_void() if is_void else builder.ret(value)
    return module


def bitcode_of(function: Callable[..., object]) -> bytes:
    *arguments, result = (
        None if x is type(None) else x for x in get_type_hints(function, include_extras=True).values()
    )
    dispatcher, symbol = ingredient(function, False), symbol_of(f"{function.__module__}.{function.__name__}")
    dispatcher.compile(type_of(result)(*map(type_of, arguments)))
    (compiled,) = dispatcher.overloads.values()
    with global_compiler_lock:
        compiled.library._ensure_finalized()
    module = compiled.library._final_module.clone()
    module.link_in(binding.parse_assembly(str(_front(compiled, symbol))))
    for value in (*module.functions, *module.global_variables):
        if value.name != symbol and not value.is_declaration and not value.name.startswith("llvm."):
            value.linkage = "internal"
    return module.as_bitcode()
