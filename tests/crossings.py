"""Every kind of element on one rig, each with its force written out by hand, and a solver that shares no code.

The rig is a carriage of 2 kg on an upright guide, held by a spring of 50 N/m, and let go from rest under gravity.
Its coordinate q points up. A row adds its element, whose name is "subject".
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from mesh_rigs import bar
from rigs import G, turn
from scipy.integrate import solve_ivp
from scipy.optimize import fsolve

import polhode as ph

MASS, SPRING, END, FLOOR = 2.0, 50.0, 0.8, -0.1
TIMES = np.linspace(0, END, 41)
UP, Z_UP = np.array([0.0, 1.0, 0.0]), turn(-np.pi / 2, 0, 0)


class Rig:
    """`kg` and `m` are the sizes of the units, `axes` turns the whole, and `backwards` adds all in reverse order."""

    def __init__(self, row, *, kg=1.0, m=1.0, axes=(0, 0, 0), g=G, backwards=False, loop=False, drive=None):
        self.kg, self.m, self.N, self.axes = kg, m, kg * m, turn(*axes)
        self.model, self.parts = ph.Model(gravity=self.axes @ UP * (-g * m)), []
        self.ground = self.model.ground
        shape = row.shape(m) if row.shape else None
        self.body = self.add(self.rigid(MASS, shape=shape, name="carriage"))
        self.guide = self.add(ph.Prismatic(self.fixed(), self.body.at((0, 0, 0)), axis=UP, **row.guide(self)))
        self.add(ph.JointSpringDamper(self.guide, stiffness=SPRING * kg))
        row.build(self)
        if loop:
            self._close_a_loop()
        self.driver = drive and self.add(drive(self.guide))
        bodies = [part for part in self.parts if hasattr(part, "at") or isinstance(part, ph.Water)]
        others = [part for part in self.parts if not any(part is body for body in bodies)]
        for part in [*bodies[::-1], *_latest_first(others)] if backwards else self.parts:
            self.model.add(part)

    def add(self, part):
        self.parts.append(part)
        return part

    def point(self, *local):
        return self.axes @ np.array(local) * self.m

    def fixed(self, local=(0, 0, 0), rotation=None):
        return self.ground.at(self.point(*local), self.axes if rotation is None else self.axes @ rotation)

    def rigid(self, mass, local=(0, 0, 0), inertia=0.02, **options):
        moments = np.full(3, 1.0) * (inertia * self.kg * self.m**2)
        where = {"position": self.point(*local), "rotation": self.axes}
        return ph.RigidBody(mass=mass * self.kg, inertia=moments, **where, **options)

    def pinion(self, **options):
        """Of radius 0.2, which adds 0.5 kg."""
        wheel = self.add(self.rigid(1.0, (1, 0, 0)))
        hinge = self.add(ph.Revolute(self.fixed((1, 0, 0)), wheel.at((0, 0, 0)), **options))
        self.add(ph.Coupling({self.guide: 1.0, hinge: -0.2 * self.m}))
        return wheel, hinge

    def shoe(self, wall=None, **rule):
        """A ball of 0.5 kg rides along, and a force of 10 N presses it on a wall."""
        ball = self.add(self.rigid(0.5, (1, 0, 0), shape=ph.Sphere(0.1 * self.m)))
        self.add(ph.Prismatic(self.body.at((self.m, 0, 0)), ball.at((0, 0, 0))))
        self.add(ph.Force(ball, self.axes[:, 0] * 10 * self.N))
        wall = wall or ph.Plane((-1, 0, 0))
        wall = self.add(ph.Obstacle(wall, position=self.point(1.1, 0, 0), rotation=self.axes, name="wall"))
        self.add(ph.Contact(between=(wall, ball), friction=0.3, name="subject", **rule))

    def _close_a_loop(self):
        """A crank and a rod with no mass, which change nothing."""
        corners = self.point(0, 0, 0), self.point(-2, 1, 0), self.point(0, 2, 0)
        rod, crank = (self.add(self.rigid(0.0, (-1, y, 0), inertia=0.0)) for y in (0.5, 1.5))
        for a, b, pin in zip((self.body, rod, crank), (rod, crank, self.ground), corners, strict=True):
            self.add(ph.Revolute(a, b, at=pin))


def _latest_first(parts):
    """As far as each finds what it acts on in the model already."""
    first = ph.Revolute, ph.Prismatic, ph.ODE, ph.Sampled, ph.Obstacle
    return sorted(parts, key=lambda part: isinstance(part, first) - isinstance(part, ph.Event))[::-1]


class Row(NamedTuple):
    """`force(t, q, v, z)` acts on the carriage. First-order states z start at `states`, and have `rates`."""

    build: Callable = lambda rig: None
    force: Callable = lambda t, q, v, z: 0.0
    mass: float = 0.0  # Added to the carriage's inertia,
    weight: float = 0.0  # and to the mass that gravity pulls on.
    wet_mass: Callable = lambda q: 0.0  # More inertia, which depends on q.
    states: tuple = ()
    rates: Callable = lambda t, q, v, z: []
    friction: Callable | None = None  # Its limit, from the states.
    restitution: float | None = None  # Of a rigid stop at `FLOOR`.
    shape: Callable | None = None
    guide: Callable = lambda rig: {"name": "guide"}
    planar: bool = False
    is_bar: bool = False
    within: float = (
        1e-7  # Of the motion: how well the defaults do, or how well the force here stands for the element.
    )


def row(force, **options):
    return lambda build: ROWS.setdefault(build.__name__, Row(build, force, **options))


ROWS = {}
NAMED = {"name": "subject"}


def spring_law(t, q, v, z):
    return -100 * q - 3 * v


def spring(r):
    return {"stiffness": 100 * r.kg, "damping": 3 * r.kg} | NAMED


@row(lambda t, q, v, z: 5 * np.sin(7 * t) - 2 * v)
def force(r):
    up = r.axes @ UP
    r.add(ph.Force(r.body, lambda t, m: up * (5 * r.N * np.sin(7 * t)) - 2 * r.kg * m.velocity, **NAMED))


@row(lambda t, q, v, z: 6.0 + 4 * (0.3 < t < 0.5), within=1e-6)
def callback(r):
    r.add(ph.Actuator(r.guide, lambda t, j: (10.0 if 0.3 < float(t) < 0.5 else 6.0) * r.N, **NAMED))


@row(lambda t, q, v, z: np.interp(q, (-2, -0.2, -0.05, 1), (150, 10, 1, -20)))
def table(r):
    measured = ph.Table((-2, -0.2, -0.05, 1), (150, 10, 1, -20))
    r.add(ph.Actuator(r.guide, lambda t, j: measured(j.coordinate / r.m) * r.N, **NAMED))


@row(lambda t, q, v, z: 1.5 / 0.2, mass=0.5)
def torque(r):
    r.add(ph.Torque(r.pinion()[0], r.axes[:, 2] * (1.5 * r.N * r.m), **NAMED))


@row(spring_law)
def spring_damper(r):
    r.add(ph.SpringDamper(r.fixed((0, 1, 0)), r.body, **spring(r)))


@row(spring_law, mass=0.5)
def tendon(r):
    r.add(ph.Tendon({r.guide: 2.0}, armature=0.125 * r.kg))
    r.add(ph.Tendon([r.fixed((0, 1, 0)), r.body], **spring(r)))


@row(lambda t, q, v, z: 2 * (3 * z[0] - 4 * q), states=(0.0,), rates=lambda t, q, v, z: [(1.5 - z[0]) / 0.1])
def drive(r):
    law = {"gain": 3 * r.N, "bias": (0, -2 * r.kg), "lag": "filter", "time_constant": 0.1}
    r.add(ph.Drive(r.guide, 2.0, gear=2, control_range=(0, 1.5), **law, **NAMED))


@row(spring_law)
def linear_spring(r):
    r.add(ph.LinearSpringDamper(r.fixed(), r.body, axis=UP, **spring(r)))


@row(spring_law)
def cartesian_spring(r):
    r.add(ph.CartesianSpringDamper(r.fixed(), r.body, **spring(r)))


@row(spring_law)
def joint_spring(r):
    r.add(ph.JointSpringDamper(r.guide, **spring(r)))


SHOCK = (-3, -0.2, 0.3, 3), (-9, -1, 1.5, 20)


@row(lambda t, q, v, z: -100 * q - np.interp(v, *SHOCK))
def damper_table(r):
    measured = ph.Table(np.array(SHOCK[0]) * r.m, np.array(SHOCK[1]) * r.N)
    r.add(ph.LinearSpringDamper(r.fixed(), r.body, axis=UP, **spring(r) | {"damping": measured}))


@row(spring_law, mass=0.5)
def torsional_spring(r):
    twist = {"stiffness": 4 * r.N * r.m, "damping": 0.12 * r.N * r.m}
    r.add(ph.TorsionalSpringDamper(r.fixed((1, 0, 0)), r.pinion()[0], **twist, **NAMED))


@row(spring_law, mass=0.5)
def bushing(r):
    twist = {"stiffness": 4 * r.N * r.m, "damping": 0.12 * r.N * r.m}
    r.add(ph.Bushing(r.fixed((1, 0, 0)), r.pinion()[0], **twist, **NAMED))


@row(lambda t, q, v, z: 10 / (1 - q) ** 2)
def gravitation(r):
    r.add(
        ph.Gravitation(r.fixed((0, 1, 0)), r.body, masses=(r.kg, r.kg), constant=10 * r.m**3 / r.kg, **NAMED)
    )


@dataclass
class Tether(ph.ForceElement):
    length: float
    stiffness: float

    def energy(self, a, b):
        return self.stiffness * max(ph.norm(b.position - a.position) - self.length, 0) ** 2 / 2


@row(lambda t, q, v, z: 300 * max(FLOOR - q, 0))
def force_element(r):
    r.add(Tether(r.fixed((0, 1, 0)), r.body, length=1.1 * r.m, stiffness=300 * r.kg, **NAMED))


@row(lambda t, q, v, z: 0.0, mass=0.5 * (1 + 2**2))
def gear(r):
    wheel = r.add(r.rigid(1.0, (2, 0, 0)))
    follower = r.add(ph.Revolute(r.fixed((2, 0, 0)), wheel.at((0, 0, 0))))
    r.add(ph.Gear(r.pinion()[1], follower, ratio=-2, **NAMED))


def rack(r, **law):
    """The carriage is a rack, and turns a wheel of radius 0.2."""
    wheel = r.add(r.rigid(1.0, (1, 0, 0)))
    hinge = r.add(ph.Revolute(r.fixed((1, 0, 0)), wheel.at((0, 0, 0))))
    teeth = r.body.at((0.8 * r.m, 0, 0), turn(0, 0, np.pi / 2))
    r.add(ph.GearMesh(wheel, teeth, teeth=(40, None), module=0.01 * r.m, **law, **NAMED))
    return hinge


@row(spring_law, mass=0.5)
def gear_mesh(r):
    r.add(ph.JointSpringDamper(rack(r), stiffness=4 * r.N * r.m, damping=0.12 * r.N * r.m))


@row(lambda t, q, v, z: 0.0, mass=0.5 + 1.0, weight=-1.0)
def rope(r):
    """Over a sheave of radius 0.2 to a counterweight."""
    sheave, weight = r.add(r.rigid(1.0, (0.2, 2, 0))), r.add(r.rigid(1.0, (0.4, -1, 0)))
    r.add(ph.Revolute(r.fixed((0.2, 2, 0)), sheave.at((0, 0, 0))))
    r.add(ph.Prismatic(r.fixed((0.4, -1, 0)), weight.at((0, 0, 0)), axis=UP))
    r.add(ph.Rope([r.body, ph.Pulley(sheave, radius=0.2 * r.m), weight], **NAMED))


@dataclass
class Follows(ph.Constraint):
    """`b` keeps level with `a`."""

    def slip(self, a, b):
        return [a.rotation[:, 1] @ (b.velocity - a.velocity)]


@row(lambda t, q, v, z: 0.0, mass=1.5, weight=1.5)
def rolling_constraint(r):
    other = r.add(r.rigid(1.5, (1, 0, 0)))
    r.add(ph.Prismatic(r.fixed((1, 0, 0)), other.at((0, 0, 0)), axis=UP))
    r.add(Follows(r.body, other, **NAMED))


@row(lambda t, q, v, z: 2 * z[0], states=(0.0,), rates=lambda t, q, v, z: [(6 - 2 * z[0] - 2 * v) / 0.1])
def ode(r):
    current = r.add(
        ph.ODE(lambda t, i, j: (6 - 2 * i - 2 * j.rate / r.m) / 0.1, initial=[0.0], reads=[r.guide])
    )
    r.add(ph.Actuator(r.guide, lambda t, j, i: 2 * r.N * i.value, reads=[current], **NAMED))


PERIOD, DELAY, CUT = 0.1337, 0.0411, 0.3131  # None of their instants is among the `TIMES`.


@row(lambda t, q, v, z: 5 * np.cos(7 * PERIOD * ((t - DELAY) // PERIOD)) * (t >= DELAY), within=1e-6)
def sampled(r):
    held = r.add(ph.Sampled(lambda t, _: 5 * np.cos(7 * t), period=PERIOD, delay=DELAY, **NAMED))
    r.add(ph.Actuator(r.guide, lambda t, j, s: r.N * s.value, reads=[held]))


@row(lambda t, q, v, z: spring_law(t, q, v, z) * (t < CUT), within=1e-6)
def released_spring(r):
    cord = r.add(ph.JointSpringDamper(r.guide, stiffness=100 * r.kg, damping=3 * r.kg))
    r.add(ph.Event(lambda t: t > CUT, release=cord, **NAMED))


def oil_rates(t, q, v, z):
    drops = np.array([2e5 - z[0], z[1]])
    flows = 0.5e-7 * np.array([1, -1]) * drops / (drops**2 + 2.0**2) ** 0.25
    return (flows + 1e-4 * np.array([-v, v])) * 1e6 / 1e-4


@row(lambda t, q, v, z: 1e-4 * (z[0] - z[1]) - v, states=(1e5, 1e5), rates=oil_rates, within=1e-6)
def hydraulic(r):
    Pa, area, volume = r.kg / r.m, 1e-4 * r.m**2, 1e-4 * r.m**3
    oil = {"bulk_modulus": 1e6 * Pa, "supply_pressure": 2e5 * Pa, "pressures": (1e5 * Pa, 1e5 * Pa)}
    parts = {"areas": (area, area), "hose_volumes": (volume, volume), "nominal_flow": 1e-7 * r.m**3 / Pa**0.5}
    r.add(
        ph.HydraulicActuator(
            r.fixed((0, -2, 0)), r.body, valves=(0.5, -0.5), damping=r.kg, **oil, **parts, **NAMED
        )
    )


def wet(q):
    return np.clip((0.05 - q) / 0.2, 0, 1)


def lake(r):
    return r.add(ph.Water(level=-0.05 * r.m, density=250 * r.kg / r.m**3))


@row(lambda t, q, v, z: wet(q) * (2 * G - 4 * v), shape=lambda m: ph.Box(0.2 * m, 0.2 * m, 0.2 * m))
def water(r):
    r.add(ph.Buoyancy(r.body, lake(r), damping=4 * r.kg, **NAMED))


@row(lambda t, q, v, z: wet(q) ** 2 * (3 - 2 * wet(q)) * (2 * G - 4 * v))
def water_at_points(r):
    hull = {"points": [(0, -0.1 * r.m, 0)], "volume": 8e-3 * r.m**3, "ramp": 0.2 * r.m}
    r.add(ph.Buoyancy(r.body, lake(r), damping=4 * r.kg, **hull, **NAMED))


def wet_cap(q):
    """The share of a sphere's volume."""
    return wet(q) ** 2 * (3 - 2 * wet(q))


