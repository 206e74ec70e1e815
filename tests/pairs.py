"""Every kind of body, and everything that attaches to a marker. Run it to print the lists in docs/flexible.md."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from beam_rigs import KINDS
from mesh_rigs import bar
from rigs import turn

import polhode as ph

SOFT = ph.Section.rectangle(0.1, 0.08, young=1e6, density=300)
TURNED = turn(0.3, -0.2, 0.4)
# Of the momentum and the angular momentum about the origin, the parts that nothing outside can change.
FREE, IN_PLANE = (0, 1, 2, 3, 4, 5), (0, 1, 5)


class Body(NamedTuple):
    heading: str
    build: Callable
    kept: tuple[int, ...]
    place: tuple[float, ...] = (0.7, 0.05, 0.03)


def beam(kind, **options):
    return lambda: KINDS[kind](end=(1, 0, 0), section=SOFT, elements=2, damping=1e-3, **options)


def meshed(**options):
    return lambda: bar((2, 1, 1), order=1, young=1e5, density=300, damping=1e-3, **options)


BODIES = {
    "ground": Body("ground", lambda: None, ()),
    "slider": Body("`Slider`", lambda: ph.Slider(mass=2), (0,)),
    "rotor": Body("`Rotor`", lambda: ph.Rotor(inertia=0.5), (5,)),
    "rigid": Body("`RigidBody`", lambda: ph.RigidBody(mass=2, inertia=(0.3, 0.4, 0.5)), FREE),
    "planar": Body("`PlanarBody`", lambda: ph.PlanarBody(mass=2, inertia=0.5), IN_PLANE),
    "full": Body("`FlexibleBody`", meshed(formulation="full"), FREE),
    "reduced": Body("`FlexibleBody`", meshed(modes=4), FREE),
    "cable": Body("`Cable2D`", beam("cable"), IN_PLANE),
    "ale": Body("`Cable2D`", beam("ale", speed=0.5, moving_share=0.5), IN_PLANE),
    "ancf": Body("`Beam`", beam("ancf"), FREE, (0.5, 0, 0)),
    "beam2d": Body("`Beam2D`", beam("quadratic"), IN_PLANE, (0.75, 0.05, 0.03)),
    "beam": Body("`Beam`", beam("exact"), FREE, (0.5, 0.05, 0.03)),
}


class Item(NamedTuple):
    """`b` lies `apart` from `a`, in the axes that both have."""

    heading: str
    build: Callable
    apart: tuple[float, ...] = (0.0, 0.0, 0.0)
    couple_only: bool = False


def item(kind, apart=(0, 0, 0), couple_only=False, **options):
    return Item(f"`{kind.__name__}`", lambda a, b: kind(a, b, **options), apart, couple_only)


AWAY, ABOVE = (0.3, 0.2, 0.1), (0.02, 0.01, 0.09)
SPRING, TOUCH = (
    {"stiffness": 200, "damping": 2},
    {"stiffness": 1e3, "damping": 2, "friction": 0.3, "creep_speed": 0.1},
)
OIL = {"areas": (1e-4, 1e-4), "hose_volumes": (1e-3, 1e-3), "bulk_modulus": 1e8, "nominal_flow": 1e-7}
OIL |= {"supply_pressure": 1e5, "pressures": (5e4, 2e4), "valves": (0.5, -0.5)}
ITEMS = {
    "force": Item("`Force`", lambda a, b: ph.Force(a, (3, 2, 1), reaction=b), AWAY),
    "torque": Item("`Torque`", lambda a, b: ph.Torque(a, (0.1, 0.2, 0.3), reaction=b), AWAY, True),
    "spring": item(ph.SpringDamper, AWAY, **SPRING),
    "cartesian": item(ph.CartesianSpringDamper, **SPRING),
    "bushing": item(ph.Bushing, stiffness=(200, 200, 200, 2, 2, 2), damping=(2, 2, 2, 0.02, 0.02, 0.02)),
    "linear": item(ph.LinearSpringDamper, axis=(1, 0, 0), **SPRING),
    "torsional": item(ph.TorsionalSpringDamper, couple_only=True, stiffness=5, damping=0.05),
    "gravitation": item(ph.Gravitation, AWAY, masses=(1, 1), constant=0.5),
    "hydraulic": item(ph.HydraulicActuator, AWAY, **OIL),
    "distance": item(ph.Distance, AWAY),
    "rope": Item("`Rope`", lambda a, b: ph.Rope([a, b], length=0.3, **SPRING), AWAY),
    "gears": item(ph.GearMesh, (0.3, 0, 0), teeth=(20, 40), module=0.01, **SPRING),
    "disc_contact": item(ph.RollingDiscContact, ABOVE, radius=0.1, axis=(1, 0, 0), **TOUCH),
    "roll": item(ph.ConvexRollContact, ABOVE, profile=(-2, 0, 0.1), length=0.2, **TOUCH),
    "spheres": item(ph.SphereSphereContact, ABOVE, radii=(0.05, 0.05), **TOUCH),
    "torus": item(
        ph.SphereTorusContact, (0.61, 0, 0), radius=0.1, major_radius=0.5, minor_radius=0.2, **TOUCH
    ),
    "triangle": item(
        ph.SphereTriangleContact, ABOVE, radius=0.1, corners=[(-1, -1, 0), (1, -1, 0), (0, 1, 0)], **TOUCH
    ),
    "cam": item(ph.CurveCirclesContact, (0, 0.09, 0), radius=0.1, points=[(-0.5, 0), (0.5, 0)], **TOUCH),
    "generic": item(ph.GenericJoint, locked=(True, False, True, True, False, False)),
    "revolute": item(ph.Revolute),
    "prismatic": item(ph.Prismatic),
    "spherical": item(ph.Spherical),
    "disc": item(ph.RollingDisc, (0, 0, 0.1), radius=0.1, axis=(1, 0, 0)),
    "pin": item(ph.GenericJoint, locked=(True, True, False, False, False, False)),
    "slot": item(ph.GenericJoint, locked=(False, True, False, False, False, True)),
}


def is_moved(body, item):
    """Whether the body has a freedom that the item can act on."""
    return body != "ground" and not (body == "slider" and ITEMS[item].couple_only)


def pair(body, item):
    """The item joins the body to a free one, which a third shakes through a bushing."""
    model = ph.Model()
    own = BODIES[body].build()
    own = model.ground if own is None else model.add(own)
    a = own.at(BODIES[body].place, TURNED)
    position = np.array(BODIES[body].place) + TURNED @ ITEMS[item].apart
    partner, shaker = (
        model.add(ph.RigidBody(name, mass=1, inertia=(0.02, 0.03, 0.04), position=position, rotation=TURNED))
        for name in ("partner", "shaker")
    )
    offset = (0.02, 0.03, 0.01, 0.2, -0.1, 0.3)
    model.add(ph.Bushing(partner, shaker, stiffness=(200, 200, 200, 2, 2, 2), offset=offset))
    return model, own, model.add(ITEMS[item].build(a, partner))


def listing():
    def names(entries):
        return ", ".join(dict.fromkeys(entry.heading for entry in entries.values()))

    return f"- Bodies: {names(BODIES)}.\n- Elements: {names(ITEMS)}."


if __name__ == "__main__":
    print(listing())
