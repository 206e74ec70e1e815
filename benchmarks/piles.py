"""Piles of spheres and boxes that fall into a bin and settle, beside MuJoCo's best solver.

Usage: python benchmarks/piles.py [spheres] [boxes]
       python benchmarks/piles.py scaling     (ten times the bodies, in a wider bin)
       python benchmarks/piles.py standing    (towers, a pyramid and an arch, for 10 s)

Bodies 0.1 m across fall from a jittered grid, for 2 s in steps of 2 ms, with a friction of 0.5. MuJoCo gets
the fastest of its solvers and cones. It is also timed with sleep, which stops solving for bodies that have
come to rest, as polhode always does. MuJoCo's collision detector measures the overlap of both engines, every
0.1 s.
"""

import sys
import time

import numpy as np
import structures
from timing import alone, best_times, machine, peak_mb, table

import polhode as ph

ACROSS, PITCH, JITTER, FRICTION, STEP, END, LOOKS = 0.1, 0.12, 0.005, 0.5, 2e-3, 2.0, 21
PILES = {"spheres": (10, 10, 10), "boxes": (7, 7, 10)}
SCALED = {"spheres": [(10, 10, 10), (40, 25, 10)], "boxes": [(10, 5, 10), (25, 20, 10)]}
SCALED_END = 0.8  # By then all has landed, and the spheres' costliest steps are over.
STANDING = {
    **{f"{n} slabs, ratio {r:,.0f}": (structures.tower, n, r) for n in (33, 100, 300) for r in (1, 1e6)},
    "pyramid of 140": (structures.pyramid, 7),
    "arch of 35": (structures.arch, 0.13),
}


def places(counts):
    grid = np.indices(counts[::-1]).reshape(3, -1)[::-1].T
    return (grid + 0.5) * PITCH + np.random.default_rng(0).uniform(-JITTER, JITTER, grid.shape)


def walls(counts):
    """Each as its inward normal and a point."""
    far = np.array(counts) * PITCH
    return [(n, np.zeros(3)) for n in np.eye(3)] + [(-n, n * far) for n in np.eye(3)[:2]]


def pile(kind, counts):
    model = ph.Model(gravity=(0, 0, -9.81))
    for normal, point in walls(counts):
        model.add(ph.Obstacle(ph.Plane(normal, point)))
    shape = ph.Sphere(ACROSS / 2) if kind == "spheres" else ph.Box(ACROSS, ACROSS, ACROSS)
    for place in places(counts):
        model.add(ph.RigidBody(shape=shape, density=1000, position=place))
    model.add(ph.Contact(friction=FRICTION))
    return model


def run(model, looks=2):
    return ph.simulate(model, END, step=STEP, times=looks, progress=False)


class MuJoCoPile:
    def __init__(self, kind, counts, solver="Newton", cone="pyramidal", sleep="disable"):
        import mujoco

        def text(numbers):
            return " ".join(map(str, numbers))

        planes = [
            f'<geom type="plane" size="0 0 1" zaxis="{text(n)}" pos="{text(p)}"/>' for n, p in walls(counts)
        ]
        geom = f'<geom type="{"sphere" if kind == "spheres" else "box"}" size="{text([ACROSS / 2] * 3)}"/>'
        bodies = [f'<body pos="{text(place)}"><freejoint/>{geom}</body>' for place in places(counts)]
        self.mujoco, self.name = mujoco, f"{solver}, {cone}"
        self.model = mujoco.MjModel.from_xml_string(
            f"""<mujoco><option timestep="{STEP}" solver="{solver}" cone="{cone}"><flag sleep="{sleep}"/></option>
            <size memory="2G"/>
            <default><geom friction="{FRICTION}"/></default>
            <worldbody>{"".join(planes + bodies)}</worldbody></mujoco>"""
        )
        self.data = mujoco.MjData(self.model)

    def run(self, budget=np.inf):
        """The coordinates at each look, or None if that takes longer than the budget."""
        self.mujoco.mj_resetData(self.model, self.data)
        began, poses = time.perf_counter(), []
        for step in range(1, round(END / STEP) + 1):
            self.mujoco.mj_step(self.model, self.data)
            if time.perf_counter() - began > budget:
                return None
            if step % round(END / STEP / (LOOKS - 1)) == 0:
                poses.append(self.data.qpos.copy())
        return poses

    def overlaps(self, poses):
        """The deepest at any look and at the last. One detector judges both engines."""
        depths = []
        for pose in poses:
            self.data.qpos = np.ravel(pose)
            self.mujoco.mj_kinematics(self.model, self.data)
            self.mujoco.mj_collision(self.model, self.data)
            depths.append(-self.data.contact.dist.min(initial=0.0))
        return f"{1e3 * max(depths):.3f}, {1e3 * depths[-1]:.3f}"