def sea_law(t, q, v, z):
    """The added mass is 1.5 kg × the wet share, and Lagrange's equation has half of its rate."""
    return wet_cap(q) * (np.pi / 3 * G - 6 * abs(v) * v) + 0.75 / 0.2 * 6 * wet(q) * (1 - wet(q)) * v * v


@row(sea_law, shape=lambda m: ph.Sphere(0.1 * m), wet_mass=lambda q: 1.5 * wet_cap(q))
def water_that_resists(r):
    r.add(ph.Buoyancy(r.body, lake(r), drag=6 * r.kg / r.m, added_mass=1.5 * r.kg, **NAMED))


@row(lambda t, q, v, z: 0.5 * G - 6 * abs(v) * v, mass=1.5)
def water_that_resists_at_points(r):
    deep = {"points": [(0, -2 * r.m, 0)], "volume": 2e-3 * r.m**3}
    r.add(ph.Buoyancy(r.body, lake(r), drag=6 * r.kg / r.m, added_mass=1.5 * r.kg, **deep, **NAMED))


def cushion_law(t, q, v, z):
    return max(2000 * (FLOOR - q) - 10 * v, 0.0) if q < FLOOR else 0.0


def cushion(r):
    return {"stiffness": 2000 * r.kg, "damping": 10 * r.kg} | NAMED


