"""Robots of example-robot-data on a floor, as they load: all collision shapes, limits, damping and friction.

legged("Go1", "trot"), fall() and grasp() each give a Scene. None needs a peer.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import files
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

import polhode as ph

STEP, FRICTION, GRAVITY = 2e-3, 0.8, 9.81


@dataclass(frozen=True)
class Servo:
    """The effort is kp (target - coordinate) - kd rate. The target is a number, or a function of the time."""

    kp: float
    kd: float
    target: float | Callable

    def at(self, t):
        return self.target(t) if callable(self.target) else self.target

    def element(self, joint):
        kp, kd, target = self.kp, self.kd, self.target
        if callable(target):
            return ph.Actuator(joint, lambda t, j: kp * (target(t) - j.coordinate) - kd * j.rate)
        return ph.JointSpringDamper(joint, stiffness=kp, damping=kd, offset=target)


@dataclass(frozen=True)
class Cube:
    side: float
    mass: float
    position: tuple


class Scene:
    """`model` and `start`, and the description that a twin in another engine is built from.

    The root link starts at `height`, and each joint at its target. `watched` names the links that show
    how the motion went. The robot collides with the floor and the box, and not with itself.
    """

    def __init__(self, path, *, height, duration, servos, watched, floating=True, box=None, ignore=()):
        self.path, self.height, self.duration, self.floating = path, height, duration, floating
        self.servos, self.watched, self.box = servos, watched, box
        self.model = model = read(path, floating=floating, position=(0, 0, height), ignore=ignore)
        links = list(model.bodies)
        self.floor = model.add(ph.Obstacle(ph.Plane(), name="floor"))
        if box:
            model.add(
                ph.RigidBody("box", shape=ph.Box(*[box.side] * 3), mass=box.mass, position=box.position)
            )
        model.add(ph.Contact(friction=FRICTION, exclude=[(links, links)]))
        for name, servo in servos.items():
            model.add(servo.element(model.joints[name]))
        self.start = model.state(coordinates={model.joints[name]: s.at(0.0) for name, s in servos.items()})

    def run(self, duration=None, *, step=STEP, times=2, **options):
        end = duration or self.duration
        return ph.simulate(
            self.model, end, step=step, start=self.start, times=times, progress=False, **options
        )


def find(ending):
    (path,) = (Path(file.locate()) for file in files("example-robot-data") if file.match(ending))
    return path


def read(path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ph.ModelWarning)
        return ph.read_urdf(path, **{"convex": True} | options)  # As MuJoCo takes meshes.


@dataclass(frozen=True)
class Quadruped:
    """Facts of the file alone. Gains and periods follow from them by one rule."""

    file: str
    legs: tuple  # Front left, front right, hind left, hind right.
    joints: tuple  # Abduction, hip and knee, with {} for the leg.
    foot: str
    sole: float  # From the foot link's origin down to the floor, in m.
    hind: int = 1  # -1 if the hind knees point forwards.


UNITREE = ("FL", "FR", "RL", "RR"), ("{}_hip_joint", "{}_thigh_joint", "{}_calf_joint"), "{}_foot"
DRIVES = "{}_HAA", "{}_HFE", "{}_KFE"
QUADRUPEDS = {
    "Go1": Quadruped("go1.urdf", *UNITREE, 0.02),
    "A1": Quadruped("a1.urdf", *UNITREE, 0.02),
    "ANYmal C": Quadruped(
        "anymal_c_*/urdf/anymal.urdf", ("LF", "RF", "LH", "RH"), DRIVES, "{}_FOOT", 0.014, -1
    ),
    "Solo12": Quadruped("solo12.urdf", ("FL", "FR", "HL", "HR"), DRIVES, "{}_FOOT", 0.016, -1),
}
STANCE, FOLD = np.array([0, 0.8, -1.6]), np.array([0, 0.3, -0.6])
# In units of the robot's weight W and its standing height h, so that robots of any size move alike.
STIFFNESS = 1.45  # kp / (W h), which is 60 N m/rad for the Go1.
LAG, SQUAT_PERIOD, TROT_PERIOD = 0.14, 5.5, 2.2  # kd / kp and the periods, over √(h / g).
MOTIONS = "stand", "squat", "trot"


def folding(motion, stance, fold, unit, side):
    """A joint's target. In a trot, `side` is 1 for one diagonal pair of legs and -1 for the other."""
    if motion == "squat":
        rate = 2 * np.pi / (SQUAT_PERIOD * unit)
        return lambda t: stance + fold * (1 - np.cos(rate * t)) / 2
    if motion == "trot":
        rate = 2 * np.pi / (TROT_PERIOD * unit)
        return lambda t: stance + fold * ((1 + side * np.sin(rate * t)) / 2) ** 3
    return stance


