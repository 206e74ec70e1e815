"""Building the package compiles its runtime, on all cores. An earlier build of the same source is kept."""

import os
import subprocess
import sys
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

MOST_PROCESSES = 6  # Each takes about a gigabyte.


class Runtime(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, list[str]]) -> None:
        runtime, count = (
            Path(self.root, "src", "polhode", "runtime"),
            min(os.cpu_count() or 1, MOST_PROCESSES),
        )
        (runtime / "built").mkdir(exist_ok=True)
        for claim in (runtime / "built").glob("*.claim"):
            claim.unlink()
        command = [sys.executable, "-P", runtime / "lowering" / "__main__.py"]
        builders = [subprocess.Popen([*command, str(k), str(count)]) for k in range(count)]
        if sum(abs(builder.wait()) for builder in builders):
            raise RuntimeError("polhode's runtime could not be compiled. The cause is printed above.")
        build_data["artifacts"] += ["src/polhode/runtime/built/*.bc", "src/polhode/runtime/built/*.o"]
