"""What derivatives cost, and how sure a fit is. Name runs, panda, steps or fit to run only that.

- runs: each time is that of a whole repeated call with 101 samples, as a multiple of the same `simulate`
  without derivatives. The cable is stiff, so its steps are implicit.
- panda: the gradient of a cost at the end of 1 s, by the Panda's 350 efforts, which are those of seven hinges
  held for 20 ms at a time. MJX uses RK4 at 10 ms in double precision, compiled whole, on the same core.
  polhode takes the loosest tolerance at which its gradient is as exact. Its first call has an empty cache of
  kernels.
- steps: the Jacobians of one step of the standing Go1, by 36 states and 12 efforts, beside MuJoCo's
  differences at its fastest settings. polhode passes 48 directions, four at a time, through a general program
  for a step. Its own differences are taken at `tolerance=1e-14`: at the default, what the contact solver
  leaves makes them wrong in the fifth digit.
- fit: a pendulum with dry friction is fitted to 201 angles with a noise of 0.01 rad, for each of 200 seeds.
"""

import os
import sys
import tempfile
import time
import xml.etree.ElementTree as ElementTree
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from timing import best_times, machine, table

import polhode as ph

SEEDS, INTERVALS, HORIZON, CALLS = 200, 50, 1.0, 20
MJX_STEP = 0.01
POSTURE = np.array([0.0, -0.3, 0.0, -2.0, 0.0, 1.8, 0.8])


def bare_panda():
    """Its seven hinges, with their damping."""
    from robot_scenes import find

    robot = ElementTree.parse(find("panda.urdf")).getroot()
    for part in [*robot]:
        for tag in [tag for tag in part if tag.tag in ("visual", "collision")]:
            part.remove(tag)
        if "finger" in part.get("name", ""):
            robot.remove(part)
    return ElementTree.tostring(robot, encoding="unicode")


def panda(efforts, interpolation):
    """It holds its weight as posed, and takes `efforts` on top, which have a row for each time."""
    from robot_scenes import read

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "panda.urdf")).write_text(bare_panda())
        model = read(path, ignore=("limits", "friction", "effort"))
    arm = ph.dynamics(model)
    joints, weight = [model.joints[name] for name in arm.joint_names], arm.inverse(POSTURE, 0, 0)
    times = np.linspace(0, HORIZON, len(efforts), endpoint=interpolation != "step")
    for joint, own in zip(joints, (efforts + weight).T, strict=True):
        model.add(ph.Actuator(joint, ph.Table(times, own, interpolation=interpolation)))
    return model, joints, weight, model.state(coordinates=dict(zip(joints, POSTURE, strict=True)))


def waves(count):
    return np.sin(np.linspace(0, 6, count)[:, None] + np.arange(7)) * (2, 2, 2, 2, 0.1, 0.1, 0.02)


def arm_case(count):
    efforts = ph.Parameter("efforts", waves(count))
    model, joints, _, start = panda(efforts, "linear")
    return model, HORIZON, [*efforts.flat], joints[3], "coordinate", {"start": start}


def chain_case(links):
    """Each hinge has a spring and a damper, and each link a mass, a length and an inertia."""
    model = ph.Model(gravity=(0, 0, -9.81))
    values = ph.Parameter("values", np.tile([20.0, 0.05, 1.0, 0.1, 0.01], (links, 1)))
    last, x = model.ground, 0.0
    for stiffness, damping, mass, length, inertia in values:
        link = model.add(ph.RigidBody(mass=mass, inertia=(inertia,) * 3, position=(x + length / 2, 0, 0)))
        hinge = model.add(ph.Revolute(last, link, at=(x, 0, 0), axis=(0, 1, 0)))
        model.add(ph.JointSpringDamper(hinge, stiffness=stiffness, damping=damping))
        last, x = link, x + length
    return model, 2.0, [*values.flat], hinge, "coordinate", {}


