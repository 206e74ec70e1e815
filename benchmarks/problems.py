"""Published problems, built as users would build them, with their reference values.

The tests and the benchmarks share them. Each has its source, and the origin and accuracy of its reference:

- The free body flips about its middle axis. Jacobi's elliptic functions give its spin and its x axis, to
  4e-12.
- The heavy top (Brüls, Cardona and Arnold 2012) spins fast on a ball joint. DOP853 on Euler's equations gives
  its centre, to 1e-11.
- Andrews' mechanism (Test Set for IVP Solvers) has loops on a short time scale. DOP853 gives its seven
  angles, to 1e-11. The published angle of the crank is 1.1e-9 higher.
- The double four-bar (IFToMM) passes ten singular positions, and in space has six redundant constraints too.
  A closed form gives the first crank's tip, to 1e-12.
- Bricard's mechanism (IFToMM) is a redundant spatial loop. DOP853 in joint angles gives its third point, to
  1e-10.
- Whipple's bicycle (Meijaard et al. 2007) rolls. DOP853 gives its rear hub and its steering angle, to 1e-9.
- The stiff arm has a damped mount of 1e9 N/m. SciPy's Radau gives its centre in `stiff_arm_reference`, to
  about 1e-11.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from math import cos, pi, sin

import numpy as np
from scipy.spatial.transform import Rotation

import polhode as ph

G = 9.81


@dataclass(frozen=True)
class Problem:
    name: str
    build: Callable[[], ph.Model]
    t_end: float
    read: Callable[[ph.State], np.ndarray]
    reference: tuple[float, ...]

    def error(self, state):
        return float(np.abs(self.read(state) - np.array(self.reference)).max())


def free_body():
    model = ph.Model()
    model.add(ph.RigidBody("box", shape=ph.Box(0.3, 0.2, 0.1), mass=12, angular_velocity=(0.1, 10, 0)))
    return model


def heavy_top():
    model = ph.Model(gravity=(0, 0, -G))
    top = ph.RigidBody(
        "top",
        mass=15,
        inertia=(0.234375, 0.46875, 0.234375),
        position=(0, 1, 0),
        velocity=(4.61538, 0, 0),
        angular_velocity=(0, 150, -4.61538),
    )
    model.add(ph.Spherical(model.ground, model.add(top), at=(0, 0, 0), name="pivot"))
    return model


def andrews():
    model = ph.Model()

    def body(name, origin, angle, mass, inertia, center):
        part = ph.PlanarBody(
            name, position=origin, angle=angle, mass=mass, inertia=inertia, center_of_mass=center
        )
        return model.add(part)

    def point(part, x, y):
        return part.position[:2] + np.array(
            [[cos(part.angle), -sin(part.angle)], [sin(part.angle), cos(part.angle)]]
        ) @ (x, y)

    origin, a, b, c = (0, 0), (-0.06934, -0.00227), (-0.03635, 0.03273), (0.014, 0.072)
    one = body("1", origin, -0.06171389001427645, 0.04325, 2.194e-6, (0.00092, 0))
    two = body("2", point(one, 0.007, 0), -0.06171389001427645, 0.00365, 4.410e-7, (-0.0115, 0))
    three = body("3", b, 0.45527981916307037, 0.02373, 5.255e-6, (0.01043, -0.01874))
    five = body("5", a, 0.48736497954384256, 0.07050, 1.169e-5, (0.02308, 0.00916))
    four = body("4", point(five, 0.04, 0), 0.7100333697097284, 0.00706, 5.667e-7, (0, -0.00579))
    seven = body("7", a, 1.2305474445498212, 0.05498, 1.912e-5, (-0.00449, -0.01228))
    six = body("6", point(seven, 0, -0.04), 1.0078790543839353, 0.00706, 5.667e-7, (0.00579, 0))
    ground = model.ground
    for parent, child in (
        (ground, one),
        (one, two),
        (ground, three),
        (ground, five),
        (ground, seven),
        (five, four),
        (seven, six),
    ):
        model.add(ph.Revolute(parent, child, at=child.position))
    for end in (three.at((0, -0.035)), four.at((0, -0.02)), six.at((0.02, 0))):
        model.add(ph.Revolute(two.at((-0.028, 0)), end))
    model.add(ph.SpringDamper(three.at((0.02, -0.018)), ground.at(c), stiffness=4530, rest_length=0.07785))
    model.add(ph.Torque(one, 0.033))
    return model


def double_four_bar(spatial=False, loops=2):
    model = ph.Model(gravity=(0, -G, 0))

    def bar(name, x, y, angle, speed, spin):
        common = {"shape": ph.Rod(1.0), "mass": 1, "position": (x, y, 0), "velocity": (speed, 0, 0)}
        if spatial:
            rotation = Rotation.from_rotvec((0, 0, angle))
            return model.add(ph.RigidBody(name, rotation=rotation, angular_velocity=(0, 0, spin), **common))
        return model.add(ph.PlanarBody(name, angle=angle, spin=spin, **common))

    previous = None
    for i in range(loops + 1):
        crank = bar(f"crank {i}", i, 0.5, pi / 2, 0.5, -1.0)
        model.add(ph.Revolute(model.ground, crank, at=(i, 0, 0)))
        if previous is not None:
            coupler = bar(f"coupler {i}", i - 0.5, 1.0, 0.0, 1.0, 0.0)
            model.add(ph.Revolute(previous, coupler, at=(i - 1, 1, 0)))
            model.add(ph.Revolute(coupler, crank, at=(i, 1, 0)))
        previous = crank
    return model


BRICARD_POINTS = np.array([(0, 0, 0), (1, 0, 0), (1, -1, 0), (1, -1, 1), (0, -1, 1), (0, 0, 1)], dtype=float)
BRICARD_AXES = np.eye(3)[[1, 2, 0, 1, 2, 0]]


def bricard():
    model = ph.Model(gravity=(0, -G, 0))
    bars = [model.ground]
    for i, (start, end) in enumerate(pairwise(BRICARD_POINTS), start=1):
        shape = ph.Box(*(0.1 + 0.9 * np.abs(end - start)))
        bars.append(model.add(ph.RigidBody(f"bar {i}", shape=shape, mass=1, position=(start + end) / 2)))
    for a, b, point, axis in zip(bars, [*bars[1:], model.ground], BRICARD_POINTS, BRICARD_AXES, strict=True):
        model.add(ph.Revolute(a, b, at=point, axis=axis))
    return model


def bicycle(speed, lean_rate=0.0):
    """Whipple's bicycle, with x forward and z up."""
    model = ph.Model(gravity=(0, 0, -G))

    def body(name, mass, center, moments, xz=0.0, radius=np.inf):
        inertia = np.diag(moments) + xz * np.array([[0, 0, 1], [0, 0, 0], [1, 0, 0]])
        velocity = (speed, -lean_rate * center[2], 0)
        spin = (lean_rate, speed / radius, 0)
        return model.add(
            ph.RigidBody(
                name, mass=mass, inertia=inertia, position=center, velocity=velocity, angular_velocity=spin
            )
        )

    frame = body("frame", 85, (0.3, 0, 0.9), (9.2, 11, 2.8), -2.4)
    fork = body("fork", 4, (0.9, 0, 0.7), (0.05892, 0.06, 0.00708), 0.00756)
    model.add(
        ph.Revolute(frame, fork, at=(1.1, 0, 0), axis=(-sin(pi / 10), 0, cos(pi / 10)), name="steering")
    )
    for name, carrier, mass, x, radius, moments in (
        ("rear", frame, 2, 0.0, 0.3, (0.0603, 0.12, 0.0603)),
        ("front", fork, 3, 1.02, 0.35, (0.1405, 0.28, 0.1405)),
    ):
        wheel = body(name, mass, (x, 0, radius), moments, radius=radius)
        model.add(ph.Revolute(carrier, wheel, at=wheel.position, axis=(0, 1, 0)))
        model.add(ph.RollingDisc(model.ground, wheel, radius=radius, axis=(0, 1, 0)))
    return model


