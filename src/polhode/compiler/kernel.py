"""Kernels: machine code for a tape, compiled once and then found in the cache."""

import json
import threading
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

from polhode.compiler import cache as disk
from polhode.compiler import clock
from polhode.compiler.emit import emit
from polhode.compiler.targets import Target, host, load
from polhode.compiler.wiring import Dense, Indexed
from polhode.symbolic.graph import Tape

_lock = threading.RLock()
_loaded: dict[str, "Kernel"] = {}
_by_address: dict[int, "Kernel"] = {}
Instruction = Sequence[Any]  # As a tape's.


@dataclass(frozen=True)
class Kernel:
    """`address` is 0 if there is nothing to compute. `notes` is what its recipe wanted kept with it."""

    address: int
    notes: Any
    identity: str
    packed: bytes  # What it was compiled from. Its recipe would keep a whole model alive.
    engine: Any = None  # Owns the code.

    def source(self) -> tuple[Sequence[Instruction], Sequence[int], Indexed | Dense, bool]:
        """Its tape's instructions and outputs, its wiring, and whether it takes sines on lanes."""
        instructions, outputs, wiring, vector_sines = json.loads(zlib.decompress(self.packed))
        return instructions, outputs, (Indexed if "inputs" in wiring else Dense)(**wiring), vector_sines


class Source(NamedTuple):
    """What a kernel is compiled from. The `notes` are any that JSON holds."""

    tape: Tape
    wiring: Indexed | Dense
    notes: object
    vector_sines: bool = False


Recipe = Callable[[], Source]


def vector_lanes() -> int:
    """How many numbers this processor's widest registers hold."""
    features = host().features.split(",")
    return 8 if "+avx512f" in features else 4 if "+avx" in features else 2


@cache
def _context() -> str:
    """All that the code of a kernel depends on, besides its own graph."""
    import llvmlite

    sources = disk.source_digest("symbolic", "spatial", "compiler", "system", "formulations")
    return repr((sources, llvmlite.__version__, host()))


def kernel(identity: str, recipe: Recipe) -> Kernel:
    """The kernel known by `identity`. The recipe, with its derivatives, runs only on a miss."""
    return _loaded.get(identity) or _load(identity, lambda: _entry_of(recipe()))


def kernel_of_text(identity: str, text: Callable[[], str]) -> Kernel:
    """One that is given in LLVM's own words."""
    return _loaded.get(identity) or _load(identity, lambda: _entry(None, b"", text()))


def kernel_at(address: int) -> Kernel | None:
    """None for a function that was not made from a tape."""
    return _by_address.get(address)


def kernels() -> list[Kernel]:
    """All that this process has."""
    return [*_loaded.values()]


def object_code(compiled: Kernel, target: Target, symbol: str) -> bytes:
    """The same kernel for another processor, under a name of its own."""
    from llvmlite.binding import parse_assembly

    key = f"{_context()} {target.name} {compiled.identity}"
    if (code := disk.read(key)) is None:
        instructions, outputs, wiring, vector_sines = compiled.source()
        tape = cast(Tape, SimpleNamespace(instructions=instructions, outputs=outputs))
        with _lock:
            module, machine = (
                parse_assembly(emit(tape, wiring, vector_sines=vector_sines, name=symbol)),
                target.machine(),
            )
            module.triple, module.data_layout = target.triple, str(machine.target_data)
            for helper in (own for own in module.functions if own.name != symbol and not own.is_declaration):
                helper.linkage = "internal"
            disk.write(key, code := machine.emit_object(module))
    return code


def _load(identity: str, make_entry: Callable[[], bytes]) -> Kernel:
    with clock.paused(), _lock:
        if identity not in _loaded:
            key = _context() + identity
            entry = disk.read(key)
            if entry is None:
                disk.report_miss()
                entry = make_entry()
                disk.write(key, entry)
            head, _, rest = entry.partition(b"\n")
            notes, length = json.loads(head)
            address, engine = load(rest[length:], "kernel") if rest[length:] else (0, None)
            _loaded[identity] = _by_address[address] = Kernel(address, notes, identity, rest[:length], engine)
        return _loaded[identity]


def _entry_of(source: Source) -> bytes:
    tape, wiring, notes, vector_sines = source
    if not tape.outputs:
        return _entry(notes, b"", "")
    described = {field.name: getattr(wiring, field.name) for field in fields(wiring)}
    packed = json.dumps([tape.instructions, tape.outputs, described, vector_sines], default=int).encode()
    return _entry(notes, zlib.compress(packed, 1), emit(tape, wiring, vector_sines=vector_sines))


def _entry(notes: object, packed: bytes, text: str) -> bytes:
    from llvmlite.binding import parse_assembly

    code = host().machine().emit_object(parse_assembly(text)) if text else b""
    return json.dumps([notes, len(packed)]).encode() + b"\n" + packed + code
