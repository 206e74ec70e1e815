"""Whole processes against one that imports Numba and makes one cached call: python benchmarks/start_up.py [PYTHON]

A first start has empty caches, Matplotlib's too. Each process keeps its best of five turns.
PYTHON is that of another environment with polhode, such as a fresh one. Numba and the robot's files come from this one.
"""

import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from robot_scenes import find
from timing import machine, table

ROUNDS = 5
BARE_CALL = "import numba\n@numba.njit(cache=True)\ndef f(x):\n    return x + 1\nf(1.0)\n"
README = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
PLOTTED = re.search(r"```python\n(.*?)```", README, re.DOTALL)[1]
PENDULUM, _ = PLOTTED.split("result.plot(")
BALL = """import polhode as ph
model = ph.Model(gravity=(0, 0, -9.81))
model.add(ph.Obstacle(ph.Plane()))
ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1, position=(0, 0, 1), velocity=(1, 0, 0)))
model.add(ph.Contact(restitution=0.5, friction=0.3))
assert abs(ph.simulate(model, 3.0).final[ball].position[2] - 0.1) < 1e-3
"""
GO1 = f"""import polhode as ph
model = ph.read_urdf({str(find("go1.urdf"))!r}, floating=True, position=(0, 0, 0.32))
model.add(ph.Obstacle(ph.Plane()))
model.add(ph.Contact(friction=0.8))
stance = dict(hip=0.0, thigh=0.8, calf=-1.6)
pose = {{f"{{leg}}_{{part}}_joint": stance[part] for leg in ("FL", "FR", "RL", "RR") for part in stance}}
for name, target in pose.items():
    model.add(ph.JointSpringDamper(model[name], stiffness=60, damping=1.5, offset=target))
result = ph.simulate(model, 1.0, step=2e-3, start=model.state(coordinates=pose))
assert 0.25 < result.final[model.bodies[0]].position[2] < 0.32
"""
ONE_LINE = """from matplotlib.figure import Figure
figure = Figure()
figure.subplots().plot([0, 1])
figure.savefig("line.png")
"""
# Each script, and whether its caches are empty.
STARTS = {
    "The README's pendulum, less its plot: first": (PENDULUM, True),
    "The same, later": (PENDULUM, False),
    "With its plot: first": (PLOTTED, True),
    "With its plot, later": (PLOTTED, False),
    "Matplotlib alone, for one line, later": (ONE_LINE, False),
    "A first ball on a floor": (BALL, True),
    "A first Go1 on a floor": (GO1, True),
}


def seconds(python, script, cache):
    """Of the processor, and by the clock."""
    variables = os.environ | {"POLHODE_CACHE": cache, "MPLCONFIGDIR": cache, "OPENBLAS_NUM_THREADS": "1"}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    if python != sys.executable:
        variables.pop("PYTHONPATH", None)

    def clocks():
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([used.ru_utime + used.ru_stime, time.perf_counter()])

    began = clocks()
    done = subprocess.run([python, script], cwd=script.parent, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return clocks() - began


def rows(python):
    starts = {"A bare cached Numba call": (BARE_CALL, False)} | STARTS
    best = dict.fromkeys(starts, np.inf)
    with tempfile.TemporaryDirectory() as folder:
        scripts = [Path(folder, f"start_{k}.py") for k in range(len(starts))]
        for script, (text, _) in zip(scripts, starts.values(), strict=True):
            script.write_text(text, encoding="utf-8")
        for _ in range(ROUNDS):  # The first fills the cache of the later starts.
            for script, (name, (text, is_first)) in zip(scripts, starts.items(), strict=True):
                cache = tempfile.mkdtemp(dir=folder) if is_first else folder
                took = seconds(sys.executable if text is BARE_CALL else python, script, cache)
                best[name] = np.minimum(best[name], took)
    bare = next(iter(best.values()))
    for name, took in best.items():
        yield name, f"{took[0]:.2f}", *(f"{ratio:.2f}×" for ratio in took / bare)


if __name__ == "__main__":
    print(machine())
    python = os.path.abspath(sys.argv[1]) if sys.argv[1:] else sys.executable
    table(("Process", "Processor time, s", "Ratio", "By the clock"), rows(python))
