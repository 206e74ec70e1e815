"""Hollow meshes and floors with seams, and the models that the benchmarks and the tests make of them."""

import numpy as np
from scipy.spatial.transform import Rotation

import polhode as ph

G = 9.81
DOWN = (0, 0, -G)
Z_AS_Y = Rotation.from_euler("x", 90, degrees=True).as_matrix()


def quads(rows, columns, *, closed=True):
    """The triangles of a grid of vertices that is joined round its columns, and if `closed` round its rows."""
    here = np.arange(rows * columns).reshape(rows, columns)
    below = np.roll(here, -1, axis=0)
    corners = [
        x[: rows if closed else -1] for x in (here, np.roll(here, -1, 1), np.roll(below, -1, 1), below)
    ]
    return np.stack(corners, axis=-1)[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def turned(outline, sides, *, closed=True, phase=0.0):
    """A mesh that is swept about z by the points (radius, z)."""
    radius, z = np.array(outline, float).T[:, :, None]
    angle = 2 * np.pi * (np.arange(sides) + phase) / sides
    vertices = np.stack(np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), z), axis=-1)
    return ph.Mesh(vertices=vertices.reshape(-1, 3), faces=quads(len(outline), sides, closed=closed))


def cup(radius=0.05, height=0.08, wall=0.005, sides=24):
    inner = radius - wall
    outline = [(0, 0), (radius, 0), (radius, height), (inner, height), (inner, wall), (0, wall)]
    return turned(outline, sides, closed=False)


def bush(bore, outer, length, sides):
    """Its hole has flats at the radius `bore`, of which one faces each axis if 4 divides `sides`."""
    inner, half = bore / np.cos(np.pi / sides), length / 2
    return turned([(inner, -half), (outer, -half), (outer, half), (inner, half)], sides, phase=0.5)


def ring(radius, wire, sides=24, around=10):
    angle = 2 * np.pi * (np.arange(around) + 0.5) / around
    return turned(np.column_stack([radius + wire * np.cos(angle), wire * np.sin(angle)]), sides, phase=0.5)


def chain(links=10, lean=0.3, friction=0.3, sides=16, around=8):
    """Rings that hang in a straight line, `lean` rad from the vertical, from one that is fixed."""
    radius, wire = 0.02, 0.004
    link, model = ring(radius, wire, sides, around), ph.Model(gravity=DOWN)
    pitch = 2 * (radius - wire) * np.cos(np.pi / sides) - 2e-4
    tilt = Rotation.from_euler("y", -lean)
    turns = [(tilt * Rotation.from_euler(axis, 90, degrees=True)).as_matrix() for axis in "xy"]
    model.add(ph.Obstacle(link, rotation=turns[0], name="hook"))
    bodies = [
        model.add(
            ph.RigidBody(
                f"link {k}",
                shape=link,
                density=7800,
                position=tilt.apply((0, 0, -k * pitch)),
                rotation=turns[k % 2],
            )
        )
        for k in range(1, links + 1)
    ]
    model.add(ph.Contact(friction=friction))
    return model, bodies