def plane(r):
    return r.fixed((0, FLOOR - 0.2, 0), Z_UP)


@row(cushion_law)
def sphere_sphere(r):
    r.add(
        ph.SphereSphereContact(
            r.fixed((0, FLOOR - 0.4, 0)), r.body, radii=(0.2 * r.m, 0.2 * r.m), **cushion(r)
        )
    )


@row(cushion_law)
def sphere_triangle(r):
    corners = np.array([(-1, -1, 0), (2, -1, 0), (-1, 2, 0)]) * r.m
    r.add(ph.SphereTriangleContact(r.body, plane(r), radius=0.2 * r.m, corners=corners, **cushion(r)))


@row(cushion_law)
def sphere_torus(r):
    sizes = {"radius": 0.2 * r.m, "major_radius": r.m, "minor_radius": 0.1 * r.m, "hollow": False}
    r.add(ph.SphereTorusContact(r.body, r.fixed((1, FLOOR - 0.3, 0), Z_UP), **sizes, **cushion(r)))


@row(cushion_law)
def curve_circles(r):
    line, law = np.array([(-0.5, FLOOR - 0.2), (0.5, FLOOR - 0.2)]) * r.m, cushion(r)
    per_length = {name: law[name] / r.m for name in ("stiffness", "damping")}
    r.add(ph.CurveCirclesContact(r.fixed(), r.body, radius=0.2 * r.m, points=line, **per_length, **NAMED))


