"""The forces that keep the touches in their modes.

With the lines' Jacobian J, and the friction F that moving grips add for each unit of normal force:

    M a = f + (J + F)ᵀ λ        J a + bias = 0

Where lines repeat each other, J = C J_B for a basis B that is held through a step. Only its equations are solved, for
the λ = Ω C y of least norm, in the weights Ω of `constraints/shares.py`. That is the limit of stiff springs, and it
decides how a box spins as it slides.
"""

import math

from polhode.runtime.constraints.limits import AGREED, REVISED, forget_loads, review
from polhode.runtime.constraints.scene import Scene
from polhode.runtime.constraints.solver import HELD_FAST
from polhode.runtime.constraints.touches import ASLEEP, GRIPS, MOVING, SLIP
from polhode.runtime.core.dynamics import SHIFT
from polhode.runtime.core.jit import Entry, compiled, copy, inlined
from polhode.runtime.core.quad import plus, put, quad, zero_quad
from polhode.runtime.core.record import Floats, Indices
from polhode.runtime.core.vector import dot, filled
from polhode.runtime.lasting.survey import add_loads, arrange, survey
from polhode.runtime.lasting.workspace import (
    BLOCK,
    CHOOSE_BASIS,
    CLOSE,
    SOLVE,
    SURVEY,
    Cluster,
    Lasting,
    LastingRun,
    Line,
)
from polhode.runtime.linalg.dense import add_scaled, factorize_definite, solve_definite, solve_general
from polhode.runtime.linalg.sparse import Matrix, drop_self_stress, solve_exactly

_UNEVEN = 1e3  # Of the accelerations' scale: forces that cancel from so much leave rounding that is worth taking out.


@inlined
def _eliminate(
    b: Floats, stride: int, row: int, columns: Indices, factors: Floats, first: int, end: int, scale: float
) -> None:
    """On a block of columns."""
    own = row * stride
    x, y, z, w = quad(b, own), quad(b, own + 4), quad(b, own + 8), quad(b, own + 12)
    for p in range(first, end):
        other, factor = columns[p] * stride, -factors[p]
        x, y = plus(x, quad(b, other), factor), plus(y, quad(b, other + 4), factor)
        z, w = plus(z, quad(b, other + 8), factor), plus(w, quad(b, other + 12), factor)
    for k, total in enumerate((x, y, z, w)):
        put(b, own + 4 * k, plus(zero_quad(), total, scale))


@compiled
def _substitute_all(m: Matrix, b: Floats, stride: int) -> None:
    """As `solve`, for all the columns of b at once."""
    pattern, factors = m.pattern, m.factors
    order, lower, upper, column = pattern.order, pattern.lower, pattern.upper, pattern.column
    for c in range(0, stride, BLOCK):
        for i in range(len(order)):
            _eliminate(b[c:], stride, order[i], column, factors, lower[i], lower[i + 1], 1.0)
        for i in range(len(order) - 1, -1, -1):
            _eliminate(b[c:], stride, order[i], column, factors, upper[i], upper[i + 1], factors[order[i]])


@compiled
def _find_answers(w: Lasting, mass: Matrix) -> None:
    """Islands do not feel each other, so their lines share the columns."""
    rows, answers, width = len(w.free), w.answers, 0
    for k in range(w.cluster_count):
        width = max(width, w.clusters[k].width)
    w.width, w.stride = width, (width + BLOCK) & -BLOCK
    stride = w.stride
    for i in range(rows):
        for c in range(0, stride, 4):
            put(answers, i * stride + c, zero_quad())
        answers[i * stride + width] = w.net[i]
    for k in range(w.cluster_count):
        for c in range(w.clusters[k].width):
            line = w.lines[w.clusters[k].first + c]
            for e in range(line.first, line.first + line.count):
                answers[w.slope_rows[e] * stride + c] += w.slopes[e]
    if not mass.conditioning.guarded:
        _substitute_all(mass, answers, stride)
        return
    for c in range(width + 1):
        for i in range(rows):
            w.column[i] = answers[i * stride + c]
        solve_exactly(mass, w.column)
        for i in range(rows):
            answers[i * stride + c] = w.column[i]


