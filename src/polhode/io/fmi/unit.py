"""The FMU's file."""

import hashlib
import json
import uuid
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from polhode.arguments import LARGEST
from polhode.compiler.targets import symbol_of
from polhode.io.fmi import binary
from polhode.io.fmi.description import Variable, description
from polhode.io.fmi.image import Image, image_of
from polhode.runtime.constraints.scene import ContactState
from polhode.runtime.core.exchange import Exchange
from polhode.runtime.core.run import RunState
from polhode.runtime.worlds import pilot
from polhode.runtime.worlds.addresses import word_of
from polhode.simulation.unattended import Unattended


def _in_c(text: str) -> str:
    """Byte by byte, since it is the user's."""
    return '"' + "".join(f"\\{byte:03o}" for byte in text.encode()) + '"'


def _header(run: Unattended, image: Image, token: str, variables: Sequence[Variable]) -> bytes:
    """What `c/instance.h` needs to know of this model."""
    exchange = run.pilot.exchange
    state, entry = exchange.run.state, symbol_of(pilot.advance.key)
    points = state.points if isinstance(state, ContactState) else np.zeros(0)
    addresses = {
        "SETUP": run.pilot.address + 8 * word_of(pilot.Pilot, "setup"),
        "PILOT": run.pilot.address,
        "STATE": state.address,
        "REACHED": state.address + 8 * word_of(RunState, "reached"),
        "VALUES": run.values.ctypes.data,
        "OUTPUTS": run.outputs.ctypes.data,
        **{
            name.upper(): exchange.address + 8 * word_of(Exchange, name)
            for name in ("t", "dt", "clock_error")
        },
    }
    numbers = {f"AT_{name}": image.offset_of(address) for name, address in addresses.items()} | {
        "IMAGE_BYTES": image.size,
        "RELOCATIONS": len(image.relocations),
        "STATE_BYTES": state.words.nbytes - points.nbytes,
        "POINT_BYTES": points.itemsize,
        "POINT_ROOM": len(points),
        "POINT_COUNT_WORD": word_of(ContactState, "point_count"),
        "STEP": pilot.STEP,
        "RESTORED": pilot.RESTORED,
        "VALUE_COUNT": len(run.values),
        "VARIABLE_COUNT": len(variables),
    }
    faults = [f"case {status}: return {json.dumps(text)};" for status, text in run.faults.items()]
    ranges = [
        f"{{{-LARGEST if own.least is None else own.least}, {LARGEST if own.most is None else own.most}}}"
        for own in variables[: 1 + len(run.values)]
    ]
    lines = [
        *(f"#define {name} {number}" for name, number in numbers.items()),
        f"#define TOKEN {json.dumps(token)}",
        f"#define NAMES {', '.join(_in_c(own.name) for own in variables)}",
        f"#define RANGES {', '.join(ranges)}",
        f"#define FAULTS {' '.join(faults)}",
        f"#define ADVANCE {entry}",
        *(f"void {name}(void);" for name in image.functions if not name.startswith("plain_")),
        f"#define FUNCTIONS {', '.join(f'(void *){name}' for name in image.functions)}",
    ]
    return "\n".join([*lines, ""]).encode()


def write(
    path: Path,
    run: Unattended,
    variables: Sequence[Variable],
    *,
    name: str,
    tool: str,
    version: int,
    platforms: Sequence[str],
    avx2: bool,
) -> None:
    _ = pilot.advance.address  # Only what is loaded is found.
    image = image_of(run.pilot.address, [run], binary.loaded_functions())
    packed, functions = image.packed(), [*image.functions, symbol_of(pilot.advance.key)]
    token = str(uuid.UUID(bytes=hashlib.sha256(packed + repr((variables, functions)).encode()).digest()[:16]))
    files = {"model.h": _header(run, image, token, variables), "image.bin": packed}
    t_start, step = run.pilot.exchange.t, run.integrator.options.step
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "modelDescription.xml", description(version, name, token, tool, variables, t_start, step)
        )
        libraries: dict[str, list[bytes]] = {}
        for own in platforms:
            platform = binary.PLATFORMS[own]
            code = binary.library(platform, version, functions, files, avx2=avx2)
            for folder in binary.folders(own, version):
                libraries.setdefault(f"binaries/{folder}/{name}.{platform.ending}", []).append(code)
        for place, (first, *others) in libraries.items():
            archive.writestr(place, binary.universal([first, *others]) if others else first)
