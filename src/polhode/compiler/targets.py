"""The processors that code is made for, and how object code is loaded into this process."""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from polhode.compiler.subnormals import flush_function

if TYPE_CHECKING:
    from llvmlite.binding import ExecutionEngine, TargetMachine

# What x86-64-v3 asks for: Intel's since 2013 and AMD's since 2015, but for some Atoms.
_LEVEL_3 = {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}


class Target(NamedTuple):
    """Code that `is_loaded` here may lie anywhere in memory. Any other goes into a shared library."""

    triple: str
    cpu: str
    features: str = ""
    is_loaded: bool = True

    @property
    def name(self) -> str:
        return f"{self.triple}-{self.cpu}{'' if self.is_loaded else '-shared'}"

    def machine(self, level: int = 2) -> "TargetMachine":
        import llvmlite.binding as llvm

        if self.triple != host().triple:
            llvm.initialize_all_targets()
            llvm.initialize_all_asmprinters()
        placing = {"jit": True} if self.is_loaded else {"reloc": "pic", "codemodel": "small"}
        target = llvm.Target.from_triple(self.triple)
        return target.create_target_machine(cpu=self.cpu, features=self.features, opt=level, **placing)


@cache
def host() -> Target:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())


@cache
def baseline() -> Target:
    """That of the runtime: the newest of a few common levels that this processor has."""
    own = host()
    if not own.triple.startswith("x86_64"):
        return Target(own.triple, "generic")
    has_level_3 = {f"+{name}" for name in _LEVEL_3} <= {*own.features.split(",")}
    return Target(own.triple, "x86-64-v3" if has_level_3 else "x86-64")


def symbol_of(key: str) -> str:
    """That of a function of the runtime, from its module's name and its own."""
    return re.sub(r"\W", "_", key.partition("-")[0])


def optimized(bitcode: bytes, target: Target) -> bytes:
    """The object code of a function of the runtime, with all else private to it."""
    import llvmlite.binding as llvm

    module, machine = llvm.parse_bitcode(bitcode), target.machine(3)
    flush = llvm.parse_assembly(flush_function(target.triple))
    for own in (module, flush):
        own.triple, own.data_layout = target.triple, str(machine.target_data)
    module.link_in(flush)
    for function in (own for own in module.functions if own.name == "flush_subnormals"):
        function.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    # Most loops are over a few coordinates, and would never leave the preamble of an unrolled one.
    tuning.loop_vectorization, tuning.loop_interleaving, tuning.loop_unrolling = True, False, False
    tuning.slp_vectorization = True
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    assert not any("numba.dynamic" in own.name for own in module.global_variables), "it holds an address"
    return machine.emit_object(module)


def load(code: bytes, symbol: str) -> tuple[int, "ExecutionEngine"]:
    """The symbol's address, and what owns the code."""
    import llvmlite.binding as llvm

    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), baseline().machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine.get_function_address(symbol), engine