def pin_in_a_hole(triangles=1000, motion="rests", pin="cylinder"):
    """A pin of 20 mm, with 0.1 mm of play all round, that carries 5 kg. The bush has the triangles.

    It is dropped from the middle of the hole. Then it "rests", "turns" at 20 rad/s, or "swings" a pendulum.
    """
    radius, model = 0.01, ph.Model(gravity=DOWN)
    hole = model.add(
        ph.Obstacle(bush(radius + 1e-4, 0.03, 0.04, triangles // 8), rotation=Z_AS_Y, name="hole")
    )
    shape = ph.Cylinder(radius, 0.06)
    if pin == "mesh":
        shape = turned([(0, -0.03), (radius, -0.03), (radius, 0.03), (0, 0.03)], 64, closed=False)
    body = model.add(
        ph.RigidBody(
            "pin",
            shape=shape,
            mass=5,
            inertia=0.02 * np.eye(3),
            center_of_mass=(0.03, -0.1, 0) if motion == "swings" else (0, 0, 0),
            rotation=Z_AS_Y,
            angular_velocity=(0, 20.0 * (motion == "turns"), 0),
        )
    )
    model.add(ph.Contact(friction=0.1))
    return model, hole, body


def threaded(radii, width, lead, turns, sides, *, back):
    """A sleeve with a square, right-handed thread. The `radii` are its root's and its crest's.

    The thread's `width` is in leads, and `back` is the radius of the sleeve's other wall.
    """
    rows, angle = np.arange(4 * turns + 1), 2 * np.pi * np.arange(sides) / sides
    radius = np.repeat(np.take(radii, (rows + 1) % 4 // 2), sides)
    z = lead * ((rows // 4 + width * (rows % 4 // 2))[:, None] + angle / (2 * np.pi))
    here = np.arange(z.size).reshape(z.shape)
    low, high = z.size + np.arange(2 * sides).reshape(2, -1)
    # After a turn, a line of the thread goes on as that which began a lead higher.
    strips = [
        (here[:-1, :-1], here[:-1, 1:], here[1:, 1:], here[1:, :-1]),
        (here[:-5, -1], here[4:-1, 0], here[5:, 0], here[1:-4, -1]),
        (low, np.roll(low, -1), np.append(here[0, 1:], here[4, 0]), here[0]),
        (np.append(here[-1, :-1], here[-5, -1]), np.roll(here[-1], -1), np.roll(high, -1), high),
        (high, np.roll(high, -1), np.roll(low, -1), low),
    ]
    faces = [np.stack(strip, axis=-1)[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3) for strip in strips]
    for middle, (a, b, c, d, e) in ((low[0], here[:5, 0]), (high[-1], here[-5:, -1])):
        faces.append([(a, b, c), (a, c, d), (middle, a, d), (middle, d, e)])
    radius = np.append(radius, np.full(2 * sides, back))
    z, angle = np.append(z, np.repeat([-lead / 4, z.max() + lead / 4], sides)), np.resize(angle, len(radius))
    vertices = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), z])
    return ph.Mesh(vertices=vertices, faces=np.concatenate(faces))


def nut_on_a_bolt(sides=48, friction=0.0):
    """Gives also the nut's acceleration on an ideal screw without friction: g / (1 + I (2π / lead)² / m)."""
    lead, root, crest, play, mass, spin = 0.02, 0.0095, 0.01, 1e-4, 0.1, 4e-5
    model = ph.Model(gravity=DOWN)
    model.add(ph.Obstacle(threaded((root, crest), 0.49, lead, 8, sides, back=0.004), name="bolt"))
    nut = ph.RigidBody(
        "nut",
        shape=threaded((crest + play, root + play), 0.49, lead, 2, sides, back=0.02),
        mass=mass,
        inertia=spin * np.diag([2, 2, 1]),
        center_of_mass=(0, 0, 1.5 * lead),
        position=(0, 0, 4.495 * lead),
    )
    model.add(ph.Contact(friction=friction))
    return model, model.add(nut), G / (1 + spin * (2 * np.pi / lead) ** 2 / mass), lead


def flat_mesh(side=4.0, cells=16):
    x = np.linspace(-side / 2, side / 2, cells + 1)
    vertices = np.stack([*np.meshgrid(x, x, indexing="ij"), np.zeros((cells + 1, cells + 1))], axis=-1)
    here = np.arange(len(x) ** 2).reshape(len(x), -1)
    corners = np.stack([here[:-1, :-1], here[1:, :-1], here[1:, 1:], here[:-1, 1:]], axis=-1)
    return ph.Mesh(vertices=vertices.reshape(-1, 3), faces=corners[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3))


def _tiles(side=0.25, count=12, bond=0.0):
    middles = side * (np.arange(count) - (count - 1) / 2)
    return [
        (ph.Box(side, side, 0.1), (x + bond * side * (k % 2), y, -0.05))
        for k, y in enumerate(middles)
        for x in middles
    ]


def _as_one_mesh(tiles):
    surfaces = [(shape._surfaces()[0], place) for shape, place in tiles]
    vertices = np.concatenate([own.vertices[own.faces].reshape(-1, 3) + place for own, place in surfaces])
    return ph.Mesh(vertices=vertices, faces=np.arange(len(vertices)).reshape(-1, 3))


FLOORS = {
    "plane": lambda: [ph.Obstacle(ph.Plane())],
    "flat mesh": lambda: [ph.Obstacle(flat_mesh())],
    "tiles": lambda: [ph.Obstacle(shape, position=place) for shape, place in _tiles()],
    "bricks": lambda: [ph.Obstacle(ph.Compound([ph.Part(*tile) for tile in _tiles(bond=0.37)]))],
    "tiles in one mesh": lambda: [ph.Obstacle(_as_one_mesh(_tiles()))],
    "meshes and a box": lambda: [
        ph.Obstacle(flat_mesh(0.5, 3)),
        ph.Obstacle(ph.Box(3, 1.5, 0.2), position=(0, 1.0, -0.1)),
        ph.Obstacle(flat_mesh(1.5, 4), position=(1.0, -0.5, 0)),
    ],
    "boxes in a plane": lambda: [
        ph.Obstacle(ph.Plane()),
        *(ph.Obstacle(shape, position=place) for shape, place in _tiles()[::5]),
    ],
}
_LYING = Rotation.from_euler("x", 90, degrees=True)
SLIDERS = {  # The shape, its turn, the height of its centre, and its spin for each m/s.
    "puck": (ph.Cylinder(0.05, 0.02), Rotation.identity(), 0.01, 0.0),
    "box": (ph.Box(0.12, 0.08, 0.04), Rotation.from_euler("z", 0.2), 0.02, 0.0),
    "capsule": (ph.Capsule(0.03, 0.1), Rotation.from_euler("z", 0.5) * _LYING, 0.03, 0.0),
    "rolling cylinder": (ph.Cylinder(0.04, 0.1), _LYING, 0.04, 1 / 0.04),
    "ball": (ph.Sphere(0.04), Rotation.identity(), 0.04, 0.0),
}


def crossing(slider, floor, heading, speed=1.5, **rule):
    """It sets out from near the origin, `heading` rad from x."""
    shape, turn, height, spin = SLIDERS[slider] if isinstance(slider, str) else slider
    model, way = ph.Model(gravity=DOWN), Rotation.from_euler("z", heading)
    for obstacle in FLOORS[floor]() if isinstance(floor, str) else floor:
        model.add(obstacle)
    speed *= 0.6 if spin else 1.0
    body = ph.RigidBody(
        "slider",
        shape=shape,
        mass=0.2,
        position=(-0.1, -0.1, height),
        rotation=(way * turn).as_matrix(),
        velocity=way.apply((speed, 0, 0)),
        angular_velocity=way.apply((0, speed * spin, 0)),
    )
    model.add(ph.Contact(**{"friction": 0.1} | rule))
    return model, model.add(body)
