"""Robots on a floor beside MuJoCo, on one core each side, with no Python in either loop.

Name any of legs, exact, fall, creep, order, grasp and overhead to run only those. Robots (Go1, ...) and motions
(stand, squat, trot) narrow `legs`. `peer` leaves polhode's runs out.

The robots collide with the floor at a friction of 0.8, in steps of 2 ms. The joints' PD gains follow from a
robot's weight and height by one rule. MuJoCo gets the fastest of its solvers, cones and integrators that does
the same motion. The first ratio is to polhode's steps (`stats.wall_time`). The second is to its whole call,
which also sets the run up; MuJoCo's set-up is never counted.

- legs: 5,000 steps of each motion. Solo12 costs polhode most, as its feet are meshes with many corners near
  the floor, which are found and matched in each step. ANYmal C squats down on its thighs too.
- exact: with no `step`, the changes between sticking and sliding are located. The error is the largest of the
  trunk and the feet over 10 s, against a run at a tolerance of 1e-12.
- fall: Talos is dropped limp from 1.2 m. Its points keep changing between sticking and sliding. Coulomb's law
  is not convex, and then takes about seven factorisations a step.
- order: each engine is compared with its own run in steps of 1/16 ms. The order is 2 while nothing changes
  between sticking and sliding. As loaded, the joints stick at each turn, which is not located.
- grasp: the Panda grasps a box of 0.1 kg, lifts it and holds it.
"""

import sys
from functools import partial

import mujoco
import numpy as np
import robot_scenes as scenes
from robot_scenes import MOTIONS, QUADRUPEDS, STEP
from robot_twins import NO_SLIP, REFERENCE, Twin, describe
from timing import best_times, machine, table

LOOK, SETTLED = 0.01, 2.0  # The time between samples, and that from which a motion is judged, in s.
CLEAR = 0.03  # A foot is lifted once its sole is this share of the base's first height above the floor.
ROUNDS = 7
TIMES = "polhode, µs a step", "MuJoCo"


def looks(scene):
    return round(scene.duration / LOOK) + 1


def positions(scene, result):
    return np.stack([result[name].position for name in scene.watched], axis=1)


def both(form, ours, theirs):
    return f"{ours:{form}} / {theirs:{form}}"


class Comparison:
    """Without polhode, its figures are NaN."""

    def __init__(self, with_polhode):
        self.with_polhode = with_polhode

    def track(self, scene, count, step=STEP):
        if not self.with_polhode:
            return np.full((count, len(scene.watched), 3), np.nan)
        return positions(scene, scene.run(step=step, times=count))

    def times(self, twin, *settings):
        """Each ratio is to polhode's steps, and then to its whole call, which also sets the run up."""
        stepping = []
        runs = [lambda: stepping.append(twin.scene.run().stats.wall_time)] * self.with_polhode
        took = best_times(*runs, *map(twin.runner, settings), rounds=ROUNDS)
        took = [min(stepping), *took] if self.with_polhode else [np.nan, np.nan, *took]
        steps, whole, *theirs = np.array(took) * 1e6 * STEP / twin.scene.duration
        return f"{steps:.3g}", *(f"{t:.3g} ({t / steps:.2f}×, {t / whole:.2f}×)" for t in theirs)

    def _best(self, name, scene):
        """The twin, its fastest settings that do the same motion, and what that is judged by."""
        twin, count = Twin(scene), looks(scene)

        def facts(track):
            height, soles = np.split(track[round(SETTLED / LOOK) :, :, 2], [1], axis=1)
            lifted = np.heaviside(soles - QUADRUPEDS[name].sole - CLEAR * scene.height, 0).mean()
            return height.mean(), np.ptp(height), np.linalg.norm((track[-1] - track[0])[0, :2]), lifted

        height, travel, _, lifted = facts(twin.track(REFERENCE, count))

        def proper(track):
            found = facts(track)
            return (
                max(abs(found[0] - height), abs(found[1] - travel)) < 0.03 * height
                and abs(found[3] - lifted) < 0.05
            )

        return twin, twin.fastest(proper, count), facts

    def exact(self, motion):
        """The Go1 at the default tolerance, against its own run at a thousandth of that."""
        scene = scenes.legged("Go1", motion)
        (twin, best, _), runs = self._best("Go1", scene), []
        _, theirs = best_times(
            lambda: runs.append(scene.run(step=None).stats), twin.runner(best), rounds=ROUNDS
        )
        ours = min(stats.wall_time for stats in runs)
        found, exact = (scene.run(step=None, times=101, tolerance=x) for x in (None, 1e-12))
        error = np.abs(positions(scene, found) - positions(scene, exact)).max()
        times = (f"{took * 1e6 * STEP / scene.duration:.3g}" for took in (ours, theirs))
        return motion, *times, f"{ours / theirs:.2f}", runs[0].steps, runs[0].events, f"{error:.0e}"

    def legs(self, name, motion):
        scene = scenes.legged(name, motion)
        (twin, best, facts), count = self._best(name, scene), looks(scene)
        pairs = facts(self.track(scene, count)), facts(twin.track(best, count))
        checks = map(both, (".3f", ".3f", ".2f", ".0%"), *pairs)
        return name, motion, *self.times(twin, best), *checks, describe(best)

    def fall(self):
        scene = scenes.fall()
        twin, count = Twin(scene), looks(scene)
        best = twin.fastest(lambda track: 0 < track[-1, 0, 2] < scene.height / 3, count)
        share = height = np.nan
        if self.with_polhode:
            result = scene.run(times=count)
            height = positions(scene, result)[-1, 0, 2]
            share = np.abs(result.energy.residual).max() / result.energy.dissipated[-1]
        heights = both(".2f", height, twin.track(best, 2)[-1, 0, 2])
        return (
            "Talos",
            *self.times(twin, best, best | {"sleep": True, "islands": True}),
            heights,
            f"{share:.2%}",
            describe(best),
        )

    def creep(self):
        """The largest travel of a foot's centre along the floor, which includes its rolling."""
        settling, standing = 10, 60
        scene = scenes.legged("Go1", "stand", settling + standing)
        twin, count = Twin(scene), settling + standing + 1
        tracks = {
            "polhode": self.track(scene, count),
            "MuJoCo, pyramidal cone": twin.track(REFERENCE | {"cone": "pyramidal"}, count),
            "MuJoCo, elliptic cone": twin.track(REFERENCE, count),
            "MuJoCo, elliptic cone, impratio 10, noslip": twin.track(NO_SLIP, count),
        }
        for engine, track in tracks.items():
            feet = track[settling:, 1:, :2]
            yield engine, f"{np.linalg.norm(feet - feet[0], axis=-1).max():.1e}"

    def order(self):
        """Each engine against its own run at a 32nd of the step, over two squats that start on the floor.

        Without the joints' dry friction, and after the first landing, no row changes its mode.
        """
        scene = scenes.legged("Go1", "squat", 2.0, drop=0.0)
        smooth = scenes.legged("Go1", "squat", 3.0, drop=0.0, ignore="friction")
        smooth.start = smooth.run(1.0, step=STEP / 8).final
        steps, count = STEP * 2.0 ** -np.arange(-2, 3), 51
        engines = [partial(self.track, own, count) for own in (smooth, scene)]
        engines.append(partial(Twin(scene).track, REFERENCE, count))
        columns = []
        for track in engines:
            exact = track(STEP / 32)[:, 0]
            errors = np.array([np.linalg.norm(track(step)[:, 0] - exact, axis=1).max() for step in steps])
            columns += [f"{e:.1e}" for e in errors], ["", *(f"{p:.2f}" for p in -np.diff(np.log2(errors)))]
        return zip((f"{1e3 * step:g}" for step in steps), *columns, strict=True)

    def grasp(self):
        scene = scenes.grasp()
        twin, count = Twin(scene), looks(scene)

        def facts(track):
            held = (track[:, 0] - track[:, 1])[round(scenes.HOLD[0] / LOOK) :]
            return track[-1, 0, 2], np.linalg.norm(held - held[0], axis=1).max()

        def proper(track):
            """The box's centre is still between the finger tips."""
            return np.linalg.norm(track[-1, 0] - track[-1, 1]) < scene.box.side / 2

        best = twin.fastest(proper, count)
        tight = best | {key: NO_SLIP[key] for key in ("cone", "impratio", "noslip")}
        tracks = self.track(scene, count), twin.track(best, count), twin.track(tight, count)
        engines = "polhode", f"MuJoCo: {describe(best)}", f"MuJoCo: {describe(tight)}, impratio 10, noslip"
        for engine, took, track in zip(engines, self.times(twin, best, tight), tracks, strict=True):
            height, slip = facts(track)
            yield engine, took, f"{height:.4f}", f"{slip:.1e}"


