"""How much of a straight move passes through nothing."""

import numpy as np

from polhode.analysis.contact.finder import Finder
from polhode.analysis.contact.touches import Touches, passing
from polhode.errors import SolverError
from polhode.formulations.contact.blueprint import Blueprint
from polhode.runtime.collision.geometry import CURVED, MESH, PLANE
from polhode.runtime.collision.point import RIGID
from polhode.simulation.touching import overlap_of
from polhode.symbolic.scalar import Array

_SLIDE = 0.25  # Of the smaller shape: how far a point may slide on what may have an edge.
_SPARE = 1.1  # On a port's travel, which a curved way makes longer.
# How far a curved way may sink in: by the shapes' thickness, and at the least and the most by their size.
_DENT, _LEAST_DENT, _MOST_DENT = 0.2, 1e-4, 0.02
_CRUSHED = 0.7  # Of the shapes' thickness: one more dent, and a compliant pair might change sides.
_HALVINGS = 40
_FAR = 1e3  # In the scene's sizes: what lies farther ahead is not worth going on for.


def _parts(blueprint: Blueprint, points: Array) -> Array:
    """By point, its two parts. Those of a declared row mean nothing."""
    table = blueprint.parts.table
    return table[np.column_stack(np.divmod(np.maximum(points["key"], 0), max(len(table) - 1, 1)))]


def _on_hollow_shapes(blueprint: Blueprint, points: Array) -> Array:
    """The rigid ones of pairs with a shape that need not be convex."""
    is_hollow = np.isin(_parts(blueprint, points)["kind"], (MESH, CURVED)).any(axis=1) & (points["key"] >= 0)
    return points[is_hollow & (blueprint.rules["kind"][points["rule"]] == RIGID)]


def has_ends(touches: Touches) -> Array:
    """By point, whether it lies between two shapes of which neither is a plane."""
    return (touches.points["key"] >= 0) & (_parts(touches.blueprint, touches.points)["kind"] != PLANE).all(
        axis=1
    )


def _thickness(touches: Touches) -> Array:
    """By point, the least overlap at which the middles of its two shapes may meet."""
    parts = _parts(touches.blueprint, touches.points)
    halves = np.where(parts["kind"] == PLANE, np.inf, parts["half"].min(axis=2) + parts["radius"])
    return np.where(np.isin(parts["kind"], (MESH, CURVED)), 0.0, halves).sum(axis=1)


def refuse_crushed(start: Touches, end: Touches) -> None:
    """A compliant contact that is too soft for its load would let one shape through the other."""
    gap, span = start.points["gap"], start.points["span"]
    is_deep = -gap > _CRUSHED * np.clip(_thickness(start), _MOST_DENT * span, span)
    if (crushed := start.is_compliant & is_deep & (end.points["gap"] < gap - _LEAST_DENT * span)).any():
        raise SolverError(
            f"No static equilibrium was found: {overlap_of(start.blueprint, start.points[crushed][0])}, and "
            "the load presses them further through each other. Give their Contact a higher stiffness."
        )


def _sinks_in(touches: Touches, x: Array) -> bool:
    """Whether at x a point would lie so deep that the detector might put it on the far side."""
    thickness, before, after = _thickness(touches), touches.points, touches.at(x).points
    dent = np.clip(_DENT * thickness, _LEAST_DENT * before["span"], _MOST_DENT * before["span"])
    dent = np.where(
        touches.is_compliant, np.maximum(dent, _DENT * np.minimum(thickness, before["span"])), dent
    )
    is_deep = after["gap"] < np.minimum(before["gap"], 0.0) - dent
    is_through = np.vecdot(before["normal"], after["normal"]) < 0
    return bool(((is_deep | is_through) & (before["key"] >= 0)).any())


