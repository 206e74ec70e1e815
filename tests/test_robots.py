"""Real robots, from the package example-robot-data, against Pinocchio and MuJoCo."""

import numpy as np
import pytest
from rigs import close
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

import polhode as ph


@pytest.fixture
def peers():
    return pytest.importorskip("robot_peers", reason="needs Pinocchio and MuJoCo: pip install '.[peers]'")


def test_every_robot_loads_and_has_pinocchios_dynamics(peers):
    paths = [path for path in peers.ALL_FILES if path.name not in (peers.EMPTY, *peers.IMPOSSIBLE)]
    apart = {
        path.name: peers.disagreement(
            path, floating=not peers.has_joints(path), compiled=False, states=1
        ).max()
        for path in paths
    }
    assert len(paths) >= 66 and not {name: x for name, x in apart.items() if not x < 1e-9}


@pytest.mark.parametrize(("name", "floating"), [("panda.urdf", False), ("solo12.urdf", True)])
def test_the_compiled_dynamics_are_pinocchios(peers, name, floating):
    assert peers.disagreement(peers.FILES[name], floating=floating).max() < 1e-12


def test_robots_with_impossible_inertia_load_only_when_repair_is_asked_for(peers):
    for name in peers.IMPOSSIBLE:
        with pytest.raises(ph.ModelError, match=r"line \d+: link .* no real body .* repair_inertia=True"):
            peers.read(peers.FILES[name])
        assert len(peers.read(peers.FILES[name], repair_inertia=True).bodies) > 30


def test_an_arm_falls_as_in_mujoco(peers):
    path = peers.FILES["ur5_robot.urdf"]
    model, twin = peers.read(path), peers.mujoco_model(path, 1e-3)
    peers.mujoco.mj_step(twin, data := peers.mujoco.MjData(twin), 500)
    names = ph.dynamics(model).joint_names
    for options, within in (({"method": "rk4", "step": 1e-3}, 1e-12), ({}, 1e-8)):
        result = ph.simulate(model, 0.5, **options)
        assert result.stats.formulation == "tree" and np.abs(data.qpos).max() > 1
        close([result.final[name].coordinate for name in names], data.qpos, within)


def hold(model, pose, stiffness, damping):
    for joint, target in pose.items():
        model.add(
            ph.Actuator(joint, lambda t, j, q=target: stiffness * (q - j.coordinate) - damping * j.rate)
        )


def crouch(name):
    if name.endswith("_joint"):
        return {"hip": 0.0, "thigh": 0.8, "calf": -1.6}[name.split("_")[1]]
    return {"HAA": 0.0, "HFE": 0.8, "KFE": -1.6}[name[3:]] * (1 if name[0] == "F" else -1)


@pytest.mark.parametrize(
    ("name", "height", "gains"),
    [("solo12.urdf", 0.25, (5, 0.2)), ("go1.urdf", 0.32, (80, 3))],
    ids=["feet of meshes", "dry friction and limits"],
)
def test_a_quadruped_under_pd_control_stands_on_a_plane(peers, name, height, gains):
    model = peers.read(peers.FILES[name], floating=True, position=(0, 0, height))
    pose = {joint: crouch(joint.name) for joint in model.joints}
    hold(model, pose, *gains)
    floor, bodies = model.add(ph.Obstacle(ph.Plane())), list(model.bodies)
    model.add(ph.Contact(friction=0.8, between=(floor, bodies)))
    result = ph.simulate(model, 3.0, start=model.state(coordinates=pose))

    final, mass = result.final, sum(body.mass for body in bodies)
    feet = [body for body in bodies if final[floor, body].force.any()]
    assert len(feet) == 4 and final[bodies[0]].position[2] > 0.85 * height
    assert result.energy.kinetic[-1] < 1e-12 and result.stats.overlap < 1e-8
    close(sum(final[floor, foot].force for foot in feet), (0, 0, mass * 9.81), 1e-6 * mass)
    center = sum(body.mass * final[body].center_of_mass for body in bodies) / mass
    touches = [(final[floor, foot], final[foot].position - center) for foot in feet]
    close(sum(touch.torque + np.cross(lever, touch.force) for touch, lever in touches), 0, 1e-6 * mass)
    close(result.energy.residual, 0, 1e-4 * np.ptp(result.energy.gravity))