def legs_case():
    from robot_scenes import STEP, legged

    scene, efforts = legged("Go1", "squat", drop=0.0), ph.Parameter("efforts", np.zeros((84, 12)))
    for k, name in enumerate(scene.servos):
        scene.model.add(ph.Actuator(scene.model.joints[name], ph.Table(np.linspace(0, 2, 84), efforts[:, k])))
    options = {"start": scene.start, "step": STEP}
    return scene.model, 2.0, [*efforts.flat], scene.model.joints["FL_calf_joint"], "coordinate", options


def beam_case():
    loads = ph.Parameter("loads", np.sin(np.linspace(0, 3, 10)))
    section = ph.Section.rectangle(0.01, 0.01, young=2.1e11, poisson=0.3, density=7850)
    model = ph.Model()
    beam = model.add(ph.Cable2D(section=section, elements=8, damping=1e-4, end=(1, 0, 0)))
    model.add(ph.Fixed(model.ground, beam, at=(0, 0, 0)))
    push = ph.Table(np.linspace(0, 0.2, 10), loads, interpolation="cubic")
    model.add(ph.Force(tip := beam.at(1.0), lambda t, m: (0, push(t), 0)))
    return model, 0.2, [*loads], tip, "position", {}


def processor_times(*actions, rounds):
    """As `best_times`, but other programs do not count."""
    times = np.zeros((rounds, len(actions)))
    for row, (k, action) in product(times, enumerate(actions)):
        began = time.process_time()
        action()
        row[k] = time.process_time() - began
    return times.min(axis=0)


