"""Exported FMUs against `Simulation`: under FMPy without polhode, under libcosim, and on other platforms.

The last need Debian's wine, qemu-user, libc6-arm64-cross and llvm. It installs the importers by itself.

Each model runs for 500 steps of 2 ms. A cell gives the largest difference of the last outputs from
`Simulation`'s, as a share of the largest of them or of 1. FMPy validates the file, and runs it in an
environment without polhode. Both timed loops are in Python, and read the outputs at each step.
"""

import hashlib
import json
import os
import re
import struct
import subprocess
import sys
import tempfile
import time
import xml.etree.ElementTree as ElementTree
import zipfile
from pathlib import Path

import numpy as np
from timing import machine, table

import polhode as ph

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests"))
STEP, COUNT, ROUNDS = 0.002, 500, 5
CODE_SIGNATURE, AD_HOC = 0x1D, 2  # Mach-O's command, and a flag in it.
WHOLE = "tumbling box"  # The one that is exported for all platforms.
OTHERS = {
    "x86_64-windows": ("x86_64-windows-gnu", "dll", ["wine"]),
    "aarch64-linux": ("aarch64-linux-gnu", "so", ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]),
}
IN_FMPY = f"""
import ctypes, importlib.util, json, sys, time
import fmpy, fmpy.validation
assert importlib.util.find_spec("polhode") is None and not fmpy.validation.validate_fmu(sys.argv[1])
description = fmpy.read_model_description(sys.argv[1])
unit, took = fmpy.instantiate_fmu(fmpy.extract(sys.argv[1], sys.argv[1] + "-unpacked"), description), []
numbers = [own.variable.valueReference for own in description.outputs]
numbers, outputs = (ctypes.c_uint * len(numbers))(*numbers), (ctypes.c_double * len(numbers))()
for _ in range({ROUNDS}):
    unit.reset(), unit.setupExperiment(), unit.enterInitializationMode(), unit.exitInitializationMode()
    began = time.process_time()
    for k in range({COUNT}):
        unit.doStep(k * {STEP}, {STEP})
        unit.fmi2GetReal(unit.component, numbers, len(numbers), outputs)
    took.append(time.process_time() - began)
print(json.dumps([min(took), list(outputs)]))
"""
IN_COSIM = f"""
import json, os, sys
from libcosimpy.CosimExecution import CosimExecution
from libcosimpy.CosimObserver import CosimObserver
from libcosimpy.CosimSlave import CosimLocalSlave
execution = CosimExecution.from_step_size(step_size=round({STEP} * 1e9))
index = execution.add_local_slave(local_slave=CosimLocalSlave(fmu_path=sys.argv[1], instance_name="unit"))
execution.add_observer(observer=(observer := CosimObserver.create_last_value()))
assert execution.step(step_count={COUNT})
outputs = observer.last_real_values(slave_index=index, variable_references=json.loads(sys.argv[2]))
print(json.dumps(list(outputs)), flush=True)
os._exit(0)  # Its threads can keep it from ending.
"""


def four_bar():
    from rigs import four_bar

    return four_bar(), {
        "inputs": ["A"],
        "outputs": [("A", "coordinate"), ("coupler", "velocity"), ("D", "force")],
    }


def beam():
    from beam_rigs import cantilever

    model, _, tip = cantilever("cable", 8, gravity=(0, -9.81, 0), damping=1e-3)
    return model, {"inputs": [(tip, "force")], "outputs": [(tip, "position"), (tip, "velocity")]}


def go1():
    from robot_scenes import legged

    scene = legged("Go1", "squat")
    joints = [scene.model.joints[name] for name in scene.servos]
    outputs = [(scene.watched[0], "position"), *((joint, "coordinate") for joint in joints)]
    return scene.model, {"inputs": joints, "outputs": outputs, "step": STEP, "start": scene.start}


def tumbling():
    """With no method given: impacts, lasting contact, and an Event that switches a rule."""
    from contact_rigs import box, on_a_floor
    from rigs import turn

    model, floor = on_a_floor(friction=0.1, restitution=0.3)
    body = box(model, (0, 0, 0.4), rotation=turn(0.3, 0.4, 0.1), velocity=(2, 0, 0))
    model.add(ph.Event(lambda t: t > 0.81, engage=model.add(ph.Contact(friction=0.9), active=False)))
    return model, {"outputs": [(body, "position"), (body, "velocity"), ((floor, body), "force")]}


def is_signed(code):
    """Whether a Mach-O file has an ad-hoc signature, with the right hash of each page before it."""
    place = 32
    for _ in range(struct.unpack_from("<I", code, 16)[0]):
        command, size, first = struct.unpack_from("<3I", code, place)
        if command == CODE_SIGNATURE:
            directory = first + struct.unpack_from(">I", code, first + 16)[0]
            flags, hashes, _, _, _, end, page_bits = struct.unpack_from(">6I3xB", code, directory + 12)
            pages = (code[k : min(k + 2**page_bits, end)] for k in range(0, end, 2**page_bits))
            digests = b"".join(hashlib.sha256(page).digest() for page in pages)
            return flags & AD_HOC and end == first and code.startswith(digests, directory + hashes)
        place += size
    return False


