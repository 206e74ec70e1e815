"""The runtime as object code: it needs no Numba, follows an edit, and serves other processors."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zlib
from pathlib import Path

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest
from packaging.requirements import Requirement
from rigs import close, pendulum

import polhode as ph
from polhode.compiler import targets
from polhode.runtime.core import built, driver

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))
FIRST_LLVMLITE = {22: "0.48"}  # With each version of LLVM.
RUN = """
import sys
import polhode as ph
from polhode.compiler import targets
{}
model = ph.Model(gravity=(0, 0, -10))
stone = model.add(ph.PointMass(mass=1))
print(ph.simulate(model, 1.0).final[stone].position[2].round(9), "numba" in sys.modules)
"""


def python(text, **variables):
    return subprocess.check_output(
        [sys.executable, "-c", text], env=os.environ | variables, text=True
    ).split()


def test_a_run_imports_no_numba():
    assert python(RUN.format(""), NUMBA_DISABLE_JIT="1") == ["-5.0", "False"]


def test_an_edit_to_the_runtime_is_picked_up(tmp_path):
    shutil.copytree(Path(ph.__file__).parent, tmp_path / "polhode")
    path = tmp_path / "polhode/runtime/core/batch.py"
    path.write_text(
        path.read_text(encoding="utf-8").replace("    faults = 0\n", "    faults = 7\n"), encoding="utf-8"
    )
    text = "from polhode.runtime.core.batch import Batch, work; print(work(Batch(), 0))"
    assert python(text) == ["0"] and python(text, PYTHONPATH=str(tmp_path)) == ["7"]


def test_a_processor_without_avx_makes_its_own_code():
    older = "targets.baseline = lambda: targets.Target(targets.host().triple, 'generic')"
    assert python(RUN.format(older)) == ["-5.0", "False"]


@pytest.mark.parametrize(
    ("triple", "head"), [("aarch64-linux-gnu", b"\x7fELF"), ("x86_64-w64-windows-gnu", b"\x64\x86")]
)
def test_the_bitcode_serves_other_platforms(triple, head):
    assert built.machine_code(driver.advance.key, targets.Target(triple, "generic")).startswith(head)


def test_the_bitcode_calls_only_what_every_platform_has():
    """That is C's library, and LLVM's functions for any processor. Numba's own helpers are absent in a run."""
    called = set()
    for path in built.FOLDER.glob("*.bc"):
        module = llvm.parse_bitcode(zlib.decompress(path.read_bytes()))
        called |= {own.name for own in (*module.functions, *module.global_variables) if own.is_declaration}
    in_c = {
        "calloc",
        "realloc",
        "free",
        "abort",
        "acos",
        "asin",
        "atan",
        "atan2",
        "hypot",
        "log2",
        "sqrt",
        "tan",
    }
    others = {name for name in called - in_c if not re.match(r"llvm\.(?!x86|aarch64)", name)}
    assert others == {"flush_subnormals"}  # `targets.optimized` adds it for each target.


def test_every_llvmlite_that_is_allowed_reads_the_bitcode():
    """LLVM reads that of older versions only."""
    assert f"llvmlite>={FIRST_LLVMLITE[llvm.llvm_version_info[0]]}" in PROJECT["project"]["dependencies"]


def test_a_single_call_takes_only_what_it_can_read():
    arm, q = ph.dynamics(pendulum()[0]), np.zeros(1)
    for own in (
        q,
        q,
        [0],
        np.zeros(1, int),
        np.zeros(1, np.float32),
        np.zeros(1, ">f8"),
        np.zeros((1, 4))[:, 1],
    ):
        close(arm.forward(own, q, own + np.ones(1, np.float32)), [1.5 * 9.81 + 1.5], 1e-12)
    for own in (np.zeros(2), np.full(1, np.nan)):
        with pytest.raises(ph.ModelError):
            arm.forward(q, q, own)


def test_the_numba_in_use_is_allowed_and_releases_to_come_are_not():
    listed = *PROJECT["build-system"]["requires"], *PROJECT["project"]["optional-dependencies"]["dev"]
    (allowed,) = {x.specifier for x in map(Requirement, listed) if x.name == "numba"}
    assert numba.__version__ in allowed and "0.999" not in allowed