def legged(name, motion, duration=10.0, drop=0.002, ignore=()):
    """The feet start `drop` above the floor. It watches the base, and then the feet in the order of the legs."""
    if motion not in MOTIONS:
        raise ValueError(f"There is no motion {motion!r}. Choose from {', '.join(MOTIONS)}.")
    robot = QUADRUPEDS[name]
    path, feet = find(robot.file), [robot.foot.format(leg) for leg in robot.legs]
    bare = read(path, floating=True)
    angles = {
        joint.format(leg): (knees * stance, knees * fold, side)
        for leg, knees, side in zip(robot.legs, (1, 1, robot.hind, robot.hind), (1, -1, -1, 1), strict=True)
        for joint, stance, fold in zip(robot.joints, STANCE, FOLD, strict=True)
    }

    def height(pose):
        state = bare.state(coordinates={bare.joints[joint]: angle for joint, angle in pose.items()})
        return robot.sole - min(state[foot].position[2] for foot in feet)

    standing = height({joint: stance for joint, (stance, _, _) in angles.items()})
    kp = STIFFNESS * sum(body.mass for body in bare.bodies) * GRAVITY * standing
    unit = np.sqrt(standing / GRAVITY)
    servos = {
        joint: Servo(kp, kp * LAG * unit, folding(motion, stance, fold, unit, side))
        for joint, (stance, fold, side) in angles.items()
    }
    first = height({joint: servo.at(0.0) for joint, servo in servos.items()}) + drop
    base = next(iter(bare.bodies)).name
    return Scene(path, height=first, duration=duration, servos=servos, watched=[base, *feet], ignore=ignore)


def fall():
    """Talos, limp and upright, with its feet some 0.1 m above the floor."""
    return Scene(find("talos_reduced.urdf"), height=1.2, duration=3.0, servos={}, watched=["base_link"])


BOX = Cube(side=0.04, mass=0.1, position=(0.5, 0, 0.02))
LIFT, MOUNT = 0.2, 0.001  # The arm is mounted just above the floor, since its base's mesh dips below zero.
ARM_KP, ARM_KD = (600, 600, 600, 600, 250, 150, 50), (50, 50, 50, 20, 10, 10, 2)
FINGER_KP, FINGER_KD, OPEN = 1000.0, 10.0, 0.035  # Told to shut, each finger presses on the box with 10 N.
APPROACH, CLOSE, RAISE, HOLD = (0.2, 1.7), (2.0, 3.0), (3.2, 4.7), (5.5, 10.0)  # From and to, in s.


def ramp(t, span):
    """From 0 to 1, with a continuous acceleration."""
    s = np.clip((t - span[0]) / (span[1] - span[0]), 0, 1)
    return s**3 * (10 - 15 * s + 6 * s**2)


def grasp():
    """The Panda reaches down to a box, shuts its fingers, lifts it and holds it. It watches box and hand."""
    path = find("panda.urdf")
    arm = ph.dynamics(read(path, position=(0, 0, MOUNT)))

    def posture(shoulder, elbow):
        return np.array([0, shoulder, 0, elbow, 0, shoulder - elbow, np.pi / 4, OPEN])

    def target(above):
        """It has the hand point down, this far above the box's centre, once the weight has made it sag."""
        place = np.add(BOX.position, (0, 0, above))
        found = least_squares(lambda x: arm.pose("panda_hand_tcp", posture(*x))[0] - place, (0.3, -2.2))
        q = posture(*found.x)
        return q[:7] + arm.inverse(q, 0, 0)[:7] / ARM_KP

    def down_and_up(high, low):
        return lambda t: high + (low - high) * (ramp(t, APPROACH) - ramp(t, RAISE))

    paths = map(down_and_up, target(LIFT), target(0.0))
    servos = dict(zip(arm.joint_names[:7], map(Servo, ARM_KP, ARM_KD, paths), strict=True))
    servos["panda_finger_joint1"] = Servo(FINGER_KP, FINGER_KD, lambda t: OPEN * (1 - ramp(t, CLOSE)))
    watched = ["box", "panda_hand_tcp"]
    return Scene(
        path, height=MOUNT, duration=HOLD[1], servos=servos, watched=watched, floating=False, box=BOX
    )
