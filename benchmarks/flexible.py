"""Flexible bodies: beside Exudyn at equal accuracy, against their own size, and the reduction of a large mesh.

Name any of cable, beam, reduced, stiffened, size and reduction to run only those.

Each body hangs from a ball joint and falls for 1 s: a `Cable2D` of 64 elements, a level arc of 32 `Beam`
elements, and a `FlexibleBody` reduced to 20 modes. The time is that to an error of 1e-4 m at the tip. Both
engines run generalised-α, each with the best of its spectral radii and Newton tolerances. "Tips apart"
compares their runs of 8,000 steps.

In `size`, the finer cable needs somewhat more Newton iterations and factorisations. `reduction` assembles a
mesh of ten-node tetrahedra and reduces it to 20 modes. A cube fills the factors most, and more so when it
lies askew to the axes.
"""

import sys
import time
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from timing import alone, best_times, machine, peak_mb, table

import polhode as ph

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from mesh_rigs import STEEL, bar, box_mesh, ends
from rigs import turn

TARGET = 1e-4  # In m, at the tip after 1 s.
STEPS = np.geomspace(200, 3200, 17).round().astype(int).tolist()
REFERENCE = 8000  # Steps.
ROPE = ph.Section.circle(0.005, young=1e8, density=1000)
STRIP = ph.Section.rectangle(0.03, 0.02, young=1e8, density=1000)


def hung(body, root, tip, gravity=(0, -9.81, 0)):
    model = ph.Model(gravity=gravity)
    model.add(body)
    model.add(ph.Spherical(model.ground, body.at(root)))
    return model, body, body.at(tip)


def cable(elements=64):
    return hung(ph.Cable2D(end=(1, 0), section=ROPE, elements=elements), 0, 1)


def beam(elements=32):
    """A level arc, which twists as it falls."""
    arc = ph.Beam(end=(0.9, 0, 0.3), through=(0.5, 0, 0.05), section=STRIP, elements=elements)
    return hung(arc, 0, arc.length)


def reduced(modes=20, **stiffening):
    """A bar that hangs by the middle of one end, and swings askew."""
    body = bar((10, 2, 2), (1, 0.05, 0.04), young=1e8, density=1000, modes=modes, damping=1e-4, **stiffening)
    return hung(body, (0, 0, 0), (1, 0.025, 0.02), (0, -8, -5))


# Exudyn's reduced body is linear in its frame. So is "reduced"; "stiffened" is polhode's default.
MODELS = {"cable": cable, "beam": beam, "reduced": partial(reduced, stiffened_modes=0), "stiffened": reduced}


def ours(model, tip, steps, radius=0.9, newton=None):
    options = {"step": 1 / steps, "spectral_radius": radius, "tolerance": newton}
    return ph.simulate(model, 1.0, times=2, progress=False, **options).final[tip].position


def theirs(twin, solver, steps, radius=0.9, newton=1e-6):
    twin.solve(1.0, steps, solver=solver, radius=radius, newton=newton)
    return twin.tip()


def enough_steps(run):
    """By spectral radius. Errors pass through zero, so all counts up to four times as many must do too."""
    reference, counts = run(REFERENCE), {}
    for radius in (0.6, 0.9):
        good = [reaches(reference, run, steps, radius) for steps in STEPS]
        counts[radius] = next(STEPS[k : k + 3] for k in range(len(STEPS)) if all(good[k : k + 9]))
    return counts


def reaches(reference, run, *settings):
    try:
        return np.linalg.norm(run(*settings) - reference) <= TARGET
    except (ph.SolverError, ValueError, RuntimeError):
        return False


