"""A `Sensor`'s value, from other quantities. Arrays have the time first, and hold numbers or symbols."""

from collections.abc import Callable
from typing import cast

import numpy as np

from polhode.elements.element import Element
from polhode.elements.marker import Marker
from polhode.elements.sensors.sensor import OF_BODIES, OF_ELEMENTS, OF_THE_MODEL, Sensor
from polhode.shapes.shape import Shape
from polhode.shapes.solids import Box, Capsule, Cylinder, Ellipsoid, Sphere
from polhode.spatial.rotations import quaternion_of, quaternions_of
from polhode.symbolic.functions import absolute, below, clipped, where
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array, Real
from polhode.trajectory.computed import Computed
from polhode.trajectory.quantities import Quantities

_NEVER_CUT = ("framequat", "ballquat", "framexaxis", "frameyaxis", "framezaxis")
_THIRDS = 60  # Each leaves two thirds of a ray's stretch, so these leave 3e-11.


def readout(history: Computed, sensor: Sensor) -> Array:
    value = _value(history, sensor)
    if sensor.cutoff is None or sensor.type in _NEVER_CUT:
        return value
    most = value_of(sensor.cutoff)
    least = -max(most, 1.0) if sensor.type == "rangefinder" else -most  # A miss stays -1.
    if value.dtype == object:
        return _each(lambda x: clipped(x, least, most), value)
    return np.clip(value, least, most)


def _each(function: Callable[[Real], Real], values: Array) -> Array:
    return np.vectorize(function, [values.dtype])(values)


def _of(history: Computed, item: Element | Marker | None) -> Quantities:
    assert item is not None
    return Quantities(history, item, timed=True)


def _seen(rotations: Array, vectors: Array) -> Array:
    """In the axes that are the rotations' columns."""
    return np.einsum("nij,ni->nj", rotations, vectors)


def _quaternions(rotations: Array) -> Array:
    return (
        np.array(list(map(quaternion_of, rotations)))
        if rotations.dtype == object
        else quaternions_of(rotations)
    )


def _value(history: Computed, sensor: Sensor) -> Array:
    kind = sensor.type
    if kind in OF_ELEMENTS:
        return _of_elements(history, sensor)
    if kind in OF_BODIES:
        return _of_bodies(history, sensor)
    if kind in OF_THE_MODEL:
        if kind == "clock":
            return history.t.copy()
        lines = ("translation", "rotation") if kind == "e_kinetic" else ("gravity", "elastic", "other")
        return np.sum([history.block("energy", None)[line] for line in lines], axis=0)
    own = _of(history, sensor._marker)
    match kind:
        case "accelerometer":
            return own.proper_acceleration
        case "velocimeter":
            return _seen(own.rotation, own.velocity)
        case "gyro":
            return own.local_angular_velocity
        case "magnetometer":
            return value_of(sensor.field) @ own.rotation
        case "rangefinder":
            distance = history.block("outputs", sensor._finder)["distance"]
            return _each(lambda x: where(below(x, np.inf), x, -1.0), distance)
        case "touch":
            return _touch(history, sensor)
        case "force" | "torque":
            force, moment = _carried(history, sensor)
            return _seen(own.rotation, force if kind == "force" else moment - np.cross(own.position, force))
        case "framelinacc":
            return own.acceleration - history.block("gravity", None)["acceleration"]
        case "frameangacc":
            return own.angular_acceleration
    return _of_frame(kind, own, None if sensor._reference is None else _of(history, sensor._reference))


def _of_frame(kind: str, own: Quantities, base: Quantities | None) -> Array:
    if kind == "framepos":
        return own.position if base is None else _seen(base.rotation, own.position - base.position)
    if kind == "frameangvel":
        spin = own.angular_velocity
        return spin if base is None else _seen(base.rotation, spin - base.angular_velocity)
    if kind == "framelinvel":
        if base is None:
            return own.velocity
        carried = base.velocity + np.cross(base.angular_velocity, own.position - base.position)
        return _seen(base.rotation, own.velocity - carried)
    rotation = own.rotation if base is None else base.rotation.mT @ own.rotation
    return _quaternions(rotation) if kind == "framequat" else rotation[:, :, "xyz".index(kind[5])]


def _of_elements(history: Computed, sensor: Sensor) -> Array:
    if sensor.type in ("ballquat", "ballangvel"):
        a, b = (_of(history, marker) for marker in sensor.elements[0]._markers().values())
        if sensor.type == "ballquat":
            return _quaternions(a.rotation.mT @ b.rotation)
        return _seen(b.rotation, b.angular_velocity - a.angular_velocity)
    name, total = OF_ELEMENTS[sensor.type], np.zeros(len(history.t))
    for element in sensor.elements:
        value = getattr(_of(history, element), name)
        total = total + (value if value.ndim == 1 else value[:, 0])  # A ball's first row is its stop.
    return _each(absolute, total) if name == "limit_effort" else total


def _mass(body: Element) -> float:
    return value_of(vars(body)["mass"])