def costs(title, case):
    model, end, parameters, item, quantity, options = case
    options |= {"progress": False}
    ten = parameters[:: len(parameters) // 10][:10]

    def final(t, s):
        return np.sum(getattr(s[item], quantity))

    run, forward, backward = processor_times(
        lambda: ph.simulate(model, end, times=101, **options),
        lambda: ph.simulate(model, end, times=101, sensitivities=ten, **options),
        lambda: ph.gradient(model, end, wrt=parameters, final=final, **options),
        rounds=3 if len(model.bodies) > 100 else 15,
    )
    return (
        title,
        f"{1e3 * run:.3g}",
        f"{forward / run:.1f}×",
        f"{len(parameters):,}",
        f"{backward / run:.1f}×",
    )


def runs():
    cases = {
        "the Panda under tables of efforts": lambda: arm_case(143),
        "a chain of 10 links": lambda: chain_case(10),
        "a chain of 200 links": lambda: chain_case(200),
        "the Go1 squatting, at a step of 2 ms": legs_case,
        "a damped cable of 8 elements": beam_case,
    }
    headings = "Model", "The run, ms", "With ten sensitivities", "Parameters", "Their gradient"
    table(headings, (costs(title, case()) for title, case in cases.items()))


def in_mjx(weight, step):
    """The cost and its gradient by the efforts, by RK4 with no contact."""
    import jax
    import mujoco
    from mujoco import mjx

    jax.config.update("jax_enable_x64", True)
    twin = mujoco.MjModel.from_xml_string(bare_panda())
    off = mujoco.mjtDisableBit
    twin.opt.disableflags |= int(off.mjDSBL_CONSTRAINT) | int(off.mjDSBL_SENSOR) | int(off.mjDSBL_ACTUATION)
    twin.dof_frictionloss[:], twin.opt.jacobian = 0.0, mujoco.mjtJacobian.mjJAC_DENSE
    model = mjx.put_model(twin)
    data = mjx.make_data(model)

    def advance(state, effort):
        """One copy of `forward` serves all four stages. With MJX's own RK4, compiling takes several times as long."""

        def stage(rate, share):
            q, v = state + share * step * rate
            rate = jax.numpy.stack(
                [v, mjx.forward(model, data.replace(qpos=q, qvel=v, qfrc_applied=effort)).qacc]
            )
            return rate, rate

        rates = jax.lax.scan(stage, 0 * state, np.array([0, 0.5, 0.5, 1]))[1]
        return state + step / 6 * jax.numpy.tensordot(np.array([1.0, 2, 2, 1]), rates, 1), None

    def cost(efforts):
        held = (efforts + weight).repeat(round(HORIZON / INTERVALS / step), axis=0)
        q, v = jax.lax.scan(advance, np.array([POSTURE, 0 * POSTURE]), held)[0]
        return ((q - POSTURE) ** 2).sum() + 0.1 * (v**2).sum()

    compiled = jax.jit(jax.value_and_grad(cost))
    return lambda efforts: np.asarray(compiled(efforts)[1])


def trajectory():
    os.environ["POLHODE_CACHE"] = (cache := tempfile.TemporaryDirectory()).name
    efforts = ph.Parameter("efforts", 0.2 * waves(INTERVALS))
    model, joints, weight, start = panda(efforts, "step")

    def final(t, s):
        return sum(
            (s[own].coordinate - q) ** 2 + 0.1 * s[own].rate ** 2
            for own, q in zip(joints, POSTURE, strict=True)
        )

    def ours(**options):
        return ph.gradient(model, HORIZON, wrt=efforts, final=final, start=start, progress=False, **options)[
            efforts
        ]

    def first(action):
        began = time.process_time()
        return action(), time.process_time() - began

    def error(found):
        return abs(found - exact).max() / abs(exact).max()

    theirs = partial(in_mjx(weight, MJX_STEP), efforts.value)
    (exact, our_first), (found, their_first) = first(lambda: ours(tolerance=1e-12)), first(theirs)
    tolerance = next(x for x in 10.0 ** -np.arange(3, 13) if error(ours(tolerance=x)) <= error(found))
    took = np.min(
        [[first(own)[1] for own in (partial(ours, tolerance=tolerance), theirs)] for _ in range(20)], axis=0
    )
    row = (
        f"{error(ours(tolerance=tolerance)):.0e} against {error(found):.0e}",
        f"{1e3 * took[0]:.3g} against {1e3 * took[1]:.3g} ({took[1] / took[0]:.1f}×)",
        f"{our_first:.2g} against {their_first:.3g}",
    )
    table(("The gradient's error", "Its time, ms", "The first call, s"), [row])
    cache.cleanup()


def steps():
    import mujoco
    from control_loop import Loop
    from robot_scenes import STEP
    from robot_twins import GROUPS, REFERENCE, STATE, Twin, describe, specification

    loop = Loop("stand")
    live, n, goal = loop.live(), len(loop.servos), loop.targets[0]
    y, twin = live.outputs, Twin(loop.plant()[0])
    for _ in range(1000):
        y = live.advance(STEP, efforts := loop.kp * (goal - y[:n]) - loop.kd * y[n:])
    efforts = efforts + np.cos(np.arange(n)) * 2  # Past the joints' friction, under which no effort shows.
    tight = loop.live(tolerance=1e-14)  # Differences magnify what the contact solver leaves.
    for _ in range(1000):
        y = tight.outputs
        tight.advance(STEP, loop.kp * (goal - y[:n]) - loop.kd * y[n:])
    found, saved = tight.jacobians(STEP, efforts), tight.state

    def advanced(change):
        tight.state = saved
        return tight.advance(STEP, efforts + change)

    differences = np.column_stack([(advanced(own) - advanced(-own)) / 2e-2 for own in 1e-2 * np.eye(n)])
    spec = specification(twin.scene)
    for name in loop.scene.servos:
        spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    spec.compiler.fusestatic = True
    twin.model = spec.compile()

    def peer(settings, *, centred=False):
        model, data = twin.configured(settings, STEP)
        model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
        mujoco.mj_setState(model, data, twin.start[0], STATE)
        q, v = (
            np.array([getattr(model.joint(name), x)[0] for name in loop.scene.servos])
            for x in ("qposadr", "dofadr")
        )
        for _ in range(1000):
            data.ctrl[:] = loop.kp * (goal - data.qpos[q]) - loop.kd * data.qvel[v]
            mujoco.mj_step(model, data)
        data.ctrl += np.cos(np.arange(n)) * 2
        A, B = np.zeros((2 * model.nv,) * 2), np.zeros((2 * model.nv, n))
        return lambda: [
            mujoco.mjd_transitionFD(model, data, 1e-6, centred, A, B, None, None) for _ in range(CALLS)
        ]

    best = REFERENCE
    for group in GROUPS:
        tried = [best | dict(zip(group, values, strict=True)) for values in product(*group.values())]
        tried = [own for own in tried if own["integrator"].lower() != "rk4" and not own.get("sleep")]
        best = tried[np.argmin(best_times(*map(peer, tried), rounds=2))]
    rivals = (
        lambda: [live.jacobians(STEP, efforts) for _ in range(CALLS)],
        peer(best),
        peer(best, centred=True),
    )
    ours, *theirs = 1e6 / CALLS * np.array(best_times(*rivals, rounds=15))
    error = abs(found.D - differences).max() / abs(differences).max()
    table(
        ("jacobians, µs", "mjd_transitionFD", "Centred", "From differences of the step", "MuJoCo's settings"),
        [(f"{ours:.3g}", *(f"{x:.3g} ({x / ours:.1f}×)" for x in theirs), f"{error:.0e}", describe(best))],
    )


def pendulum():
    """Released from 1.2 rad, it swings for 4 s and sticks."""
    listed = [ph.Parameter(*own) for own in (("inertia", 0.05), ("damping", 0.03), ("friction", 0.08))]
    model = ph.Model(gravity=(0, 0, -9.81))
    arm = model.add(ph.RigidBody(mass=1.0, inertia=(listed[0],) * 3, position=(0, 0, -0.3)))
    hinge = model.add(ph.Revolute(model.ground, arm, at=(0, 0, 0), axis=(0, 1, 0), friction=listed[2]))
    model.add(ph.JointSpringDamper(hinge, damping=listed[1]))
    return model, hinge, listed


def coverage():
    model, hinge, listed = pendulum()
    truth, times = np.array([own.value for own in listed]), np.linspace(0, 8, 201)
    exact = ph.simulate(model, 8, times=times, start=model.state(coordinates={hinge: 1.2}))[hinge].coordinate
    for own, guess in zip(listed, (0.06, 0.06, 0.03), strict=True):
        own.value = guess
    start, fits, began = model.state(coordinates={hinge: 1.2}), [], time.perf_counter()
    for seed in range(SEEDS):
        data = {(hinge, "coordinate"): exact + np.random.default_rng(seed).normal(0, 0.01, len(times))}
        found = ph.fit(model, listed, times, data, start=start, progress=False)
        fits.append((found.flat, found.errors.flat))
    took, (values, errors) = (time.perf_counter() - began) / SEEDS, np.swapaxes(fits, 0, 1)
    columns = truth, values.mean(0), values.std(0), errors.mean(0), (abs(values - truth) < 2 * errors).mean(0)
    table(
        ("Parameter", "Truth", "Mean", "Scatter", "Standard error", "Truth within two", "A fit, s"),
        (
            (
                own.name,
                f"{true:g}",
                f"{mean:.5f}",
                f"{scatter:.2g}",
                f"{error:.2g}",
                f"{share:.1%}",
                f"{took:.2f}",
            )
            for own, true, mean, scatter, error, share in zip(listed, *columns, strict=True)
        ),
    )


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # JAX would take every core.

    print(machine())
    parts = {"runs": runs, "panda": trajectory, "steps": steps, "fit": coverage}
    for name in sys.argv[1:] or parts:
        parts[name]()
