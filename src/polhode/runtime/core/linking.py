"""What LLVM is told about the runtime's code, and when it optimises it.

Left to itself, Numba optimises each function and makes its machine code once more for every level of callers
above it. Here a function is an *ingredient*, and only a whole entry is optimised: once, with all else private to it.
"""

from types import SimpleNamespace

from llvmlite import binding, ir
from numba.core.base import BaseContext
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typing import Context

from polhode.runtime.core.record import set_apart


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


class _Whole(JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: ir.Module) -> None:
        _promise(module)
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr and not function.is_declaration:
                function.linkage = "internal"
        tuning = binding.create_pipeline_tuning_options(speed_level=3)
        # Most loops are over a few coordinates, and would never leave the preamble of an unrolled one.
        tuning.loop_vectorization, tuning.loop_interleaving, tuning.loop_unrolling = True, False, False
        tuning.slp_vectorization = True
        builder = binding.create_pass_builder(self.codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _Ingredient(_Whole):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> SimpleNamespace:
        return SimpleNamespace(set_env=lambda *_: None)


class IngredientCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Context, target: BaseContext, _: None, *others: object) -> None:
        super().__init__(typing, target, _Ingredient(target.codegen(), "ingredient"), *others)


class EntryCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Context, target: BaseContext, _: None, *others: object) -> None:
        library = _Whole(target.codegen(), "entry")
        library.enable_object_caching()
        super().__init__(typing, target, library, *others)
