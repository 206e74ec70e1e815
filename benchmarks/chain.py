"""The spatial chain beside Exudyn: whole repeated calls of 1,000 generalised-α steps of 1 ms.

The links are of 1 m and 1 kg, on skew hinges. Both engines have a spectral radius of 0.9.
"""

from functools import partial

import numpy as np
from exudyn_peer import Twin
from problems import chain
from timing import best_times, machine, table

import polhode as ph


def compare(links):
    model = chain(links)
    tip = model.bodies[-1].at((0.5, 0, 0))
    ours = partial(ph.simulate, model, 1.0, step=1e-3, times=2, progress=False)
    found = ours().final[tip].position
    solvers = ("EigenSparse", "EXUdense") if links <= 10 else ("EigenSparse",)
    rivals = [(Twin(model, node), node, solver) for node in ("lie", "euler") for solver in solvers]
    solves = [partial(twin.solve, 1.0, 1000, solver=solver) for twin, _, solver in rivals]
    own, *theirs = best_times(ours, *solves, rounds=max(2, min(20, 300 // links)))
    twin, node, solver = rivals[np.argmin(theirs)]
    apart = np.abs(twin.position(tip) - found).max()
    return (
        f"{links:,}",
        f"{own * 1e3:.4g}",
        f"{min(theirs) * 1e3:.5g}",
        f"{min(theirs) / own:.1f}×",
        f"{apart:.0e}",
        f"{node}, {solver}",
    )


if __name__ == "__main__":
    print(machine())
    table(
        ("Links", "polhode, µs a step", "Exudyn, µs a step", "Ratio", "Tips apart, m", "Exudyn's best"),
        map(compare, (2, 10, 100, 1000)),
    )