@row(cushion_law)
def convex_roll(r):
    r.add(
        ph.ConvexRollContact(
            plane(r), r.body, profile=(-2 / r.m, 0, 0.2 * r.m), length=0.2 * r.m, **cushion(r)
        )
    )


@row(cushion_law)
def rolling_disc(r):
    r.add(ph.RollingDiscContact(plane(r), r.body, radius=0.2 * r.m, axis=(1, 0, 0), **cushion(r)))


@row(cushion_law)
def elastic_rope(r):
    over = ph.Pulley(r.fixed((0.2, 2, 0)), radius=0.2 * r.m, massless=True)
    r.add(ph.Rope([r.body, over, r.fixed((0.4, 0, 0))], length=(4 + 0.2 * np.pi - FLOOR) * r.m, **cushion(r)))


@row(cushion_law)
def elastic_teeth(r):
    """A rack with backlash, against a wheel that stands."""
    law, teeth = cushion(r), r.body.at((0, 0, 0), turn(0, 0, np.pi / 2))
    law |= {name: law[name] / np.cos(0.4) ** 2 for name in ("stiffness", "damping")}
    sizes = {"teeth": (4, None), "module": 0.5 * r.m, "pressure_angle": 0.4, "backlash": -2 * FLOOR * r.m}
    r.add(ph.GearMesh(r.fixed((1, 0, 0)), teeth, **sizes, **law))