def test_the_go1_stands_without_creep_at_a_fixed_step(peers):
    model = peers.read(peers.FILES["go1.urdf"], floating=True, position=(0, 0, 0.32))
    pose = {joint: crouch(joint.name) for joint in model.joints}
    hold(model, pose, 80, 3)
    floor = model.add(ph.Obstacle(ph.Plane()))
    model.add(ph.Contact(friction=0.8))
    result = ph.simulate(model, 70, start=model.state(coordinates=pose), step=0.002, times=np.arange(10, 71))

    stats, weight = result.stats, 9.81 * sum(body.mass for body in model.bodies)
    assert (stats.formulation, stats.steps, stats.unconverged) == ("tree", 35_000, 0)
    close(result[..., floor].force[-1], (0, 0, -weight), 1e-4 * weight)
    for leg in ("FL", "FR", "RL", "RR"):
        foot = result[f"{leg}_foot"].position  # The centre of a ball of 2 cm.
        close(foot - (*foot[0, :2], 0.02), 0, 1e-6)


def test_talos_falls_limp_at_a_fixed_step_and_its_energy_adds_up(peers):
    model = peers.read(peers.FILES["talos_reduced.urdf"], floating=True, position=(0, 0, 1.2))
    model.add(ph.Obstacle(ph.Plane()))
    model.add(ph.Contact(friction=0.8))
    result = ph.simulate(model, 3.0, step=0.002)

    stats, energy = result.stats, result.energy
    assert (stats.formulation, stats.unconverged, stats.coarse_steps) == ("tree", 0, 0)
    assert 0 < result.final["base_link"].position[2] < 0.5 and stats.overlap < 1e-3
    assert np.abs(energy.residual).max() < 0.01 * energy.dissipated[-1]


def test_an_arm_that_starts_at_a_limit_goes_on_by_the_high_order_method(peers):
    """The Panda's elbow and fingers cannot be at zero, or go below it."""
    runs = []
    for ignore in ((), "limits"):
        model = peers.read(peers.FILES["panda.urdf"], gravity=(0, 0, 0), ignore=ignore)
        hold(model, {model["panda_joint4"]: -1.5, model["panda_joint6"]: 1.5}, 20, 2)
        hold(model, {model["panda_finger_joint1"]: 0.02}, 20, 1)
        start = model.state(coordinates={"panda_joint4": -0.0698, "panda_joint6": 0.5})
        runs.append(ph.simulate(model, 0.3, start=start))
    limited, free = runs
    assert (limited.stats.formulation, limited.stats.method) == ("tree", "rk")
    assert limited.stats.steps < free.stats.steps + 30
    close(limited["panda_hand"].position, free["panda_hand"].position, 1e-7)


def test_limits_and_dry_friction_bear_a_limp_arm_as_pinocchio_says(peers):
    """At rest they, and nothing else, give the torques that hold the weight."""
    model = peers.read(path := peers.FILES["z1.urdf"])
    names = ph.dynamics(model).joint_names
    start = model.state(coordinates={"joint2": 2.0, "joint3": -2.0})
    result, twin = ph.simulate(model, 6.0, start=start), peers.Pinocchio(path, model, names, False)
    q, stop, dry = (
        np.array([getattr(result.final[model.joints[name]], quantity) for name in names])
        for quantity in ("coordinate", "limit_effort", "friction_effort")
    )
    assert result.energy.kinetic[-1] < 1e-14 and np.abs(stop).max() > 1 and np.abs(dry).max() > 0.1
    close(stop + dry, twin.results(q, 0 * q, 0 * q)[1], 1e-6)
    for name, effort in zip(names, dry, strict=True):
        joint = model.joints[name]
        assert abs(effort) <= joint.friction * (1 + 1e-9)
        close(result[joint].coordinate, np.clip(result[joint].coordinate, *joint.limits), 1e-8)
    close(result.energy.residual, 0, 1e-4 * result.energy.dissipated[-1])