def inspect_for_macos(folder, version):
    """Its libraries cannot run here. They must export what Linux's does, and need nothing but libSystem."""
    binaries = folder / "binaries"
    (linux,) = (binaries / ("linux64" if version == 2 else "x86_64-linux")).iterdir()
    wanted = {f"_{name}" for name in printed("llvm-nm", "-DjU", linux).split()}
    places = [("x86_64", "darwin64" if version == 2 else "x86_64-darwin"), ("arm64", "aarch64-darwin")]
    for processor, place in places + [("arm64", "darwin64")] * (version == 2):
        path = binaries / place / f"{linux.stem}.dylib"
        symbols = printed("llvm-nm", "-gm", f"--arch={processor}", path).splitlines()
        assert all(line.endswith("(from libSystem)") for line in symbols if "(undefined)" in line)
        exported = {line.split()[-1] for line in symbols if " _fmi" in line and "__text" in line}
        assert exported == {name for name in wanted if name.startswith("_fmi")} and len(exported) > 30
        libraries = printed("llvm-objdump", "--macho", "--dylibs-used", f"--arch={processor}", path)
        assert re.findall(r"\t(/\S+)", libraries) == ["/usr/lib/libSystem.B.dylib"]
    code = (binaries / "aarch64-darwin" / f"{linux.stem}.dylib").read_bytes()
    assert is_signed(code) and not is_signed(code[:5000] + bytes([code[5000] ^ 1]) + code[5001:])
    assert version == 3 or code in (binaries / "darwin64" / f"{linux.stem}.dylib").read_bytes()


def live_run(model, options):
    live, took = ph.Simulation(model, record=False, **options), []
    start = live.state
    for _ in range(ROUNDS):
        live.state, began = start, time.process_time()
        for _ in range(COUNT):
            outputs = live.advance(STEP)
        took.append(time.process_time() - began)
    return min(took), outputs


def printed(*command):
    variables = {name: x for name, x in os.environ.items() if name != "PYTHONPATH"} | {"WINEDEBUG": "-all"}
    return subprocess.check_output([*map(str, command)], env=variables, text=True)


def row(title, model, options, folder):
    is_whole = title == WHOLE

    def gap(found):
        return f"{np.abs(np.subtract(found, expected)).max() / max(1, np.abs(expected).max()):.0e}"

    (ours, expected), python = live_run(model, options), folder / "bare" / "bin" / "python"
    ph.export_fmu(
        model,
        older := folder / f"{title[:2]}2.fmu",
        platforms=None if is_whole else "x86_64-linux",
        **options,
    )
    took, found = json.loads(printed(python, "-c", IN_FMPY, older))
    ph.export_fmu(
        model, newer := folder / "unit.fmu", version=3, platforms=None if is_whole else [*OTHERS], **options
    )
    zipfile.ZipFile(newer).extractall(folder)
    if is_whole:
        inspect_for_macos(folder, 3)
        inspect_for_macos(Path(f"{older}-unpacked"), 2)
    root = ElementTree.parse(folder / "modelDescription.xml").getroot()
    numbers = [int(own.get("valueReference")) for own in root.iter("Output")]
    cells = [gap(json.loads(printed(python, "-c", IN_COSIM, older, numbers).splitlines()[-1]))]
    for name, (_, ending, emulator) in OTHERS.items():
        arguments = root.get("instantiationToken"), STEP, COUNT, numbers[0], len(numbers)
        lines = printed(
            *emulator, folder / f"{name}.exe", folder / "binaries" / name / f"unit.{ending}", *arguments
        )
        cells.append(gap(np.array(lines.split(), float)))
    return (
        title,
        gap(found),
        f"{1e6 * took / COUNT:.3g} against {1e6 * ours / COUNT:.3g} ({ours / took:.2f}×)",
        *cells,
    )


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        printed(sys.executable, "-m", "venv", folder / "bare")
        printed(
            folder / "bare" / "bin" / "pip",
            "install",
            "-q",
            "--no-compile",
            "--no-deps",
            "fmpy",
            "libcosimpy",
        )
        printed(
            folder / "bare" / "bin" / "pip", "install", "-q", "--no-compile", "attrs", "lark", "lxml", "numpy"
        )
        for name, (target, *_) in OTHERS.items():
            printed(
                sys.executable,
                "-m",
                "ziglang",
                "cc",
                "-target",
                target,
                "-O2",
                HERE / "fmu_importer.c",
                "-o",
                folder / f"{name}.exe",
            )
        cases = {"four-bar": four_bar, "beam": beam, "Go1, squatting": go1, WHOLE: tumbling}
        table(
            (
                "Model",
                "FMPy",
                "A step, µs, against Simulation",
                "libcosim",
                "Windows, under Wine",
                "Arm, under QEMU",
            ),
            (row(title, *case(), folder) for title, case in cases.items()),
        )