@row(lambda t, q, v, z: -0.3 * 10 * v / max(abs(v), 0.01), within=1e-6)
def marker_friction(r):
    """An overlap of 5 mm, which the guide holds, gives 10 N."""
    wall = r.fixed((0.195, 0, 0), turn(0, -np.pi / 2, 0))
    corners, law = (
        np.array([(-2, -2, 0), (4, -2, 0), (-2, 4, 0)]) * r.m,
        {"friction": 0.3, "creep_speed": 0.01 * r.m},
    )
    r.add(ph.SphereTriangleContact(r.body, wall, radius=0.2 * r.m, corners=corners, **law, **cushion(r)))


def ball(m):
    return ph.Sphere(0.2 * m)


def floor(r):
    return r.add(ph.Obstacle(ph.Plane(r.axes @ UP, r.point(0, FLOOR - 0.2, 0)), name="floor"))


def no_force(t, q, v, z):
    return 0.0


@row(no_force, shape=ball, restitution=0.6)
def rigid_contact(r):
    r.add(ph.Contact(between=(floor(r), r.body), restitution=0.6, **NAMED))


@row(cushion_law, shape=ball)
def compliant_contact(r):
    r.add(ph.Contact(between=(floor(r), r.body), **cushion(r)))


@row(no_force, mass=0.5, weight=0.5, friction=lambda z: 3.0)
def rigid_friction(r):
    r.shoe()