def _of_bodies(history: Computed, sensor: Sensor) -> Array:
    bodies = [(_mass(body), _of(history, body)) for body in sensor._bodies]
    total = sum(mass for mass, _ in bodies)
    if not total:
        return bodies[0][1].position * (sensor.type == "subtreecom")
    if sensor.type == "subtreelinvel":
        return np.sum([body.momentum for _, body in bodies], axis=0) / total
    center = np.sum([body.center_of_mass * mass for mass, body in bodies], axis=0) / total
    if sensor.type == "subtreecom":
        return center
    parts = [
        body.angular_momentum + np.cross(body.center_of_mass - center, body.momentum) for _, body in bodies
    ]
    return np.sum(parts, axis=0)


def _carried(history: Computed, sensor: Sensor) -> tuple[Array, Array]:
    """What the first body's parent exerts on all the bodies: the force, and its moment about the world's origin.

    It is what their motion takes, less the loads from outside. Drives and tendons count as part of the joint.
    """
    gravity, loads = history.block("gravity", None)["acceleration"], []
    for body in sensor._bodies:
        own, center = _of(history, body), value_of(vars(body)["center_of_mass"])
        R, spin, arm = own.rotation, own.angular_velocity, own.rotation @ center
        if mass := _mass(body):
            turning = np.cross(own.angular_acceleration, arm) + np.cross(spin, np.cross(spin, arm))
            J = R @ value_of(vars(body)["inertia"]) @ R.mT
            couple = _seen(J, own.angular_acceleration) + np.cross(spin, _seen(J, spin))
            loads.append((own.position + arm, (own.acceleration + turning - gravity) * mass, couple))
        if vars(body)["shape"] is not None:
            touch = history._between(None, body)
            loads.append((own.position, -touch["force"], -touch["torque"]))
    for element, sense in _from_outside(history, sensor):
        if "force" in (exerted := history.block("outputs", element)):
            place = _of(history, [*element._markers().values()][-1]).position
            loads.append((place, exerted["force"] * -sense, exerted["torque"] * -sense))
    force = moment = np.zeros((len(history.t), 3))
    for place, push, couple in loads:
        force, moment = force + push, moment + couple + np.cross(place, push)
    return force, moment


def _from_outside(history: Computed, sensor: Sensor) -> list[tuple[Element, float]]:
    """The joints and forces with one end on the bodies, each with the sign that its own load has for them."""
    inside, found, mount = set(sensor._bodies), [], None
    for element in history.system.elements:
        ends = [marker.body for marker in element._markers().values()]
        if element.kind not in ("joint", "force") or len(inside.intersection(ends)) != 1:
            continue
        if mount is None and element.kind == "joint" and ends[-1] is sensor._bodies[0]:
            mount = set(ends)
        found.append((element, 1.0 if ends[-1] in inside else -1.0, set(ends)))
    return [
        (element, sense) for element, sense, ends in found if ends != mount and element not in sensor.elements
    ]


def _touch(history: Computed, sensor: Sensor) -> Array:
    """The sum of the normal forces at the points from which the outward normal meets the zone."""
    points, site = history.block("contact_points", None), _of(history, sensor._marker)
    own = [k for k, element in enumerate(history.system.elements, start=1) if element in sensor.elements]
    on_a, on_b = np.isin(points["a"], own), np.isin(points["b"], own)
    points = {name: column[on_a | on_b] for name, column in points.items()}
    sample, outward = points["sample"], points["normal"] * np.where(on_b[on_a | on_b], -1.0, 1.0)[:, None]
    R = site.rotation[sample]
    start, way = _seen(R, points["point"] - site.position[sample]), _seen(R, outward)
    pressing = np.vecdot(points["force"], points["normal"]) * _meets(cast(Shape, sensor.zone), start, way)
    return np.bincount(sample, pressing, len(history.t)).astype(float)


def _meets(zone: Shape, start: Array, way: Array) -> Array:
    """The zone's gauge is convex along each ray, so a search by thirds finds its least."""
    reach = np.linalg.norm(zone._surfaces()[0].vertices, axis=1).max()
    low, high = np.zeros(len(start)), np.linalg.norm(start, axis=1) + reach
    for _ in range(_THIRDS):
        first, second = (2 * low + high) / 3, (low + 2 * high) / 3
        rises = _gauge(zone, start + way * first[:, None]) < _gauge(zone, start + way * second[:, None])
        low, high = np.where(rises, low, first), np.where(rises, second, high)
    return _gauge(zone, start + way * low[:, None]) <= 1


def _gauge(zone: Shape, points: Array) -> Array:
    """A convex function that is 1 on the surface."""
    sizes, radial = value_of(np.array(zone._sizes())), np.linalg.norm(points[:, :2], axis=1)
    if isinstance(zone, Box):
        return np.abs(2 * points / sizes).max(axis=1)
    if isinstance(zone, Cylinder):
        return np.maximum(radial / sizes[0], np.abs(2 * points[:, 2] / sizes[1]))
    if isinstance(zone, Capsule):
        return np.hypot(radial, np.maximum(np.abs(points[:, 2]) - sizes[1] / 2, 0)) / sizes[0]
    assert isinstance(zone, (Sphere, Ellipsoid))
    return np.linalg.norm(points / sizes, axis=1)