def _tip(state):
    return state[state.model["crank 0"].at((0.5, 0, 0))].position[:2]


FREE_BODY = Problem(
    "Free body",
    free_body,
    10.0,
    lambda state: np.r_[state["box"].local_angular_velocity, state["box"].rotation[:, 0]],
    (0.190241599969, 9.998253723102, -0.129574912396, -0.565453832889, 0.012339349163, -0.824687639857),
)
HEAVY_TOP = Problem(
    "Heavy top",
    heavy_top,
    1.0,
    lambda state: state["top"].position,
    (0.17334396410, 0.64008859207, -0.74849079113),
)
ANDREWS = Problem(
    "Andrews' mechanism",
    andrews,
    0.03,
    lambda state: np.array([state[str(i)].angle for i in range(1, 8)]),
    (
        15.81077119515,
        0.05440013674,
        0.04082224012,
        -0.01032015046,
        0.52440996588,
        1.58281085738,
        1.04808074104,
    ),
)
PLANAR_FOUR_BAR = Problem(
    "Double four-bar, planar", double_four_bar, 10.0, _tip, (0.328458111541, 0.944518538179)
)
SPATIAL_FOUR_BAR = Problem(
    "Double four-bar, spatial", lambda: double_four_bar(spatial=True), 10.0, _tip, PLANAR_FOUR_BAR.reference
)
BRICARD = Problem(
    "Bricard's mechanism",
    bricard,
    9.0,
    lambda state: state[state.model["bar 2"].at_world(BRICARD_POINTS[2])].position,
    (0.2926095861, -0.8893691433, -0.4571898151),
)
BICYCLE = Problem(
    "Whipple's bicycle",
    lambda: bicycle(4.6, 0.5),
    5.0,
    lambda state: np.r_[state["rear"].position, state["steering"].coordinate],
    (22.583886654, -4.831212974, 0.299983955, -0.008185671),
)
PROBLEMS = (FREE_BODY, HEAVY_TOP, ANDREWS, PLANAR_FOUR_BAR, SPATIAL_FOUR_BAR, BRICARD, BICYCLE)