@row(no_force, mass=0.5, weight=0.5, friction=lambda z: 3.0)
def friction_on_tiles(r):
    tile = ph.Box(0.1 * r.m, 0.3 * r.m, r.m)
    r.shoe(ph.Compound([ph.Part(tile, np.array([0.05, 0.3 * k + 0.05, 0]) * r.m) for k in range(-5, 3)]))


@row(no_force, shape=ball, restitution=0.6)
def terrain_contact(r):
    """A trough, in which the ball has one place."""
    heights = 0.5 * np.linspace(-1, 1, 5) ** 2 * np.ones((3, 1)) * r.m
    pose = {"position": r.point(0, FLOOR - 0.2, 0), "rotation": r.axes @ Z_UP}
    ground = r.add(ph.Obstacle(ph.HeightField(heights, size=2 * r.m), name="floor", **pose))
    r.add(ph.Contact(between=(ground, r.body), restitution=0.6, **NAMED))


def bell(m):
    """A pyramid that is hollow below, up to y = 0."""
    corners = np.array([(1, -1, 0), (0, -1, 1), (-1, -1, 0), (0, -1, -1), (0, 0.2, 0), (0, 0, 0)]) * m
    faces = [(k, (k + 1) % 4, apex) for k in range(4) for apex in (4, 5)]
    return ph.Mesh(vertices=corners, faces=faces)


@row(no_force, shape=bell, restitution=0.6)
def mesh_contact(r):
    """The bell comes down over a ball, which meets all its four sides at once."""
    peg = r.add(ph.Obstacle(ph.Sphere(0.1 * r.m), position=r.point(0, FLOOR - 0.1 * 3**0.5, 0), name="floor"))
    r.add(ph.Contact(between=(peg, r.body), restitution=0.6, **NAMED))


def roll(r, shape):
    """A wheel rides along on an axle, and a force presses it on a wall that it rolls on."""
    axle = r.add(r.rigid(0.25, (1, 0, 0)))
    wheel = r.add(r.rigid(0.5, (1, 0, 0), shape=shape))
    r.add(ph.Prismatic(r.body.at((r.m, 0, 0)), axle.at((0, 0, 0))))
    r.add(ph.Revolute(axle.at((0, 0, 0)), wheel.at((0, 0, 0))))
    r.add(ph.Force(axle, r.axes[:, 0] * 40 * r.N))
    wall = r.add(ph.Obstacle(ph.Plane(-r.axes[:, 0], r.point(1.2, 0, 0)), name="wall"))
    r.add(ph.Contact(between=(wall, wheel), friction=0.8, **NAMED))


@row(no_force, mass=0.75 + 0.5, weight=0.75)
def rolling_contact(r):
    roll(r, ph.Cylinder(0.2 * r.m, 0.1 * r.m))


@row(no_force, mass=0.75 + 0.5, weight=0.75)
def rolling_profile(r):
    angles = np.arange(72) * np.pi / 36
    roll(r, ph.Profile(0.2 * r.m * np.column_stack([np.cos(angles), np.sin(angles)]), 0.1 * r.m))


def shoe_rates(t, q, v, z):
    return [z[1], (10 - shoe_force(z)) / 0.5]


def shoe_force(z):
    return max(2000 * z[0] + 60 * z[1], 0.0)


@row(
    no_force,
    mass=0.5,
    weight=0.5,
    states=(0.0, 0.0),
    rates=shoe_rates,
    friction=lambda z: 0.3 * shoe_force(z),
)
def compliant_friction(r):
    r.shoe(stiffness=2000 * r.kg, damping=60 * r.kg)