def overhead():
    """What `rollout` adds to MuJoCo's time, where `mj_step` can do the same run."""
    twin = Twin(scenes.legged("Go1", "stand"))
    runs = twin.runner(REFERENCE), twin.runner(REFERENCE, by_rollout=True)
    return [f"{took * 1e6 * STEP / twin.scene.duration:.3g}" for took in best_times(*runs, rounds=30)]


def main(words):
    sections = "legs", "exact", "fall", "creep", "order", "grasp", "overhead"
    if unknown := set(words) - {*sections, *QUADRUPEDS, *MOTIONS, "peer"}:
        usage = __doc__.split("\n\n")[1]
        raise SystemExit(
            f"Unknown: {', '.join(sorted(unknown))}. The robots are {', '.join(QUADRUPEDS)}.\n{usage}"
        )
    wanted, robots, motions = (
        [x for x in every if x in words] or every for every in (sections, QUADRUPEDS, MOTIONS)
    )
    print(f"{machine()}, MuJoCo {mujoco.__version__}. A pair of figures is polhode's / MuJoCo's.")
    compare = Comparison("peer" not in words)
    if "legs" in wanted:
        checks = "Mean height, m", "Its range, m", "Distance, m", "Feet lifted"
        rows = (compare.legs(name, motion) for name in robots for motion in motions)
        table(("Robot", "Motion", *TIMES, *checks, "MuJoCo's best"), rows)
    if "exact" in wanted and compare.with_polhode:
        headings = "The Go1", "polhode, µs for 2 ms", "MuJoCo", "Ratio", "Steps", "Events", "Error, m"
        table(headings, (compare.exact(motion) for motion in motions if motion != "trot"))
    if "fall" in wanted:
        checks = "Last height, m", "Largest residual over the energy dissipated"
        table(("Robot", *TIMES, "With sleep", *checks, "MuJoCo's best"), [compare.fall()])
    if "creep" in wanted:
        table(("The Go1 stands for 60 s", "A foot moves by, m"), compare.creep())
    if "order" in wanted:
        errors = "Error without joint friction, m", "As loaded, m", "MuJoCo as loaded, m"
        table(("Step, ms", *(x for error in errors for x in (error, "Order"))), compare.order())
    if "grasp" in wanted:
        table(("The Panda lifts a box", "µs a step", "Last height, m", "Slip while held, m"), compare.grasp())
    if "overhead" in wanted:
        table(("mj_step, µs a step", "rollout"), [overhead()])


if __name__ == "__main__":
    main(sys.argv[1:])