def _unforeseen_depth(finder: Finder, touches: Touches, x: Array) -> float:
    """In the pair's size: by how much hollow shapes overlap more at x than their known points tell."""
    found = _on_hollow_shapes(finder.blueprint, finder.near(x, 0.0))
    if not len(found):
        return 0.0
    known = np.concatenate([touches.points, touches.at(x).points])
    keys, pair = np.unique(np.r_[found["key"], known["key"]], return_inverse=True)
    told = np.zeros(len(keys))
    np.minimum.at(told, pair[len(found) :], known["gap"])
    return float(((told[pair[: len(found)]] - found["gap"]) / found["span"]).max())


def _up_to_the_next_facet(finder: Finder, touches: Touches, move: Array, share: float) -> float:
    """No point tells of the far side of a valley. The move ends just in it, where both sides have their points."""
    low, high = 0.0, share
    for _ in range(_HALVINGS):
        depth = _unforeseen_depth(finder, touches, finder.problem.moved(touches.x, share * move))
        if depth <= _LEAST_DENT and (share == high or depth > _DENT * _LEAST_DENT):
            return share
        low, high = (low, share) if depth > _LEAST_DENT else (share, high)
        share = (low + high) / 2
    return high  # The depth jumps there.


def travels_of(finder: Finder, twists: Array) -> Array:
    reach = finder.blueprint.ports.table["reach"]
    return _SPARE * (np.linalg.norm(twists[:, :3], axis=1) + reach * np.linalg.norm(twists[:, 3:], axis=1))


def clear_share(finder: Finder, touches: Touches, loaded: Array, move: Array, near: float) -> float:
    """It ends where a point closes whose gap is more than `near`. The move has allowed for the `touches`."""
    x, twists = touches.x, (touches.jacobian @ move).reshape(-1, 6)
    slides = np.linalg.norm(np.cross(passing(touches.points, twists)[0], touches.points["normal"]), axis=1)
    share = 1 / (slides / (_SLIDE * touches.points["span"]))[loaded & has_ends(touches)].max(initial=1.0)
    travels = travels_of(finder, twists)
    if travels.max() < near:
        return float(share)
    while (points := finder.ahead(x, share * travels)) is None:
        share /= 2
    points = points[points["gap"] > near]
    hollow = _on_hollow_shapes(finder.blueprint, points)  # What it would meet may lie beside these points.
    share = (
        (hollow["gap"] + _SLIDE * hollow["span"])
        / np.maximum(travels[hollow["a"]] + travels[hollow["b"]], near)
    ).min(initial=share)
    closing = -np.vecdot(passing(points, twists)[0], points["normal"])
    share = (points["gap"] / np.maximum(closing, near))[share * closing > points["gap"] + near].min(
        initial=share
    )
    coming = points[(2 * share * closing > points["gap"]) & (points["key"] >= 0)]
    watched = [touches, finder.touches(x, coming)] if len(coming) else [touches]
    for _ in range(_HALVINGS):
        there = finder.problem.moved(x, share * move)
        if not any(_sinks_in(own, there) for own in watched):
            break
        share /= 2
    if np.isin(finder.blueprint.parts.table["kind"], (MESH, CURVED)).any():
        share = _up_to_the_next_facet(finder, touches, move, float(share))
    return float(share)


def leads_somewhere(finder: Finder, touches: Touches, loaded: Array, move: Array) -> bool:
    """Whether more such moves would meet something new: the end of a shape, or another one."""
    twists, size = (touches.jacobian @ move).reshape(-1, 6), finder.blueprint.size
    shifts = np.linalg.norm(twists[:, :3], axis=1)
    is_moving = shifts > max(_LEAST_DENT * size, _LEAST_DENT * shifts.max())
    if (loaded & has_ends(touches) & (is_moving[touches.points["a"]] | is_moving[touches.points["b"]])).any():
        return True
    if (points := finder.ahead(touches.x, _FAR * size * is_moving)) is None:
        return True
    closing = -np.vecdot(twists[points["b"], :3] - twists[points["a"], :3], points["normal"])
    return bool(((closing > _LEAST_DENT * max(size, shifts.max())) & (points["gap"] > closing)).any())
