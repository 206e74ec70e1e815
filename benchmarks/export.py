"""Exported FMUs against `Simulation`: under FMPy without polhode, under libcosim, and on other platforms.

The last need Debian's wine, qemu-user and libc6-arm64-cross. It installs the importers by itself.
"""

import json
import os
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
    def gap(found):
        return f"{np.abs(np.subtract(found, expected)).max() / max(1, np.abs(expected).max()):.0e}"

    (ours, expected), python = live_run(model, options), folder / "bare" / "bin" / "python"
    ph.export_fmu(model, older := folder / f"{title[0]}2.fmu", platforms="x86_64-linux", **options)
    took, found = json.loads(printed(python, "-c", IN_FMPY, older))
    ph.export_fmu(model, newer := folder / "unit.fmu", version=3, platforms=[*OTHERS], **options)
    zipfile.ZipFile(newer).extractall(folder)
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
        cases = {"four-bar": four_bar, "beam": beam, "Go1, squatting": go1}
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
