"""An FMU's shared library for one platform: the runtime, the model's kernels and the C in `c/`, linked by Zig."""

import hashlib
import struct
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from polhode.compiler import targets
from polhode.compiler.kernel import Kernel, kernels, object_code
from polhode.compiler.targets import Target
from polhode.runtime.core import built
from polhode.runtime.core.jit import NATIVES

SOURCES = Path(__file__).parent / "c"
_OPTIONS = "-shared", "-O2", "-s", "-fvisibility=hidden", "-Wno-c23-extensions"
# An undefined symbol is to be an error everywhere. A library for macOS would be named after its scratch folder.
_LINKING = {"so": ["-Wl,-z,defs"], "dll": [], "dylib": ["-Wl,-install_name,unit.dylib"]}
_UNIVERSAL, _PAGE_BITS = 0xCAFEBABE, 14  # Its first word; and the larger page, which is Arm's.


class Platform(NamedTuple):
    triple: str
    for_zig: str
    ending: str
    older_folder: str = ""  # FMI 2's own name for it. Otherwise its folder is its key, as in FMI 3.


PLATFORMS = {
    "x86_64-linux": Platform("x86_64-unknown-linux-gnu", "x86_64-linux-gnu.2.17", "so", "linux64"),
    "aarch64-linux": Platform("aarch64-unknown-linux-gnu", "aarch64-linux-gnu.2.17", "so"),
    "x86_64-windows": Platform("x86_64-w64-windows-gnu", "x86_64-windows-gnu", "dll", "win64"),
    "x86_64-darwin": Platform("x86_64-apple-macos11", "x86_64-macos.11.0", "dylib", "darwin64"),
    "aarch64-darwin": Platform("arm64-apple-macos11", "aarch64-macos.11.0", "dylib"),
}


def folders(name: str, version: int) -> list[str]:
    """On Apple's Arm, some importers of FMI 2 look only in the folder for x86. A library there may hold both."""
    if version == 3:
        return [name]
    return [PLATFORMS[name].older_folder or name, *["darwin64"] * (name == "aarch64-darwin")]


def _symbol_of(kernel: Kernel) -> str:
    return "kernel_" + hashlib.sha256(kernel.identity.encode()).hexdigest()[:24]


def loaded_functions() -> dict[int, str]:
    """The symbols of all that this process has, by address."""
    from polhode.runtime.core.lift import routines

    found = {own.address: _symbol_of(own) for own in kernels() if own.address}
    found |= {own.address: targets.symbol_of(own.key) for own in NATIVES if own.is_loaded}
    return found | {address: f"plain_{name}" for name, address in routines().items()}


def universal(libraries: Sequence[bytes]) -> bytes:
    """One for macOS from those of its processors: a table, and then each on a page of its own."""
    table, body, page = struct.pack(">2I", _UNIVERSAL, len(libraries)), b"", 1 << _PAGE_BITS
    for code in libraries:
        body += bytes(-len(body) % page)
        processor, variant = struct.unpack_from("<2I", code, 4)
        table += struct.pack(">5I", processor, variant, page + len(body), len(code), _PAGE_BITS)
        body += code
    return table.ljust(page, b"\0") + body


def library(
    platform: Platform, version: int, functions: Sequence[str], files: Mapping[str, bytes], *, avx2: bool
) -> bytes:
    """`files` are those that the C includes."""
    cpu = ("x86-64-v3" if avx2 else "x86-64") if platform.triple.startswith("x86_64") else "generic"
    target, natives = (
        Target(platform.triple, cpu, is_loaded=False),
        {targets.symbol_of(own.key): own for own in NATIVES if own.is_loaded},
    )
    own_kernels = {_symbol_of(own): own for own in kernels()}
    with tempfile.TemporaryDirectory() as name:
        folder, objects = Path(name), list[Path]()
        for file, content in files.items():
            (folder / file).write_bytes(content)
        for symbol in (own for own in functions if own in natives or own in own_kernels):
            objects.append(folder / f"{symbol}.o")
            objects[-1].write_bytes(
                built.machine_code(natives[symbol].key, target)
                if symbol in natives
                else object_code(own_kernels[symbol], target, symbol)
            )
        (listed := folder / "objects.txt").write_text(
            "\n".join(own.name for own in objects), encoding="ascii"
        )
        options = ["-target", platform.for_zig, f"-DNEEDS_AVX2={int(cpu == 'x86-64-v3')}", *_OPTIONS]
        # Zig's cache knows a file by its path, so two exports at once must not both include "./model.h".
        options += [f"-I{folder}", *_LINKING[platform.ending]]
        output = folder / f"unit.{platform.ending}"
        command: list[str | Path] = [
            sys.executable,
            "-m",
            "ziglang",
            "cc",
            *options,
            SOURCES / f"fmi{version}.c",
            f"@{listed.name}",
            "-o",
            output,
        ]
        if (done := subprocess.run(command, cwd=folder, capture_output=True, text=True)).returncode:
            raise RuntimeError(f"Zig could not link the FMU for {platform.for_zig}.\n{done.stderr}")
        return output.read_bytes()