CHAIN_INERTIA = (0.01, 0.0883, 0.0883)


def chain_axis(i):
    return np.array([0.0, -sin(0.7 * i), cos(0.7 * i)])


def chain(links):
    """Links of 1 m and 1 kg along x. Each hinge's axis is turned 0.7 rad further about x."""
    model = ph.Model(gravity=(0, -G, 0))
    previous = model.ground
    for i in range(links):
        link = model.add(ph.RigidBody(mass=1, inertia=CHAIN_INERTIA, position=(i + 0.5, 0, 0)))
        model.add(ph.Revolute(previous, link, at=(i, 0, 0), axis=chain_axis(i)))
        previous = link
    return model


def stiff_arm():
    """A rod of 1 m and 1 kg swings from level on a mount of 1e9 N/m and 1e4 N s/m that is free to turn."""
    model = ph.Model(gravity=(0, 0, -G))
    arm = model.add(ph.RigidBody("arm", mass=1, inertia=(1e-3, 1 / 12, 1 / 12), position=(0.5, 0, 0)))
    mount = np.array([1, 1, 1, 1, 0, 1])
    model.add(ph.Bushing(model.ground, arm, at=(0, 0, 0), stiffness=1e9 * mount, damping=1e4 * mount))
    return model


def stiff_arm_reference(t_end):
    """The same model in its plane, by SciPy's Radau. The states are the mount's deflection and the angle."""
    from scipy.integrate import solve_ivp

    def rates(t, y):
        along, across = np.array([cos(y[2]), -sin(y[2])]), np.array([-sin(y[2]), -cos(y[2])])
        force = -1e9 * y[:2] - 1e4 * y[3:5]
        turning = -6 * force @ across
        return np.r_[y[3:], force - (0, G) - 0.5 * (turning * across - y[5] ** 2 * along), turning]

    x, z, angle = solve_ivp(
        rates, (0, t_end), np.zeros(6), "Radau", rtol=1e-11, atol=[1e-19, 1e-19, 1e-12, 1e-15, 1e-15, 1e-12]
    ).y[:3, -1]
    return x + 0.5 * cos(angle), 0.0, z - 0.5 * sin(angle)


STIFF_ARM = Problem(
    "Arm on a stiff bushing",
    stiff_arm,
    2.0,
    lambda state: state["arm"].position,
    (0.49973274615, 0.0, -0.01634574026),
)
