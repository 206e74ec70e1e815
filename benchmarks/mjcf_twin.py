"""One MJCF file in polhode and in MuJoCo, at the same states. The tests share it."""

import importlib.util
import warnings
from pathlib import Path

import mujoco
import numpy as np

import polhode as ph
from polhode.api.keyframes import state_at
from polhode.io.mjcf.keys import Key

RIGID = ("limits", "friction", "contact", "equality")  # What MuJoCo makes soft.
FREE, BALL = int(mujoco.mjtJoint.mjJNT_FREE), int(mujoco.mjtJoint.mjJNT_BALL)
mujoco.set_mju_user_warning(lambda text: None)  # Or it would leave a log file behind.


def folder_of(package):
    return Path(importlib.util.find_spec(package).origin).parent


def models_of(package):
    return [path for path in sorted(folder_of(package).rglob("*.xml")) if b"<mujoco" in path.read_bytes()]


def apart(ours, theirs):
    """The largest difference, as a share of the largest number or of 1."""
    ours, theirs = np.ravel(ours), np.ravel(theirs)
    assert ours.shape == theirs.shape
    return np.abs(ours - theirs).max(initial=0.0) / max(np.abs(theirs).max(initial=0.0), 1.0)


def quietly(path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ph.ModelWarning)
        return ph.read_mjcf(path, **options)


class Twin:
    """Both are without constraints, and without the features in `ignore`."""

    def __init__(self, path, ignore=()):
        self.model = quietly(path, ignore=[*RIGID, *ignore])
        self.m = m = mujoco.MjModel.from_xml_path(str(path))
        m.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
        m.opt.density = m.opt.viscosity = 0
        m.geom_size[m.geom_type == int(mujoco.mjtGeom.mjGEOM_PLANE), :2] = 0  # Endless for rays too.
        self.d = mujoco.MjData(m)
        self.bodies = {
            k: m.body(k).name or f"body{k}" for k in range(1, m.nbody) if m.body_dofadr[m.body_weldid[k]] >= 0
        }

    def randomise(self, random, spread=0.5):
        """Gives polhode's state."""
        m, d = self.m, self.d
        mujoco.mj_resetData(m, d)
        mujoco.mj_integratePos(m, d.qpos, random.uniform(-spread, spread, m.nv), 1.0)
        d.qvel, d.act, d.ctrl = (random.uniform(-1, 1, count) for count in (m.nv, m.na, m.nu))
        mujoco.mj_forward(m, d)
        numbers = {name: getattr(d, name).copy() for name in ("qpos", "qvel", "act", "ctrl")}
        return state_at(self.model, Key(0.0, numbers))

    def poses(self, state):
        m, d, model = self.m, self.d, self.model
        pairs = [(model.bodies[name], d.xpos[k], d.xmat[k]) for k, name in self.bodies.items()]
        sites = [k for k in range(m.nsite) if m.site(k).name]
        pairs += [(model.markers[m.site(k).name], d.site_xpos[k], d.site_xmat[k]) for k in sites]
        errors = (max(apart(state[x].position, p), apart(state[x].rotation, R)) for x, p, R in pairs)
        return max(errors, default=0.0)

    def tendons(self, state):
        own = [state[x] for x in self.model.forces if isinstance(x, ph.Tendon)]
        return max(
            apart([x.length for x in own], self.d.ten_length),
            apart([x.rate for x in own], self.d.ten_velocity),
        )

    def actuators(self, state):
        own = [state[x].drive_force for x in self.model.drivers if isinstance(x, ph.Drive)]
        return apart(own, self.d.actuator_force)

    def accelerations(self, state):
        """They take in every spring, damper, armature and actuator."""
        mujoco.mj_rnePostConstraint(self.m, self.d)
        theirs = np.zeros((len(self.bodies), 6))
        for k, row in zip(self.bodies, theirs, strict=True):
            mujoco.mj_objectAcceleration(self.m, self.d, mujoco.mjtObj.mjOBJ_XBODY, k, row, 0)
        own = [state[self.model.bodies[name]] for name in self.bodies.values()]
        return apart(
            [np.r_[x.angular_acceleration, x.acceleration - self.model.gravity] for x in own], theirs
        )

    def sensors(self, state):
        """By name."""
        errors = {}
        for k in range(self.m.nsensor):
            if (name := self.m.sensor(k).name or f"sensor{k}") in self.model.sensors:
                sensor = self.model.sensors[name]
                ours, theirs = state[sensor].value, self.d.sensor(k).data
                errors[name] = min(
                    apart(sign * ours, theirs) for sign in (1, -1)[: 1 + ("quat" in sensor.type)]
                )
        return errors

    def _order(self, names, of_a_ball):
        """MuJoCo's numbers in qpos or qvel, in the order of these names of `dynamics`."""
        m, theirs = self.m, []
        for k in range(m.njnt):
            joint, body = m.joint(k).name or f"joint{k}", self.bodies[m.jnt_bodyid[k]]
            if m.jnt_type[k] == FREE and joint not in self.model.joints:
                theirs += [f"{body}.{x}" for x in (*"xyz", *of_a_ball)]
            elif m.jnt_type[k] in (FREE, BALL):
                theirs += [f"{joint}_{x}" for x in "xyz" * int(m.jnt_type[k] == FREE)]
                theirs += [f"{joint}.{x}" for x in of_a_ball]
            else:
                theirs.append(joint)
        return [theirs.index(name) for name in names]

    def inertia(self, compiled=False):
        """The errors of the mass matrix, by its largest entry, and of the bias forces.

        Unless it is `compiled`, the recursions that `dynamics` traces are run on plain numbers.
        """
        m, d, robot = self.m, self.d, ph.dynamics(self.model)
        q = d.qpos[self._order(robot.coordinate_names, [f"quaternion_{x}" for x in "wxyz"])]
        rows = self._order(robot.velocity_names, [f"spin_{x}" for x in "xyz"])
        theirs = np.zeros((m.nv, m.nv))
        for unit, column in zip(np.eye(m.nv), theirs, strict=True):
            mujoco.mj_mulM(m, d, column, unit)
        tree, scale = robot._tree, np.abs(theirs).max()
        mass_matrix, inverse = (
            (robot.mass_matrix, robot.inverse) if compiled else (tree._mass_matrix, tree._inverse)
        )
        return (
            apart(np.array(mass_matrix(q), float) / scale, theirs[np.ix_(rows, rows)] / scale),
            apart(np.array(inverse(q, d.qvel[rows], np.zeros(m.nv)), float), d.qfrc_bias[rows]),
        )

    def runs(self, start, duration, counts):
        """How far MuJoCo's RK4 ends from polhode's run, in each count of steps from its present state."""
        final, errors = ph.simulate(self.model, duration, start=start, tolerance=1e-12, times=2).final, []
        first, self.m.opt.integrator = self.d, mujoco.mjtIntegrator.mjINT_RK4
        self.m.actuator_dyntype[self.m.actuator_dyntype == mujoco.mjtDyn.mjDYN_FILTEREXACT] = (
            mujoco.mjtDyn.mjDYN_FILTER
        )
        for count in counts:
            self.d, self.m.opt.timestep = mujoco.MjData(self.m), duration / count
            mujoco.mj_copyData(self.d, self.m, first)
            mujoco.mj_step(self.m, self.d, count)
            mujoco.mj_forward(self.m, self.d)
            errors.append(self.poses(final))
        self.d = first
        return errors
