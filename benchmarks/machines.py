"""A crane beside MuJoCo's tendons, and a gear train beside Exudyn, at equal accuracy: machines.py [crane] [train].

Each program gets its cheapest settings that keep the error. The reference is polhode at a tolerance of 1e-13, on which
the peer must converge to have a figure at all.

The crane has two sheaves and a winch, and hoists a swinging load for 10 s. MuJoCo has a tendon, and a slider
for the drum. Its limit is soft, and comes no nearer than 6e-6 m to an inextensible rope. A tendon's stiffness
does not grow, so the elastic rope has that slider too. The train has three stages, and swings for 1 s. Exudyn
has one coordinate for each shaft, and so no loads on the bearings. polhode runs with `formulation="tree"`.

Where teeth or a rope are elastic, stability bounds every explicit step, and an evaluation costs polhode about
what it costs the peer. A run with rigid teeth or an inextensible rope spends some milliseconds on setting up
its contact solver.
"""

import sys
import time
import warnings
from functools import partial
from itertools import pairwise

import numpy as np
from timing import table

import polhode as ph

G = 9.81
FEWEST, LONGEST = 1, 2.0  # Steps between two checks, and the time of a run in s.
END, CHECKS = 10.0, 20  # The crane's run, and the times at which its load is compared.
ROPE = {"stiffness": 2e5, "damping": 400.0}
DRUM, SHEAVE, BOOM, LOAD = 0.2, 0.25, 6.0, 300.0
WINCH_INERTIA, WINCH_TORQUE, WINCH_DRAG, LUFF_STIFFNESS = 2.0, 640.0, 60.0, 4e5
HOOK = np.array([BOOM + SHEAVE + 1.5, 0, -5.0])


def crane(rope):
    """A boom on a spring, with a sheave at its foot and at its tip. A winch hoists a load that swings and rocks.

    A tendon keeps its stiffness, so an elastic rope is not wound up here either.
    """
    model = ph.Model(gravity=(0, 0, -G))
    boom = model.add(ph.RigidBody(mass=100, inertia=(1, 300, 300), center_of_mass=(BOOM / 2, 0, 0)))
    luff = model.add(ph.Revolute(model.ground, boom, axis=(0, 1, 0)))
    model.add(ph.JointSpringDamper(luff, stiffness=LUFF_STIFFNESS))
    if rope:
        mass = WINCH_INERTIA / DRUM**2
        winch = model.add(ph.Slider(mass=mass, axis=(0, 0, -1), position=(-SHEAVE, 0, -3)))
        pull = np.array([0, 0, mass * G - WINCH_TORQUE / DRUM])
        model.add(ph.Force(winch, lambda t, m: pull - WINCH_DRAG / DRUM**2 * m.velocity))
    else:
        drum = model.add(ph.Rotor(inertia=WINCH_INERTIA, axis=(0, -1, 0), position=(DRUM - SHEAVE, 0, -3)))
        model.add(ph.Torque(drum, lambda t, m: (0, -WINCH_TORQUE, 0) - WINCH_DRAG * m.angular_velocity))
        winch = ph.Drum(drum, radius=DRUM, axis=(0, -1, 0))
    load = model.add(ph.RigidBody("load", mass=LOAD, inertia=(40, 40, 40), position=HOOK - (0, 0, 0.5)))
    sheaves = [ph.Pulley(boom.at((x, 0, 0)), radius=SHEAVE, axis=(0, 1, 0), massless=True) for x in (0, BOOM)]
    model.add(ph.Rope([winch, *sheaves, load.at_world(HOOK)], **rope))
    return model


