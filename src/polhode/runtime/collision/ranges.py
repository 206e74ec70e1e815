"""A range finder during a run: its rays, from poses that kernels have left in a table."""

from polhode.runtime.collision.rays import Rays
from polhode.runtime.core.jit import Entry, enter, inlined
from polhode.runtime.core.record import FloatRows, Floats, Indices
from polhode.runtime.core.vector import Vector, of_rows, vector


class Finder(Rays):
    cast: int  # The address of the rays' entry.
    tables: Floats
    frames: Indices  # By port after the world's: where in `tables` a position and a rotation begin,
    levers: FloatRows  # and the port's place in that frame.
    distances: Floats


@inlined
def _three(values: Floats, first: int) -> Vector:
    return vector(values[first], values[first + 1], values[first + 2])


@Entry
def look(f: Finder, request: int) -> int:
    for k in range(len(f.frames)):
        port, pose = f.ports[k + 1], f.tables[f.frames[k] :]
        port.rotation = of_rows(_three(pose, 3), _three(pose, 6), _three(pose, 9))
        port.position = _three(pose, 0) + port.rotation @ _three(f.levers[k], 0)
    enter(f.cast, f, 0)
    for k in range(f.ray_count):
        f.distances[k] = f.rays[k].distance
    return 0