def test_a_point_mass_on_three_hinges_is_named_with_the_remedy(peers):
    with pytest.raises(ph.SolverError, match=r"'head'\. It has no inertia about some axis"):
        ph.simulate(peers.read(peers.FILES["icub.urdf"]), 0.1, formulation="absolute")


@pytest.mark.parametrize("name", ["panda.urdf", "talos_reduced.urdf", "allegro_right_hand.urdf"])
def test_a_robot_with_a_bare_contact_falls_freely(peers, name):
    model = peers.read(peers.FILES[name], floating=True, position=(0, 0, 2))
    model.add(ph.Obstacle(ph.Plane()))
    model.add(ph.Contact())
    start, final = model.state(), ph.simulate(model, 0.02).final
    for body in model.bodies:
        close(final[body].position - start[body].position, (0, 0, -9.81 * 0.02**2 / 2), 1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_a_random_reset_of_the_go1_is_put_right_as_scipy_and_pinocchio_do(peers, seed):
    path, pinocchio = peers.FILES["go1.urdf"], peers.pinocchio
    model = peers.read(path, floating=True, position=(0, 0, 0.28))
    model.add(ph.Obstacle(ph.Plane()))
    model.add(ph.Contact(friction=0.8))
    twin = pinocchio.buildModelFromUrdf(str(path), pinocchio.JointModelFreeFlyer())
    data, names = twin.createData(), list(twin.names)[2:]
    angles = np.tile([0, 0.9, -1.8], 4) + np.random.default_rng(seed).uniform(-0.1, 0.1, 12)
    angles[1:3] = 1.4, twin.lowerPositionLimit[9] - 0.02
    reset = model.state(coordinates=dict(zip(names, angles, strict=True)))
    with pytest.raises(ph.ModelError, match=r"At the start, .*ph\.assemble"):
        ph.simulate(model, 0.01, start=reset)
    state = ph.assemble(model, start=reset)
    ph.simulate(model, 0.01, start=state)

    def placed(q):
        """Each link's centre of mass and rotation, and the height of each foot, a ball of 2 cm."""
        pinocchio.framesForwardKinematics(
            twin, data, np.r_[q[:3], Rotation.from_rotvec(q[3:6]).as_quat(), q[6:]]
        )
        links = [
            (pose.act(own.lever), pose.rotation.copy())
            for pose, own in zip(data.oMi, twin.inertias, strict=True)
        ]
        feet = [data.oMf[twin.getFrameId(f"{leg}_foot")].translation[2] for leg in ("FL", "FR", "RL", "RR")]
        return links, np.array(feet) - 0.02

    def distance(q):
        total = 0.0
        for (p, R), (p0, R0), own in zip(placed(q)[0], before, twin.inertias, strict=True):
            turned = pinocchio.log3(R0.T @ R)
            total += own.mass * (p - p0) @ (p - p0) + turned @ own.inertia @ turned
        return 100 * total

    before, heights = placed(first := np.r_[0, 0, 0.28, 0, 0, 0, angles])
    bounds = [(None, None)] * 6 + list(
        zip(twin.lowerPositionLimit[7:], twin.upperPositionLimit[7:], strict=True)
    )
    clear = {"type": "ineq", "fun": lambda q: placed(q)[1]}
    wanted = minimize(
        distance, first, method="SLSQP", jac="3-point", bounds=bounds, constraints=clear, tol=1e-14
    ).x
    assert heights.min() < -0.003
    close([state[name].coordinate for name in names], wanted[6:], 1e-5)
    close(state[model.bodies[0]].position, wanted[:3], 1e-6)