@compiled
def _find_responses(w: Lasting, cluster: Cluster) -> None:
    answers, stride = w.answers, w.stride
    for i in range(cluster.count):
        line, row = w.lines[cluster.first + i], w.responses[i]
        for c in range(0, stride, BLOCK):
            x = y = z = u = zero_quad()
            for e in range(line.first, line.first + line.count):
                other, slope = w.slope_rows[e] * stride + c, w.slopes[e]
                x, y = plus(x, quad(answers, other), slope), plus(y, quad(answers, other + 4), slope)
                z, u = plus(z, quad(answers, other + 8), slope), plus(u, quad(answers, other + 12), slope)
            for k, total in enumerate((x, y, z, u)):
                put(row, c + 4 * k, total)
        row[w.width] += line.bias
        w.bearings[line.touch].scale = 0.0
    for i in range(cluster.count):
        bearing = w.bearings[w.lines[cluster.first + i].touch]
        bearing.scale = max(bearing.scale, w.responses[i, i])


@inlined
def _least_pivot(s: Scene, w: Lasting, line: Line) -> float:
    """Any less is the rounding of none."""
    at = w.places[line.touch]
    fixed = s.ports[at.a].least_response + s.ports[at.b].least_response
    return max(HELD_FAST * w.bearings[line.touch].scale, fixed, 1e-300)


@compiled
def _choose_basis(s: Scene, w: Lasting, cluster: Cluster) -> None:
    """By Cholesky's method, always on the line of which most is left."""
    left, factor = w.right, w.factor
    for i in range(cluster.count):
        line = w.lines[cluster.first + i]
        left[i] = w.responses[i, i] * (line.bears > 0)
        if line.grip < 0:
            s.state.touches[line.touch].in_basis = 0
        else:
            s.state.grips[GRIPS * line.touch + line.grip].in_basis = 0
    for rank in range(cluster.count):
        best, most = -1, 1.0
        for i in range(cluster.count):
            share = left[i] / _least_pivot(s, w, w.lines[cluster.first + i])
            best, most = (i, share) if share > most else (best, most)
        if best < 0:
            return
        line, pivot, scale = w.lines[cluster.first + best], factor[best], 1 / math.sqrt(left[best])
        if line.grip < 0:
            s.state.touches[line.touch].in_basis = 1
        else:
            s.state.grips[GRIPS * line.touch + line.grip].in_basis |= line.bit
        left[best] = 0.0
        for i in range(cluster.count):
            if left[i] > 0:
                row, total = factor[i], w.responses[i, best]
                for k in range(rank):
                    total -= row[k] * pivot[k]
                row[rank] = total * scale
                left[i] -= row[rank] * row[rank]


@compiled
def _mix(s: Scene, w: Lasting, cluster: Cluster) -> bool:
    """Find C. Gives whether any line repeats others, and is not just held fast by joints."""
    is_shared = False
    for i in range(cluster.rank, cluster.count):
        mix = w.mixes[i - cluster.rank]
        repeats = w.responses[i, i] > _least_pivot(s, w, w.lines[cluster.first + i])
        for j in range(cluster.rank):
            mix[j] = w.responses[i, j] * repeats
        solve_definite(w.factor, w.inverse, cluster.rank, mix)
        is_shared |= repeats
    return is_shared


@compiled
def _solve(s: Scene, w: Lasting, cluster: Cluster) -> bool:
    """Leaves the lines' `forces`. False in Painlevé's case, where friction overcomes a normal's response."""
    rank, count, responses, y = cluster.rank, cluster.count, w.responses, w.forces
    is_shared = _mix(s, w, cluster)
    for i in range(rank):
        y[i] = -responses[i, w.width]
    for c in range(count, cluster.width):
        follows = w.lines[cluster.first + c].follows
        for i in range(count):
            responses[i, follows] += responses[i, c]
    is_general = is_shared or cluster.width > count
    if is_general:
        for i in range(rank):
            row = w.matrix[i]
            for j in range(rank):
                row[j] = responses[i, j] * w.lines[cluster.first + j].bears
            for k in range(rank, count):
                add_scaled(
                    row, w.mixes[k - rank], responses[i, k] * w.lines[cluster.first + k].bears, 0, rank
                )
        if not solve_general(w.matrix, rank, y):
            return False
    else:
        solve_definite(w.factor, w.inverse, rank, y)
    for i in range(rank, count):
        y[i] = 0.0
        for j in range(rank):
            y[i] += w.mixes[i - rank, j] * y[j]
    for i in range(count):
        line = w.lines[cluster.first + i]
        bearing, wanted = w.bearings[line.touch], y[i]
        bearing.is_shared, y[i] = is_shared, y[i] * line.bears if is_general else y[i]
        if line.grip < 0:
            bearing.wanted_n, bearing.force_n = bearing.wanted_n + wanted, bearing.force_n + y[i]
            w.loaded = max(w.loaded, abs(y[i]) * bearing.scale)
        else:
            w.tractions[GRIPS * line.touch + line.grip].force += line.direction * y[i]
    return True


