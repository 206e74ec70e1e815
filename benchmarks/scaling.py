"""Ratios of polhode to itself: users' functions, the choice of method, and start-up."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from problems import STIFF_ARM
from timing import best_times, machine, table

import polhode as ph

simulate = partial(ph.simulate, times=2, progress=False)


def ratio(what, first, second, rounds=5):
    a, b = best_times(first, second, rounds=rounds)
    return what, f"{a:.3g} s", f"{b:.3g} s", f"{a / b:.2f}×"


def sprung(as_function, bodies):
    def spring(stiffness):
        def force(t, m, other):
            d = m.position - other.position
            length = np.linalg.norm(d)
            return -stiffness * (length - 1.0) * d / length

        return force

    model = ph.Model(gravity=(0, 0, -9.81))
    end = model.ground.at()
    for i in range(bodies):
        body = model.add(ph.RigidBody(shape=ph.Box(0.2, 0.1, 0.1), mass=1, position=(1.2 * i + 1.1, 0, 0)))
        eye = body.at((-0.1, 0, 0))
        if as_function:
            model.add(ph.Force(eye, spring(500.0 + i), reads=[end], reaction=end))
        else:
            model.add(ph.SpringDamper(end, eye, stiffness=500.0 + i, rest_length=1.0))
        end = body.at((0.1, 0, 0))
    return model


def functions():
    for bodies, steps in ((1, 100_000), (100, 20_000)):
        runs = [
            partial(simulate, sprung(as_function, bodies), steps * 1e-4, step=1e-4)
            for as_function in (True, False)
        ]
        positions = [(result := run()).final[result.model.bodies[-1]].position for run in runs]
        assert np.abs(positions[0] - positions[1]).max() < 1e-5
        yield ratio(f"{bodies} spring(s) as functions against built in, {steps:,} steps", *runs, rounds=9)


def stiff():
    model = STIFF_ARM.build()

    settings = [(method, 10.0**-k) for method in ("rk", "radau", "alpha") for k in range(5, 11)]
    runs = {
        setting: partial(simulate, model, STIFF_ARM.t_end, method=setting[0], tolerance=setting[1])
        for setting in settings
    }
    by_hand = {setting: run for setting, run in runs.items() if STIFF_ARM.error(run().final) < 1e-8}
    best = list(by_hand)[np.argmin(best_times(*by_hand.values(), rounds=2))]
    chosen = partial(simulate, model, STIFF_ARM.t_end)
    error = STIFF_ARM.error(chosen().final)
    yield ratio(
        f"The stiff arm at defaults (error {error:.0e}) against the best by hand, {best}",
        chosen,
        by_hand[best],
    )


BASELINE = "import casadi, numba\n@numba.njit(cache=True)\ndef f(x):\n    return x + 1\nf(1.0)\n"
PENDULUM = """import polhode as ph
model = ph.Model(gravity=(0, 0, -9.81))
arm = model.add(ph.RigidBody("arm", shape=ph.Box(1.0, 0.1, 0.1), density=1000, position=(0.5, 0, 0)))
model.add(ph.Revolute(model.ground, arm, at=(0, 0, 0), axis=(0, 1, 0)))
ph.simulate(model, 5.0)[arm].position
"""
BALL = """import polhode as ph
model = ph.Model(gravity=(0, 0, -9.81))
model.add(ph.Obstacle(ph.Plane()))
ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1, position=(0, 0, 1), velocity=(1, 0, 0)))
model.add(ph.Contact(restitution=0.5, friction=0.3))
ph.simulate(model, 3.0)[ball].position
"""
GO1 = f"""import sys
sys.path.insert(0, {str(Path(__file__).resolve().parent)!r})
from robot_scenes import legged
legged("Go1", "stand").run(1.0)
"""


def start_up():
    with tempfile.TemporaryDirectory() as folder:

        def process(name, text, fresh=False):
            script = Path(folder, name)
            script.write_text(text)

            def run():
                cache = tempfile.mkdtemp(dir=folder) if fresh else folder
                subprocess.run(
                    [sys.executable, script], check=True, env=os.environ | {"POLHODE_CACHE": cache}
                )

            return run

        baseline = process("baseline.py", BASELINE)
        yield ratio(
            "First start ever against importing CasADi and Numba",
            process("first.py", PENDULUM, True),
            baseline,
            3,
        )
        yield ratio("A first ball on a floor against the same", process("ball.py", BALL, True), baseline, 2)
        yield ratio("A first Go1 on a floor against the same", process("go1.py", GO1, True), baseline, 2)
        yield ratio("Later starts against the same", process("later.py", PENDULUM), baseline, 7)


if __name__ == "__main__":
    print(machine())
    parts = (functions, stiff, start_up)
    wanted = [part for part in parts if part.__name__ in sys.argv or len(sys.argv) == 1]
    table(("Comparison", "First", "Second", "Ratio"), (row for part in wanted for row in part()))