def fastest(runs, counts, newtons):
    """A code's best run, its settings, and the tip in its own finest run, which it is measured against."""
    reference, found = next(iter(runs.values()))(REFERENCE), {}
    for (name, run), radius, newton in product(runs.items(), counts, newtons):
        if steps := next((n for n in counts[radius] if reaches(reference, run, n, radius, newton)), None):
            settings = f"{name}{steps} steps, radius {radius}, Newton {newton:g}"
            found[settings] = partial(run, steps, radius, newton)
    finalists = [list(found)[k] for k in np.argsort(best_times(*found.values(), rounds=1))[:3]]
    settings = finalists[np.argmin(best_times(*(found[name] for name in finalists), rounds=3))]
    return found[settings], settings, reference


def compare(name):
    import flexible_peer as peer

    model, body, tip = MODELS[name]()
    if name == "cable":
        rivals = {"": partial(theirs, peer.Cable(body, model.gravity), "EigenSparse")}
    elif name == "beam":
        twins = {node: peer.Beam(body, model.state()[body], model.gravity, node) for node in ("lie", "euler")}
        rivals = {f"{node}, ": partial(theirs, twin, "EigenSparse") for node, twin in twins.items()}
    else:
        nodes = (
            int(np.linalg.norm(body.nodes - p, axis=1).argmin()) for p in ((0, 0, 0), tip.local_position)
        )
        twin = peer.Reduced(body, *nodes, model.gravity)
        rivals = {
            f"{solver}, ": partial(theirs, twin, solver)
            for solver in ("EXUdense", "EigenDense", "EigenSparse")
        }
    counts = enough_steps(run := partial(ours, model, tip))  # Both have the same elements and method.
    own, own_settings, own_tip = fastest({"": run}, counts, (1e-9, 1e-5, 1e-4, 1e-3, 1e-2))
    rival, settings, their_tip = fastest(rivals, counts, (1e-6, 1e-4, 1e-3, 3e-3, 1e-2))
    a, b = best_times(own, rival)
    apart = np.linalg.norm(own_tip - their_tip)
    return (
        name,
        f"{a * 1e3:.3g} ms",
        f"{b * 1e3:.4g} ms",
        f"{b / a:.1f}×",
        f"{apart:.0e}",
        own_settings,
        settings,
    )


def sizes():
    for build in (cable, beam):
        runs = [
            partial(ph.simulate, build(count)[0], 0.5, step=5e-4, times=2, progress=False)
            for count in (1000, 100)
        ]
        for run in runs:
            run()
        a, b = best_times(*runs, rounds=12)
        yield build.__name__, f"{a:.3g} s", f"{b:.3g} s", f"{a / b:.1f}×"


def reduce_one(counts, formulation, askew):
    points, cells = box_mesh(np.array(counts) / counts[0], counts)
    faces = {name: where(*points.T) for name, where in ends().items()}
    began, points = time.perf_counter(), points @ turn(0.5, 0.6, 0.7) if askew else points
    body = ph.FlexibleBody(mesh=(points, cells), **STEEL, interfaces=faces, formulation=formulation, modes=20)
    seconds = time.perf_counter() - began
    cells = " × ".join(map(str, counts)) + ", askew" * askew
    return cells, f"{body.nodes.size:,}", formulation, f"{seconds:.1f} s", f"{peak_mb():.0f} MB"


def reductions():
    """Each in a process of its own, for its peak of memory. A cube fills the factors most, and more so askew."""
    cube = (11, 10, 10)
    for case in (
        ((62, 4, 4), "craig-bampton", False),
        (cube, "free-free", False),
        (cube, "craig-bampton", True),
    ):
        yield alone(reduce_one, *case)


if __name__ == "__main__":
    chosen = sys.argv[1:] or [*MODELS, "size", "reduction"]
    print(machine())
    if names := [name for name in MODELS if name in chosen]:
        table(
            ("Model", "polhode", "Exudyn", "Ratio", "Tips apart, m", "polhode's best", "Exudyn's best"),
            map(compare, names),
        )
    if "size" in chosen:
        table(("1,000 steps", "1,000 elements", "100 elements", "Ratio"), sizes())
    if "reduction" in chosen:
        table(("Cells", "Degrees of freedom", "Modes", "Time", "Peak memory"), reductions())