@row(no_force, mass=0.5, friction=lambda z: 3.0)
def geared_friction(r):
    r.pinion(friction=0.6 * r.N * r.m, **NAMED)


@row(no_force, friction=lambda z: 3.0, guide=lambda r: {"friction_coefficient": 0.3} | NAMED)
def loaded_friction(r):
    r.add(ph.Force(r.body, r.axes[:, 0] * 10 * r.N))


@row(no_force, mass=0.5, friction=lambda z: 3.0)
def screw(r):
    """The carriage is the nut, and travels 0.2 for each radian of a spindle."""
    spindle = r.add(r.rigid(1.0))
    r.add(ph.Revolute(r.fixed(), spindle.at((0, 0, 0)), axis=UP))
    r.add(ph.Screw(spindle, r.body, axis=UP, lead=0.4 * np.pi * r.m, friction=0.6 * r.N * r.m, **NAMED))


@row(no_force, mass=0.5 + 1.5)
def geared_armature(r):
    r.pinion(armature=0.06 * r.kg * r.m**2, **NAMED)


ROWS["armature"] = Row(mass=1.5, guide=lambda r: {"armature": 1.5 * r.kg} | NAMED)
ROWS["joint_friction"] = Row(friction=lambda z: 3.0, guide=lambda r: {"friction": 3 * r.N} | NAMED)
ROWS["limit"] = Row(
    restitution=0.6,
    guide=lambda r: {"limits": (FLOOR * r.m, None), "restitution": 0.6} | NAMED,
)

# A light bar, 1 m long, from which the carriage hangs. It is a spring with a third of its mass (Rayleigh), and half
# of its weight, but for the square of the ratio of the masses.
BAR_MASS, BAR_STIFFNESS, BAR_DAMPING, SIDE = 0.02, 200.0, 2e-3, 0.2
HANGS = {"mass": BAR_MASS / 3, "weight": BAR_MASS / 2, "within": 2e-4, "is_bar": True}


def bar_law(t, q, v, z):
    return -BAR_STIFFNESS * (q + BAR_DAMPING * v)


def material(r):
    return {
        "young": BAR_STIFFNESS / SIDE**2 * r.kg / r.m,
        "density": BAR_MASS / SIDE**2 * r.kg / r.m**3,
        "poisson": 0.0,
    }


def hang(r, body):
    r.add(ph.Fixed(r.ground, r.add(body), at=r.point(0, 1, 0)))
    r.add(ph.Fixed(r.body, body, at=r.point(0, 0, 0)))
    return body


def slender(kind, **options):
    def build(r):
        section = ph.Section.rectangle(SIDE * r.m, SIDE * r.m, **material(r))
        ends = {"start": r.point(0, 1, 0), "end": r.point(0, 0, 0)}
        return hang(r, kind(**ends, section=section, elements=2, damping=BAR_DAMPING, **options, **NAMED))

    return build


def meshed(**options):
    def build(r):
        faces = {"root": lambda x, y, z: x < 0.01 * r.m, "tip": lambda x, y, z: x > 0.99 * r.m}
        pose = {"position": r.point(0, 1, 0), "rotation": r.axes @ turn(0, 0, -np.pi / 2)}
        given = material(r) | pose | options | NAMED
        hang(
            r,
            bar(
                (2, 1, 1),
                np.array([1, SIDE, SIDE]) * r.m,
                order=1,
                interfaces=faces,
                damping=BAR_DAMPING,
                **given,
            ),
        )

    return build


ROWS |= {
    "cable": Row(slender(ph.Cable2D), bar_law, planar=True, **HANGS),
    "moving_cable": Row(slender(ph.Cable2D, formulation="ale"), bar_law, planar=True, **HANGS),
    "planar_beam": Row(slender(ph.Beam2D), bar_law, planar=True, **HANGS),
    "beam": Row(slender(ph.Beam), bar_law, **HANGS),
    "ancf_beam": Row(slender(ph.Beam, formulation="ancf"), bar_law, **HANGS),
    "reduced_mesh": Row(meshed(modes=2), bar_law, **HANGS),
    "full_mesh": Row(meshed(formulation="full"), bar_law, **HANGS),
}