def mujoco_crane(rope):
    """A tendon cannot be wound up, so the drum is the slider that it amounts to.

    An inextensible one has a limit, which is as hard as its step allows.
    """
    import mujoco

    def wrapped(name, x, side):
        return (
            f'<geom name="{name}" type="cylinder" size="{SHEAVE} 0.1" pos="{x} 0 0" zaxis="0 1 0" mass="0"/>'
            f'<site name="{name} side" pos="{x + side} 0 1"/>'
        )

    law = (
        " ".join(f'{name}="{x}"' for name, x in rope.items())
        or 'range="0 1" solimplimit="0.9999 0.9999 0.001"'
    )
    mujoco.set_mju_user_warning(lambda text: None)  # The search for its longest step makes some runs diverge.
    model = mujoco.MjModel.from_xml_string(
        f"""<mujoco><option gravity="0 0 {-G}"><flag contact="disable"/></option><worldbody>
        <body><joint axis="0 1 0" stiffness="{LUFF_STIFFNESS}"/>
          <inertial pos="{BOOM / 2} 0 0" mass="100" diaginertia="1 300 300"/>
          {wrapped("foot", 0, -1)}{wrapped("tip", BOOM, 1)}<site name="between" pos="{BOOM / 2} 0 {SHEAVE}"/></body>
        <body pos="{-SHEAVE} 0 -3" gravcomp="1"><site name="end"/>
          <joint type="slide" axis="0 0 -1" damping="{WINCH_DRAG / DRUM**2}"/>
          <inertial pos="0 0 0" mass="{WINCH_INERTIA / DRUM**2}" diaginertia="1 1 1"/></body>
        <body pos="{HOOK[0]} 0 {HOOK[2] - 0.5}"><freejoint/><site name="hook" pos="0 0 0.5"/>
          <inertial pos="0 0 0" mass="{LOAD}" diaginertia="40 40 40"/></body></worldbody>
        <tendon><spatial {law}><site site="end"/>
          <geom geom="foot" sidesite="foot side"/><site site="between"/><geom geom="tip" sidesite="tip side"/>
          <site site="hook"/></spatial></tendon></mujoco>"""
    )
    data, model.tendon_range[0, 1] = mujoco.MjData(model), model.tendon_length0[0]

    def run(integrator, steps):
        model.opt.integrator = getattr(mujoco.mjtIntegrator, f"mjINT_{integrator}")
        model.opt.timestep = END / (CHECKS * steps)
        model.tendon_solref_lim[0, 0] = 2 * model.opt.timestep
        mujoco.mj_resetData(model, data)
        data.qfrc_applied[1], positions = WINCH_TORQUE / DRUM, []
        for _ in range(CHECKS):
            mujoco.mj_step(model, data, steps)
            positions.append(data.qpos[2:5].copy())
        return np.array(positions)

    return run


TRAIN_END = 1.0
TEETH, MODULE = (20, 45), 0.003  # Of each of three stages.
INERTIAS, TORQUE, SHAFT_STIFFNESS, MESH_STIFFNESS = (2e-3, 6e-3, 1e-2, 5e-2), 2.0, 300.0, 2e6
BASE_RADII = np.array(TEETH) * MODULE / 2 * np.cos(np.radians(20))


def train(stiffness, backlash):
    """A step of torque winds three stages up against a spring, and they swing."""
    model, pitch = ph.Model(), sum(TEETH) * MODULE / 2
    shafts = [
        model.add(ph.Rotor(f"{k}", inertia=J, position=(k * pitch, 0, 0))) for k, J in enumerate(INERTIAS)
    ]
    for a, b in pairwise(shafts):
        model.add(ph.GearMesh(a, b, teeth=TEETH, module=MODULE, stiffness=stiffness, backlash=backlash))
    model.add(ph.Torque(shafts[0], (0, 0, TORQUE)))
    model.add(
        ph.TorsionalSpringDamper(model.ground.at((3 * pitch, 0, 0)), shafts[3], stiffness=SHAFT_STIFFNESS)
    )
    return model


def exudyn_train(stiffness, backlash):
    """On one coordinate a shaft, which gives no bearing loads."""
    from exudyn_peer import exu, items

    container = exu.SystemContainer()
    mbs = container.AddSystem()
    nodes = [mbs.AddNode(items.Node1D()) for _ in INERTIAS]
    for node, inertia in zip(nodes, INERTIAS, strict=True):
        mbs.AddObject(items.ObjectRotationalMass1D(inertia=inertia, nodeNumber=node))
    ground, *shafts = (
        mbs.AddMarker(items.MarkerNodeCoordinate(nodeNumber=node, coordinate=0))
        for node in (mbs.AddNode(items.NodePointGround()), *nodes)
    )
    play = backlash / 2 * np.cos(np.radians(20))
    for pair in map(list, pairwise(shafts)):
        if stiffness is None:
            mbs.AddObject(items.ObjectConnectorCoordinate(markerNumbers=pair, factor1=-TEETH[1] / TEETH[0]))
            continue
        law = {"stiffness": stiffness}
        if backlash:
            law = {"limitStopsUpper": play, "limitStopsLower": -play, "limitStopsStiffness": stiffness}
            memory = items.NodeGenericData(numberOfDataCoordinates=3, initialCoordinates=[0, 0, 0])
            law |= {"useLimitStops": True, "nodeNumber": mbs.AddNode(memory)}
        levers = {"factor0": -BASE_RADII[0], "factor1": BASE_RADII[1]}
        mbs.AddObject(items.ObjectConnectorCoordinateSpringDamperExt(markerNumbers=pair, **levers, **law))
    mbs.AddLoad(items.LoadCoordinate(markerNumber=shafts[0], load=TORQUE))
    spring = items.ObjectConnectorCoordinateSpringDamper(
        markerNumbers=[ground, shafts[3]], stiffness=SHAFT_STIFFNESS
    )
    mbs.AddObject(spring)
    mbs.Assemble()
    exu.config.suppressWarnings = True

    def run(method, steps):
        settings = exu.SimulationSettings()
        integration = settings.timeIntegration
        integration.endTime, integration.numberOfSteps = TRAIN_END, CHECKS * steps
        integration.automaticStepSize = False
        integration.newton.useModifiedNewton = True
        settings.solution.file.write = False
        container.GetSystem(0).SolveDynamic(
            settings, solverType=getattr(exu.DynamicSolverType, method), showHints=False
        )
        return mbs.systemData.GetODE2Coordinates()

    return run