@compiled
def _apply(w: Lasting, cluster: Cluster) -> None:
    for c in range(cluster.width):
        line = w.lines[cluster.first + c]
        add_loads(w, line, w.forces[c if c < cluster.count else line.follows], w.net)
    for i in range(cluster.rank, cluster.count):
        left = w.responses[i, w.width]
        for j in range(cluster.count):
            left += w.responses[i, j] * w.forces[j]
        w.mismatch = max(w.mismatch, abs(left))


@compiled
def _sum_forces(s: Scene, w: Lasting) -> None:
    for k in range(s.state.course[0].count):
        bearing = w.bearings[k]
        if s.state.touches[k].mode >= ASLEEP:
            continue
        force, couple = w.places[k].normal * bearing.force_n, filled(0.0)
        for kind in range(s.state.touches[k].grips):
            traction = w.tractions[GRIPS * k + kind]
            if s.state.grips[GRIPS * k + kind].mode == MOVING:
                traction.force = traction.direction * (-traction.coefficient * bearing.force_n)
            force, couple = (
                (force + traction.force, couple) if kind == SLIP else (force, couple + traction.force)
            )
        bearing.force, bearing.couple, w.largest = (
            force,
            couple * s.size,
            max(w.largest, abs(bearing.force_n)),
        )


@compiled
def _close(s: Scene, w: Lasting, cluster: Cluster) -> None:
    """The impulses that would take out what the basis has drifted."""
    for i in range(cluster.rank):
        line = w.lines[cluster.first + i]
        at, is_normal = w.places[line.touch], line.grip < 0
        motion = at.velocity if is_normal else w.tractions[GRIPS * line.touch + line.grip].motion
        w.right[i] = s.state.touches[line.touch].gap - at.gap if is_normal else 0.0
        w.forces[i] = w.column[i] = -dot(motion, line.direction)
    solve_definite(w.factor, w.inverse, cluster.rank, w.right)
    solve_definite(w.factor, w.inverse, cluster.rank, w.forces)
    for i in range(cluster.rank):
        line = w.lines[cluster.first + i]
        add_loads(w, line, w.right[i], w.shift)
        add_loads(w, line, w.forces[i], w.kick)
        w.bearings[line.touch].loss += 0.5 * w.forces[i] * w.column[i]


@compiled
def _respond(run: LastingRun, request: int) -> bool:
    s, w = run.scene, run.lasting
    _find_answers(w, run.dynamics.mass)
    w.weakest, w.mismatch = 1.0, 0.0
    for k in range(w.cluster_count):
        cluster = w.clusters[k]
        _find_responses(w, cluster)
        if request == CHOOSE_BASIS:
            _choose_basis(s, w, cluster)
            continue
        factorize_definite(w.responses, w.factor, w.inverse, cluster.rank)
        for i in range(cluster.rank):
            if not 0 < w.inverse[i] < math.inf:
                return False
            w.weakest = min(
                w.weakest, 1 / (w.bearings[w.lines[cluster.first + i].touch].scale * w.inverse[i])
            )
        if request & CLOSE:
            _close(s, w, cluster)
        if request & SOLVE:
            if not _solve(s, w, cluster):
                return False
            _apply(w, cluster)
    return True


@compiled
def _respond_with_limits_held(run: LastingRun, request: int) -> int:
    s, w = run.scene, run.lasting
    survey(run)
    if request == SURVEY:
        return 1
    w.largest = w.loaded = 0.0
    for i in range(len(w.shift) if request & CLOSE else 0):
        w.shift[i] = w.kick[i] = 0.0
    if not (arrange(s, w) and _respond(run, request)):
        return 0
    if w.loaded > _UNEVEN * s.state.course[0].pull:  # A light body under a heavy one.
        _respond(run, SOLVE)
    _sum_forces(s, w)
    return 1


@Entry
def respond(run: LastingRun, request: int) -> int:
    """At the workspace's x, where the mass matrix is factorised. Gives 0 if the modes leave no forces to find."""
    s, w, mass = run.scene, run.lasting, run.dynamics.mass
    follows, verdict = s.loads.count > 0 and request & SOLVE > 0, REVISED
    if follows:
        forget_loads(s, 1.0)
    while verdict == REVISED:
        if not _respond_with_limits_held(run, request):
            return 0
        if not follows:
            return 1
        copy(w.net, w.column)
        solve_exactly(mass, w.column)
        drop_self_stress(mass, SHIFT, w.column, 1)
        verdict = review(s, w.x, w.column, 1.0, 1.0, 0.0)
    return verdict == AGREED