@row(lambda t, q, v, z: bar_law(t, q, v, z) + 1.0 / 2, planar=True, **HANGS)
def distributed_load(r):
    r.add(ph.DistributedLoad(slender(ph.Cable2D)(r), r.axes @ UP * r.kg, name="load"))


def net_force(own, t, y, g=G):
    """Of all but dry friction and a rigid stop."""
    return own.force(t, y[0], y[1], y[2:]) - SPRING * y[0] - (MASS + own.weight) * g


def inertia(own, q):
    return MASS + own.mass + own.wet_mass(q)


def rates(own, t, y, push=0.0, g=G):
    return np.array(
        [y[1], (net_force(own, t, y, g) + push) / inertia(own, y[0]), *own.rates(t, y[0], y[1], y[2:])]
    )


PRECISE = {"method": "DOP853", "rtol": 1e-12, "atol": 1e-13, "max_step": 5e-3, "dense_output": True}


@cache
def expected_motion(name, push=None, g=G):
    """q at `TIMES`, by SciPy, from one reversal or impact to the next."""
    own = ROWS.get(name, Row())
    t, y, sense, q = 0.0, np.array([0.0, 0.0, *own.states]), -1.0, np.full(len(TIMES), FLOOR)

    def all_rates(t, y):
        drag = -sense * own.friction(y[2:]) if own.friction else 0.0
        return rates(own, t, y, (push(t) if push else 0.0) + drag, g)

    def event(t, y):
        return sense * y[1] if own.friction else y[0] - FLOOR if own.restitution else 1.0

    event.terminal, event.direction = True, -1
    while t < END:
        part = solve_ivp(all_rates, (t, END), y, events=event, first_step=1e-9, **PRECISE)
        inside = np.flatnonzero((t <= TIMES) & (part.t[-1] >= TIMES))
        q[inside] = [part.sol(time)[0] for time in TIMES[inside]]
        t, y, sense = part.t[-1], part.y[:, -1].copy(), -sense
        if own.restitution:
            y[:2] = FLOOR, -own.restitution * y[1]
            if y[1] < 1e-5:  # It stays on the stop: no push here could lift it.
                break
        elif own.friction and t < END:
            y[1] = 0.0
            assert sense * all_rates(t, y)[1] > 0, "the carriage sticks, which this solver does not follow"
    return q


def path(t):
    return -0.0625 * (1 - np.cos(6 * t))


@cache
def expected_effort(name):
    """That of a `Motion` along `path`, at `TIMES`."""
    own = ROWS[name]

    def state(t, z):
        return np.array([path(t), -0.375 * np.sin(6 * t), *z])

    inner = solve_ivp(lambda t, z: rates(own, t, state(t, z))[2:], (0, END), own.states or [], **PRECISE)
    efforts = []
    for t in TIMES:
        y = state(t, inner.sol(t) if own.states else [])
        drag = own.friction(y[2:]) * np.sign(y[1] or -1) if own.friction else 0.0
        efforts.append(inertia(own, y[0]) * -2.25 * np.cos(6 * t) - net_force(own, t, y) + drag)
    return np.array(efforts)


@cache
def expected_rest(name):
    """The state at rest, with no dry friction and no rigid stop; and the slopes of the rates there."""
    own = ROWS[name]
    settled = solve_ivp(
        lambda t, y: rates(own, 0.0, y, -20 * y[1]), (0, 30), [0.0, 0.0, *own.states], method="LSODA"
    )
    y = fsolve(lambda y: rates(own, 0.0, y), settled.y[:, -1], xtol=1e-13, full_output=True)[0]
    steps = 1e-6 * np.maximum(1, abs(y) / 1000)  # A pressure of 1e5 Pa has fewer digits to spare.
    changes = [rates(own, 0.0, y + step) - rates(own, 0.0, y - step) for step in np.diag(steps)]
    return y, np.transpose(changes) / (2 * steps)


def expected_sinking(name):
    """Where the carriage stops if it is let down slowly: on a stop, or as soon as its friction can hold it."""
    own, y = ROWS[name], expected_rest(name)[0]
    return FLOOR if own.restitution else y[0] + (own.friction(y[2:]) / SPRING if own.friction else 0.0)
