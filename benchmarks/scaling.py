"""Ratios of polhode to itself: users' functions, and the choice of method.

Each run traces every user function again, which takes a fraction of a millisecond apiece.
"""

import sys
from functools import partial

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


if __name__ == "__main__":
    print(machine())
    parts = (functions, stiff)
    wanted = [part for part in parts if part.__name__ in sys.argv or len(sys.argv) == 1]
    table(("Comparison", "First", "Second", "Ratio"), (row for part in wanted for row in part()))
