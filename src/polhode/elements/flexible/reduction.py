"""A few shapes that stand for all of a mesh's displacements.

Free-free modes suit a body in flight. Those of Hurty, Craig and Bampton add the static shapes of its interfaces
to the modes with these held, so a load at an interface deflects it exactly as it does the mesh. Either way the
shapes are cleared of rigid motion and combined into modes of the free body, each with the body's own mass.

Source: Craig and Bampton, AIAA J. 6 (1968), 1313-1319.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from polhode.arguments import Arguments
from polhode.elements.flexible.attachment import Attachment
from polhode.elements.flexible.continuum import Continuum
from polhode.elements.flexible.dissection import dissected
from polhode.symbolic.scalar import Array

_DENSE_UP_TO = 400
_SPARE = 4  # Lanczos's method is least sure of the last modes, and of the second of an equal pair.

Solver = Callable[[Array], Array]  # From loads to displacements.


def reduced_basis(
    given: Arguments, continuum: Continuum, solve: Solver, count: int, interfaces: Sequence[Attachment]
) -> Array:
    """With no interfaces, the free-free modes. `solve` is the free body's."""
    from scipy.linalg import eigh

    M, rigid = continuum.whole_mass, continuum.rigid_motions
    shapes = np.zeros((len(rigid), 0))
    if interfaces:
        solve, shapes = _held(given, solve, rigid, interfaces)
    shapes = continuum.without_rigid_motion(np.hstack([shapes, _lowest(solve, M, count)]))
    if not shapes.size:
        given.refuse("modes is 0, which leaves it no way to deform. Give 1 or more, or use a RigidBody.")
    shapes /= np.sqrt((shapes * (M @ shapes)).sum(axis=0))
    for _ in range(
        2
    ):  # The static shapes are nearly alike, and one pass leaves them only roughly orthogonal.
        sizes, mixes = np.linalg.eigh(shapes.T @ (M @ shapes))
        shapes = continuum.without_rigid_motion(shapes @ (mixes / np.sqrt(np.maximum(sizes, 1e-15))))
    modes = shapes @ eigh(shapes.T @ (continuum.stiffness @ shapes), shapes.T @ (M @ shapes))[1]
    return modes * np.sqrt(continuum.mass.sum())


def free_solver(given: Arguments, continuum: Continuum) -> Solver:
    """The deformation under loads that the body's inertia balances. Six springs, which then carry none, hold it."""
    from scipy.linalg import qr
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import splu

    K, rigid = continuum.stiffness, continuum.rigid_motions
    momenta = continuum.whole_mass @ rigid
    accelerations = np.linalg.solve(rigid.T @ momenta, rigid.T)
    springs = np.zeros(len(rigid))
    springs[qr(np.linalg.qr(rigid)[0].T, mode="r", pivoting=True)[1][:6]] = K.diagonal().max()
    order = (3 * dissected(continuum.nodes, continuum.neighbours)[:, None] + np.arange(3)).ravel()
    held, back = (K + diags_array(springs)).tocsr()[order][:, order].tocsc(), np.argsort(order)
    try:
        factors = splu(held, permc_spec="NATURAL", diag_pivot_thresh=0.0, options={"SymmetricMode": True})
        probe = factors.solve(factors.solve(np.random.default_rng(0).normal(size=len(rigid))))
        softest = probe @ (held @ probe) / (probe @ (held.diagonal() * probe))
    except RuntimeError:
        softest = 0.0
    if not softest > 1e-15:
        given.refuse(
            "a part of it can move with no stiffness to resist. Give one piece whose elements share their faces, "
            "and join several by joints."
        )

    def solve(loads: Array) -> Array:
        moved = factors.solve((loads - momenta @ (accelerations @ loads))[order])[back]
        return moved - accelerations.T @ (momenta.T @ moved)

    return solve


def _held(
    given: Arguments, solve: Solver, rigid: Array, interfaces: Sequence[Attachment]
) -> tuple[Solver, Array]:
    """The solver with the interfaces held, and the shapes under each set of their loads that is in balance."""
    from scipy.linalg import null_space

    loads: Array = np.zeros((len(rigid) // 3, 3, len(interfaces), 6))
    for k, interface in enumerate(interfaces):
        loads[interface.nodes, :, k] = interface.matrix.T.reshape(-1, 3, 6)
    loads = loads.reshape(len(rigid), -1)
    loads, sizes, _ = np.linalg.svd(loads / np.linalg.norm(loads, axis=0), full_matrices=False)
    if sizes[-1] < 1e-8:
        given.refuse(
            "some of its interfaces repeat others, or have too few nodes between them. Leave one out."
        )
    levers = loads.T @ rigid
    balanced = loads @ null_space(levers.T / np.linalg.norm(levers, axis=0)[:, None])
    shapes = solve(balanced) if balanced.size else balanced
    carried, compliance = np.linalg.pinv(levers), balanced.T @ shapes

    def solve_held(forces: Array) -> Array:
        moved = solve(forces - loads @ (carried.T @ (rigid.T @ forces)))
        moved = moved - shapes @ np.linalg.solve(compliance, balanced.T @ moved)
        return moved - rigid @ (carried @ (loads.T @ moved))

    return solve_held, shapes


def _lowest(solve: Solver, M: Any, count: int) -> Array:
    from scipy.linalg import eigh
    from scipy.sparse.linalg import LinearOperator, eigsh

    size = M.shape[0]
    if not count:
        return np.zeros((size, 0))
    if size <= max(_DENSE_UP_TO, 4 * (count + _SPARE)):
        return eigh(M @ solve(M.toarray()), M.toarray())[1][:, : -count - 1 : -1]
    inverse, start = LinearOperator(M.shape, solve, dtype=float), np.random.default_rng(0).normal(size=size)
    # In this mode ARPACK uses its first argument for the size alone.
    squares, modes = eigsh(inverse, count + _SPARE, M, sigma=0.0, OPinv=inverse, v0=start, tol=1e-10)
    return modes[:, np.argsort(np.abs(squares))[:count]]
