"""A hair of play for a body that slides between walls that it just touches.

Any squeeze would obey the rigid laws there. A solver keeps what its sweeps and its warm start happen to leave, and the
friction of that would brake the body. With play, at most the wall that is pushed on bears a load.
So it is with rows that oppose each other, such as the flanks of a gear, if the friction of a joint follows its load.
"""

from polhode.runtime.collision.point import RIGID, Point
from polhode.runtime.constraints.points import slow
from polhode.runtime.constraints.scene import Scene
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import across, filled, norm, vector

_PLAY = 9e-7  # Of the scene's size: well above a step's error, and no more than a start may overlap.
_OPPOSED = 0.5  # The length of the mean of a body's normals, below which they may squeeze it.


@inlined
def _slides(s: Scene, p: Point, play: float) -> bool:
    rule = s.rules[p.rule]
    is_rubbing = p.key >= 0 and rule.kind == RIGID and rule.friction > 0 and p.gap < 3 * play
    return is_rubbing and norm(across(p.velocity, p.normal)) > slow(s, p)


@inlined
def _is_between(s: Scene, number: int) -> bool:
    port = s.ports[number]
    return number > 0 and norm(port.last_v) < _OPPOSED * port.last_w[0]


@compiled
def give_play(s: Scene, interval: float) -> None:
    """Let each such row sink by the play within this time. It uses the ports' `last_v` and `last_w` up."""
    one, count, play = vector(1.0, 0.0, 0.0), 0, _PLAY * s.size
    for k in range(s.row_count):
        a, b = s.ports[s.rows[k].a], s.ports[s.rows[k].b]
        a.last_v = a.last_w = b.last_v = b.last_w = filled(0.0)
    for k in range(s.row_count):
        p = s.solving[s.details[k].point]
        if _slides(s, p, play):
            a, b, count = s.ports[p.a], s.ports[p.b], count + 1
            a.last_v, a.last_w, b.last_v, b.last_w = (
                a.last_v - p.normal,
                a.last_w + one,
                b.last_v + p.normal,
                b.last_w + one,
            )
    for k in range(s.row_count if count > 1 or s.loads.count else 0):
        row, detail = s.rows[k], s.details[k]
        p = s.solving[detail.point]
        is_tight = p.key < 0 and s.loads.count > 0 and s.stops[p.key + s.stop_count].is_opposed != 0
        if is_tight or ((_is_between(s, p.a) or _is_between(s, p.b)) and _slides(s, p, play)):
            more = max((p.gap + play) / interval - detail.planned, 0.0) * (p.gap > -play)
            row.bias, detail.planned = row.bias + more, detail.planned + more