def cost(run):
    """In processor time, at its best of three."""
    times = []
    for _ in range(3):
        began = time.process_time()
        run()
        times.append(time.process_time() - began)
    return min(times)


def cheapest(run, ladders, reference, error):
    """The time and the setting. Each ladder leads from coarse settings to fine ones, and two in a row must pass."""
    best = np.inf, None
    for ladder in ladders:
        passed = None
        for setting in ladder:
            began = time.process_time()
            is_right = np.abs(run(*setting) - reference).max() < error
            if is_right and passed:
                best = min(best, (cost(partial(run, *passed)), passed[0]))
                break
            passed = setting if is_right else None
            if not passed and time.process_time() - began > min(best[0], LONGEST):
                break
    return best


def compare(title, ours, peer, methods, errors):
    reference = ours("adaptive rk", 1e-13)
    counts = np.unique(np.geomspace(FEWEST, 1e6, 49).astype(int)).tolist()
    own_ladders = [[("adaptive rk", tolerance) for tolerance in np.logspace(-3, -12, 19)]]
    own_ladders += [[(method, n) for n in counts] for method in ("rk", "rk4")]
    for error in errors:
        own, own_method = cheapest(ours, own_ladders, reference, error)
        other, method = cheapest(
            peer, [[(method, n) for n in counts] for method in methods], reference, error
        )
        found = f"{1e3 * other:.1f} ({method})", f"{other / own:.1f}×"
        missed = f"not within {1e3 * LONGEST:.0f}", f"over {LONGEST / own:.0f}×"
        yield title, f"{error:.0e}", f"{1e3 * own:.1f} ({own_method})", *(found if method else missed)


def in_polhode(model, end, read, method, setting):
    """`setting` is a tolerance, or the number of steps between two checks."""
    options = {"tolerance": setting} if method == "adaptive rk" else {"step": end / (CHECKS * setting)}
    times = np.linspace(0, end, CHECKS + 1)[1:]
    try:
        return read(
            ph.simulate(model, end, times=times, method=method.split()[-1], formulation="tree", **options)
        )
    except ph.SolverError:  # The step is too long.
        return np.inf


def crane_rows():
    for name, rope in {"inextensible": {}, "elastic": ROPE}.items():
        ours = partial(in_polhode, crane(rope), END, lambda result: result["load"].position)
        methods = "RK4", "IMPLICITFAST", "EULER"
        yield from compare(f"crane, {name}, MuJoCo", ours, mujoco_crane(rope), methods, (1e-3, 1e-4, 1e-6))


def train_rows():
    def angles(result):
        return np.array([result[f"{k}"].angle[-1] for k in range(len(INERTIAS))])

    cases = {"rigid": (None, 0.0), "elastic": (MESH_STIFFNESS, 0.0), "with backlash": (MESH_STIFFNESS, 1e-5)}
    for name, teeth in cases.items():
        ours = partial(in_polhode, train(*teeth), TRAIN_END, angles)
        methods = (
            ("RK67", "RK44", "VelocityVerlet") if teeth[0] else ("TrapezoidalIndex2", "GeneralizedAlpha")
        )
        yield from compare(f"gear train, {name}, Exudyn", ours, exudyn_train(*teeth), methods, (1e-4, 1e-7))


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Of steps that are too long.
    cases = {"crane": crane_rows, "train": train_rows}
    table(
        ("Model and peer", "Error, m or rad", "polhode, ms", "Peer, ms", "Speed"),
        (row for name in sys.argv[1:] or cases for row in cases[name]()),
    )
