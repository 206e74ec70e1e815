"""A tree's ports: one kernel for their motion, and one for their Jacobians."""

from collections.abc import Callable, Sequence

import numpy as np

from polhode.compiler.derivatives import jacobian
from polhode.elements.frame import Frame
from polhode.formulations.contact.blueprint import Blueprint
from polhode.formulations.problem import Ports
from polhode.formulations.tree.kernels import Trace
from polhode.formulations.tree.passes import Passes
from polhode.formulations.tree.problem import TreeProblem, plan_kernel
from polhode.formulations.tree.recursion import Sparse
from polhode.formulations.tree.tree import Tree
from polhode.runtime.constraints.scene import Reading
from polhode.runtime.constraints.solver import HELD_FAST
from polhode.runtime.linalg.sparse import Pattern
from polhode.symbolic.scalar import Array, Real, symbols
from polhode.symbolic.tree import numbers_in

_Results = Callable[[Sequence[Frame], Passes, Blueprint], list[Real]]


def _readings(frames: Sequence[Frame], passes: Passes, blueprint: Blueprint) -> list[Real]:
    return [0.0] * (Reading.dtype.itemsize // 8) + numbers_in(list(frames))  # The world comes first.


def _twists(frames: Sequence[Frame]) -> list[Real]:
    return numbers_in([(frame.velocity, frame.angular_velocity) for frame in frames])


def _accelerations(frames: Sequence[Frame], passes: Passes, blueprint: Blueprint) -> list[Real]:
    return [*[0.0] * 6, *passes.rates_of(_twists(frames))]


def port_sources(tree: Tree, blueprint: Blueprint) -> tuple[list[int], list[int]]:
    """The tree's members and then its declared rows that the ports after the world's stand for."""
    number_of = {id(member.body): k for k, member in enumerate(tree.members)}
    declared = {(tree.account_of(row), row.number): k for k, row in enumerate(tree.declared)}
    members = [number_of[id(body)] for body in blueprint.bodies]
    return members, [declared[row.account, row.number] for row in blueprint.rows]


def _plan(
    problem: TreeProblem, blueprint: Blueprint, results: _Results, *, unaccelerated: bool = False
) -> Array:
    """If `unaccelerated`, it is for an x with no accelerations and no holds."""
    tree, scales = problem.tree, blueprint.ports.scales
    members, rows = port_sources(tree, blueprint)

    def trace(data: Array, x: Array) -> Trace:
        known, layout = x.copy(), tree.layout
        if unaccelerated:
            known[layout.a :] = known[layout.holds : layout.slacks] = 0.0
        passes, factors = Passes(tree, known, data), symbols(len(scales))
        frames = [passes.center(k) for k in members]
        frames += [
            passes.slide(tree.declared[k], factor)
            for k, factor in zip(rows, factors[1 + len(members) :], strict=True)
        ]
        return Trace((factors, data, x), results(frames, passes, blueprint))

    return problem.planned(plan_kernel(tree, f"ports {results.__name__} {members} {rows}", trace), scales)


def _columns(tree: Tree, blueprint: Blueprint) -> list[list[int]]:
    """The rows that each port moves with, in the order that gives their slopes sorted."""
    members, rows = port_sources(tree, blueprint)
    reached = [tree.dependence.free(tree.dependence.rows_under(tree.members[k].links[-1])) for k in members]
    reached += [tree.declared[k].free for k in rows]
    return [sorted(own, key=tree.order.tolist().index) for own in reached]


def _jacobians(frames: Sequence[Frame], passes: Passes, blueprint: Blueprint) -> list[Real]:
    layout = passes.layout
    slopes = jacobian(_twists(frames), passes.x[layout.v : layout.v + layout.moving_rows].tolist())
    return numbers_in(
        [slopes[6 * k : 6 * k + 6, own] for k, own in enumerate(_columns(passes.tree, blueprint))]
    )


def _factors(matrix: Sparse, pattern: Pattern) -> list[Real]:
    """What the runtime's `factorize` would give for a tree, in which nothing fills in."""
    factors: list[Real] = [0.0] * len(pattern.column)
    order, column = pattern.order.tolist(), pattern.column.tolist()
    for i, row in enumerate(order):
        lower, upper = range(*pattern.lower[i : i + 2]), range(*pattern.upper[i : i + 2])
        for p in upper:
            factors[p] = matrix.get((row, column[p]), 0.0)
        factors[row] = 1.0 / matrix[row, row]
        for p in lower:
            factors[p] = matrix.get((column[p], row), 0.0) * factors[column[p]]
        for p in upper:
            multiple = factors[p] * factors[row]
            for q in range(p, upper.stop):
                matrix[column[p], column[q]] = matrix.get((column[p], column[q]), 0.0) - multiple * factors[q]
    return factors


def acceleration_plan(problem: TreeProblem, blueprint: Blueprint) -> Array:
    return _plan(problem, blueprint, _accelerations, unaccelerated=True)


def block_plan(problem: TreeProblem, blueprint: Blueprint) -> Array:
    """All that lasting contact needs at one state, which shares most of its work."""
    pattern = problem.dynamics.mass.pattern

    def block(frames: Sequence[Frame], passes: Passes, blueprint: Blueprint) -> list[Real]:
        of_ports = [
            x for part in (_readings, _jacobians, _accelerations) for x in part(frames, passes, blueprint)
        ]
        return [*of_ports, *passes.acceleration(), *_factors(passes.mass(), pattern)]

    return _plan(problem, blueprint, block, unaccelerated=True)


def tree_ports(problem: TreeProblem, blueprint: Blueprint) -> Ports:
    tree, layout = problem.tree, problem.layout
    _, rows = port_sources(tree, blueprint)
    columns = _columns(tree, blueprint)
    table, counts = blueprint.ports.table.copy(), np.array([0, *map(len, columns)])
    table["columns"], table["first_column"] = counts, np.cumsum(counts) - counts
    table["mechanism"][1:] = 0 if tree.closing else -1
    if tree.closing:
        table["least_response"][1:] = HELD_FAST * blueprint.size**2 / problem.scaling.inertia[0]
    mechanisms = int(bool(tree.closing) and len(table) > 1)
    slacks = np.zeros((len(tree.declared), 2), int)
    for place, (k, side) in enumerate(tree.limits, start=layout.slacks):
        slacks[k, side] = place
    return Ports(
        table,
        _plan(problem, blueprint, _readings),
        _plan(problem, blueprint, _jacobians),
        column_rows=np.array([row for own in columns for row in own], np.uint32),
        sizes=np.full(mechanisms, len(table) - 1),
        freedoms=np.full(mechanisms, layout.moving_rows),
        minimal=not tree.closing,
        has_springs=True,
        holds=np.array([tree.hold_of(tree.declared[k]) for k in rows], dtype=int),
        slacks=slacks[rows],
    )
