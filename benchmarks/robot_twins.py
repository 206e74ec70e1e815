"""The scenes of robot_scenes.py in MuJoCo, and the search for its fastest settings."""

import copy
import xml.etree.ElementTree as ElementTree
from functools import partial
from itertools import product

import mujoco
import numpy as np
from mujoco import rollout
from robot_scenes import FRICTION, STEP
from timing import best_times

OFF = mujoco.mjtDisableBit
STATE, APPLIED = mujoco.mjtState.mjSTATE_FULLPHYSICS, mujoco.mjtState.mjSTATE_QFRC_APPLIED
TINY = 1e-12  # kg m²
REFERENCE = {
    "solver": "Newton",
    "cone": "elliptic",
    "integrator": "implicitfast",
    "jacobian": "dense",
    "islands": True,
    "midphase": True,
}
# MuJoCo's soft contacts creep. These options hold them, and take longer.
NO_SLIP = REFERENCE | {"impratio": 10, "noslip": 3}
# The settings of a group are tried in all combinations, with the best of the groups before it.
GROUPS = (
    {"islands": (True, False)},
    {"solver": ("Newton", "CG", "PGS"), "cone": ("elliptic", "pyramidal")},
    {"integrator": ("Euler", "implicitfast", "discrete"), "jacobian": ("dense", "sparse")},
    {"midphase": (True, False)},
)


def make_positive(inertia):
    """MuJoCo refuses a link's singular inertia, such as the Go1's token one, before it merges fixed links."""
    tensor = [[float(inertia.get(f"i{min(a, b)}{max(a, b)}")) for a in "xyz"] for b in "xyz"]
    if (least := np.linalg.eigvalsh(tensor)[0]) < TINY:
        for k, key in enumerate(("ixx", "iyy", "izz")):
            inertia.set(key, str(tensor[k][k] + TINY - least))


def specification(scene):
    robot, mimics = ElementTree.parse(scene.path).getroot(), {}
    for part in robot:
        if (mimic := part.find("mimic")) is not None and part.get("type") != "fixed":
            mimics[part.get("name")] = mimic
        for tag in [tag for tag in part if tag.tag in ("visual", "mimic")]:
            part.remove(tag)
    for inertia in robot.iter("inertia"):
        make_positive(inertia)
    package = next(folder for folder in scene.path.parents if folder.name == "example-robot-data")
    for mesh in robot.iter("mesh"):
        mesh.set("filename", mesh.get("filename").replace("package://", f"{package.parent}/"))
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, encoding="unicode"))
    spec.strippath = False
    spec.compiler.balanceinertia = True  # It judges a link before it merges those that are fixed.
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    root = spec.worldbody.first_body()
    root.pos = 0, 0, scene.height
    if scene.floating:
        root.add_freejoint()
    for geom in spec.geoms:
        geom.contype, geom.conaffinity = 1, 0
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), contype=0)
    if box := scene.box:
        inertia = [box.mass * box.side**2 / 6] * 3
        body = spec.worldbody.add_body(name="box", pos=box.position, mass=box.mass, inertia=inertia)
        body.ipos, body.explicitinertial = (0, 0, 0), True
        body.add_freejoint()
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[box.side / 2] * 3)
    for geom in spec.geoms:
        geom.friction[0] = FRICTION
    for name, mimic in mimics.items():
        tie = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=name, name2=mimic.get("joint"))
        tie.data[:5] = float(mimic.get("offset", 0)), float(mimic.get("multiplier", 1)), 0, 0, 0
        # As stiff as the step allows. At the default, a grasped box is pushed 8 mm to one side.
        tie.solref[0], tie.solimp[:2] = 2 * STEP, (0.95, 0.99)
    return spec