def best_peer(kind):
    best, budget = None, np.inf
    for solver in ("CG", "Newton", "PGS") if kind == "spheres" else ("Newton", "CG", "PGS"):
        for cone in ("elliptic", "pyramidal"):
            peer, began = MuJoCoPile(kind, PILES[kind], solver, cone), time.perf_counter()
            if (poses := peer.run(budget)) is not None:
                best, budget = (peer, poses), time.perf_counter() - began
    return best


def compare(kind):
    model, (peer, their_poses) = pile(kind, PILES[kind]), best_peer(kind)
    results = [run(model, LOOKS) for _ in range(2)]
    poses, again = (
        np.stack([np.c_[result[b].position, result[b].quaternion_wxyz] for b in model.bodies], axis=1)
        for result in results
    )
    sleeper = MuJoCoPile(kind, PILES[kind], *peer.name.split(", "), sleep="enable")
    times = best_times(lambda: run(model), peer.run, sleeper.run, rounds=2 if kind == "spheres" else 5)
    ours, theirs, asleep = (1e3 * t * STEP / END for t in times)
    return [
        f"{len(model.bodies):,} {kind}",
        f"{ours:.2f}",
        *(f"{t:.2f} ({t / ours:.1f}×)" for t in (theirs, asleep)),
        peer.overlaps(poses),
        peer.overlaps(their_poses),
        peer.name,
        "yes" if np.array_equal(poses, again) else "no",
    ]


def cost(kind, counts, rounds):
    """The seconds of a whole run with its set-up, and the megabytes beyond those of a process that has run a few."""
    ph.simulate(pile(kind, (4, 4, 3)), 0.2, step=STEP, times=2, progress=False)
    before = peak_mb()

    def whole():
        ph.simulate(pile(kind, counts), SCALED_END, step=STEP, times=2, progress=False)

    (first,), memory = best_times(whole, rounds=1), peak_mb() - before
    return min(first, *best_times(whole, rounds=rounds - 1)), memory


def scaling(kind):
    few, many = SCALED[kind]
    small, large = alone(cost, kind, few, 3), alone(cost, kind, many, 1 if kind == "spheres" else 3)
    return [
        f"{np.prod(few):,} and {np.prod(many):,} {kind}",
        f"{small[0]:.2f} and {large[0]:.2f} ({large[0] / small[0]:.1f}×)",
        f"{small[1]:.0f} and {large[1]:.0f} ({large[1] / small[1]:.1f}×)",
    ]


def standing(name):
    """At rest, under a load that varies, and struck. The forces are read in the middle of steps."""
    build, *numbers = STANDING[name]
    cells = [name]
    for case in ("rest", "load", "drop"):
        model = build(*numbers)
        bodies = list(model.bodies)
        more = structures.shake(model) if case == "load" else np.zeros_like
        if case == "drop":
            structures.drop(model)
        result = ph.simulate(model, 10, step=STEP, times=np.arange(1, 11) - STEP / 2, progress=False)
        weight = structures.G * sum(body.mass for body in model.bodies) + more(result.t)
        error = np.abs(structures.carried(result, model) / weight - 1).max()
        cells.append(f"{structures.moved(result, bodies):.0e}, {error:.0e}, {result.stats.wall_time:.2f}")
    return cells


def main(parts=()):
    print(machine())
    if "scaling" in parts:
        table(["Piles", f"Time for {SCALED_END} s, s", "Memory, MB"], map(scaling, SCALED))
    if "standing" in parts:
        cases = ["At rest: moved in m, error in weight, time in s", "Under a load that varies", "Struck"]
        table(["Structure", *cases], map(standing, STANDING))
    if parts and not set(parts) & set(PILES):
        return
    overlap = "overlap: deepest, at the end, mm"
    headings = ["Pile", "polhode, ms a step", "MuJoCo", "With sleep", f"polhode's {overlap}", "MuJoCo's"]
    table(
        [*headings, "MuJoCo's best", "Same bits twice"],
        (compare(k) for k in PILES if not parts or k in parts),
    )


if __name__ == "__main__":
    main(sys.argv[1:])
