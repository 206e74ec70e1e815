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
from polhode.formulations.tree.tree import Tree
from polhode.runtime.constraints.scene import Reading
from polhode.runtime.constraints.solver import HELD_FAST
from polhode.symbolic.scalar import Array, Real, symbols
from polhode.symbolic.tree import numbers_in


def _readings(frames: Sequence[Frame], _: Passes) -> list[Real]:
    return [0.0] * (Reading.dtype.itemsize // 8) + numbers_in(list(frames))  # The world comes first.


def _twists(frames: Sequence[Frame]) -> list[Real]:
    return numbers_in([(frame.velocity, frame.angular_velocity) for frame in frames])


def _accelerations(frames: Sequence[Frame], passes: Passes) -> list[Real]:
    return [*[0.0] * 6, *passes.rates_of(_twists(frames))]


def port_sources(tree: Tree, blueprint: Blueprint) -> tuple[list[int], list[int]]:
    """The tree's members and then its declared rows that the ports after the world's stand for."""
    number_of = {id(member.body): k for k, member in enumerate(tree.members)}
    declared = {(tree.account_of(row), row.number): k for k, row in enumerate(tree.declared)}
    members = [number_of[id(body)] for body in blueprint.bodies]
    return members, [declared[row.account, row.number] for row in blueprint.rows]


def _plan(
    problem: TreeProblem, blueprint: Blueprint, results: Callable[[Sequence[Frame], Passes], list[Real]]
) -> Array:
    tree, scales = problem.tree, blueprint.ports.scales
    members, rows = port_sources(tree, blueprint)

    def trace(data: Array, x: Array) -> Trace:
        passes, factors = Passes(tree, x, data), symbols(len(scales))
        frames = [passes.center(k) for k in members]
        frames += [
            passes.slide(tree.declared[k], factor)
            for k, factor in zip(rows, factors[1 + len(members) :], strict=True)
        ]
        return Trace((factors, data, x), results(frames, passes))

    return problem.planned(plan_kernel(tree, f"ports {results.__name__} {members} {rows}", trace), scales)


def acceleration_plan(problem: TreeProblem, blueprint: Blueprint) -> Array:
    return _plan(problem, blueprint, _accelerations)


def tree_ports(problem: TreeProblem, blueprint: Blueprint) -> Ports:
    tree, layout = problem.tree, problem.layout
    members, rows = port_sources(tree, blueprint)
    reached = [tree.dependence.free(tree.dependence.rows_under(tree.members[k].links[-1])) for k in members]
    reached += [tree.declared[k].free for k in rows]
    columns = [
        sorted(own, key=tree.order.tolist().index) for own in reached
    ]  # So that their slopes come sorted.

    def jacobians(frames: Sequence[Frame], passes: Passes) -> list[Real]:
        slopes = jacobian(_twists(frames), passes.x[layout.v : layout.v + layout.moving_rows].tolist())
        return numbers_in([slopes[6 * k : 6 * k + 6, own] for k, own in enumerate(columns)])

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
        _plan(problem, blueprint, jacobians),
        column_rows=np.array([row for own in columns for row in own], np.uint32),
        sizes=np.full(mechanisms, len(table) - 1),
        freedoms=np.full(mechanisms, layout.moving_rows),
        minimal=not tree.closing,
        has_springs=True,
        holds=np.array([tree.hold_of(tree.declared[k]) for k in rows], dtype=int),
        slacks=slacks[rows],
    )