class Twin:
    """A servo is a joint's passive spring and damper, and kp times its target is applied as a force.

    That is a position actuator's law, and costs MuJoCo less. Constant targets run in one `mj_step`, and
    others in one `rollout` that stores no states.
    """

    def __init__(self, scene):
        self.scene = scene
        self.unfused, self.model = (self._compile(fused) for fused in (False, True))
        self.moves = any(callable(servo.target) for servo in scene.servos.values())
        model, data = self.model, mujoco.MjData(self.model)
        for joint in map(model.joint, range(model.njnt)):
            if joint.type != mujoco.mjtJoint.mjJNT_FREE:
                data.qpos[joint.qposadr] = scene.start[scene.model.joints[joint.name]].coordinate
        for name, servo in scene.servos.items():
            joint = model.joint(name)
            joint.stiffness = servo.kp
            model.dof_damping[joint.dofadr] += servo.kd
            model.qpos_spring[joint.qposadr] = 0 if self.moves else servo.target
        self.start = np.empty((1, mujoco.mj_stateSize(model, STATE)))
        mujoco.mj_getState(model, data, self.start[0], STATE)

    def _compile(self, fused):
        spec = specification(self.scene)
        spec.compiler.fusestatic = fused
        if not fused:  # Only its kinematics are used, and a root link may have no mass of its own.
            spec.compiler.boundmass = spec.compiler.boundinertia = 1e-6
        return spec.compile()

    def configured(self, settings, step):
        model = copy.copy(self.model)
        option = model.opt
        option.timestep = step
        option.solver = getattr(mujoco.mjtSolver, f"mjSOL_{settings['solver'].upper()}")
        option.cone = getattr(mujoco.mjtCone, f"mjCONE_{settings['cone'].upper()}")
        option.integrator = getattr(mujoco.mjtIntegrator, f"mjINT_{settings['integrator'].upper()}")
        option.jacobian = getattr(mujoco.mjtJacobian, f"mjJAC_{settings['jacobian'].upper()}")
        option.impratio, option.noslip_iterations = settings.get("impratio", 1), settings.get("noslip", 0)
        option.disableflags |= int(OFF.mjDSBL_SENSOR) | int(OFF.mjDSBL_ACTUATION)
        option.disableflags |= int(OFF.mjDSBL_ISLAND) * (not settings["islands"])
        option.disableflags |= int(OFF.mjDSBL_MIDPHASE) * (not settings["midphase"])
        option.enableflags |= int(mujoco.mjtEnableBit.mjENBL_SLEEP) * settings.get("sleep", False)
        return model, mujoco.MjData(model)

    def _forces(self, step):
        t = step * np.arange(round(self.scene.duration / step))
        forces = np.zeros((1, len(t), self.model.nv))
        if self.moves:
            for name, servo in self.scene.servos.items():
                forces[0, :, self.model.joint(name).dofadr[0]] = servo.kp * servo.at(t)
        return forces

    def runner(self, settings, *, by_rollout=False):
        """The call to time: the whole run, with all that can be prepared done beforehand."""
        (model, data), forces = self.configured(settings, STEP), self._forces(STEP)
        steps = forces.shape[1]
        if self.moves or by_rollout:
            options = {"control_spec": int(APPLIED), "skip_checks": True, "nstep": steps}
            return partial(rollout.rollout, [model], [data], self.start, forces, **options)

        def run():
            mujoco.mj_resetData(model, data)
            mujoco.mj_setState(model, data, self.start[0], STATE)
            mujoco.mj_step(model, data, steps)

        return run

    def track(self, settings, looks, step=STEP):
        """The watched links' positions, of shape (looks, links, 3). They are NaN if the run broke down."""
        model, data = self.configured(settings, step)
        states = rollout.rollout(model, data, self.start, self._forces(step), control_spec=int(APPLIED))[0]
        states = np.r_[self.start, states[0]]
        track, loose = np.full((looks, len(self.scene.watched), 3), np.nan), mujoco.MjData(self.unfused)
        if data.warning.number.any():
            return track
        for look, state in zip(track, states[:: (len(states) - 1) // (looks - 1)], strict=True):
            loose.qpos = state[1 : 1 + model.nq]
            mujoco.mj_kinematics(self.unfused, loose)
            look[:] = [loose.body(name).xpos for name in self.scene.watched]
        return track

    def fastest(self, proper, looks):
        """Among the settings whose track is `proper`."""
        best = REFERENCE
        for group in GROUPS:
            tried = [best | dict(zip(group, values, strict=True)) for values in product(*group.values())]
            kept = [settings for settings in tried if proper(self.track(settings, looks))]
            if not kept:
                raise RuntimeError(
                    f"MuJoCo does not do the motion of {self.scene.path.name} with any of {group}."
                )
            best = kept[np.argmin(best_times(*map(self.runner, kept), rounds=3))]
        return best


def describe(settings):
    off = [f"no {flag}" for flag in ("islands", "midphase") if not settings[flag]]
    return ", ".join([*(settings[key] for key in ("solver", "cone", "integrator", "jacobian")), *off])
