"""The input and output matrices of a linearisation, from the derivatives of its laws."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polhode.analysis.differences import OFFSETS, SLOPE, Reader, state_steps
from polhode.analysis.linearize import Linear, accelerations
from polhode.formulations.contact.notes import Notes
from polhode.simulation.derivatives.forward import Exerted, Slopes
from polhode.simulation.derivatives.history import Sensitivities, mapped
from polhode.simulation.derivatives.motion import Motion
from polhode.symbolic.parameter import Parameter, overriding
from polhode.symbolic.scalar import Array
from polhode.symbolic.slopes import slopes_of
from polhode.system.header import GRAVITY
from polhode.system.system import System
from polhode.trajectory.computed import Computed

_NEAR = 1e-3  # Of the model's size: the move over which the points of contact are seen to shift.


def _numbers(notes: Notes) -> Array:
    """As `Exerted` has them."""
    return np.column_stack(
        [notes.forces[name] for name in ("force", "moment", "position", "normal", "energy")]
    )


def _output_slopes(
    linear: Linear, read: Reader, parameters: Sequence[Parameter], slopes: Array, of_forces: Array | None
) -> list[Array]:
    """By direction. `slopes` are by sample, place and direction, and `of_forces` has a row for each point of each."""
    system, (count, size, directions) = linear.problem.system, slopes.shape
    states, seeds = np.tile(linear.x[:size], (count, 1)), np.eye(len(parameters), directions)
    found, notes = Slopes(linear.problem, parameters, seeds, [states], [slopes]), None
    if linear.held and of_forces is not None:
        own = linear.held.notes
        notes = Notes.joined([replace(own, sample=own.sample + k) for k in range(count)])
        touch = np.column_stack([notes.forces[name] for name in ("key", "rule", "b")])
        found.exerted.append(Exerted(notes.sample, touch, _numbers(notes), of_forces))
    sensitivities = Sensitivities(Computed(system, states, notes), found)
    return [sensitivities.of(read, k, "an output") for k in range(directions)]


def output_matrix(linear: Linear, read: Reader) -> Array:
    """C. Each state has a sample of its own."""
    problem, layout, held = linear.problem, linear.problem.layout, linear.held
    n, steps = layout.moving_rows, state_steps(linear, 1.0)
    directions, width = (linear.basis * steps).T, layout.a

    def write(p: Motion, x: int) -> tuple[int, int]:
        change = p.copy(x + width, p.new(p.width), directions.shape[1])
        return p.moved(x, change), width

    given = np.tile(np.r_[linear.x[:width], np.zeros(directions.shape[1])], (len(steps), 1))
    seeds = np.hstack([np.zeros((len(steps), width)), directions])[..., None]
    slopes, of_forces = mapped(problem, [], np.zeros((0, 1)), given, seeds, write)[1], None
    if held:
        states, changes = [], []
        for offset in _NEAR * OFFSETS:
            for direction, change in zip(directions, (linear.forces * steps).T, strict=True):
                states.append(x := problem.moved(linear.x, offset * direction[:n]))
                x[layout.v : layout.turns] += offset * direction[n:]
                changes.append(offset * change)
        near = _numbers(held.notes_at(states, changes))
        of_forces = np.tensordot(SLOPE / _NEAR, near.reshape(len(OFFSETS), -1, near.shape[1]), 1)[..., None]
    return _output_slopes(linear, read, [], slopes, of_forces)[0].T / steps


def _constant_slopes(system: System, parameters: Sequence[Parameter]) -> Array:
    """Of the places in a state that hold gravity or a parameter."""
    held, numbers = system.structure.held_parameters, {own: k for k, own in enumerate(parameters)}
    places, slopes = (
        [*range(GRAVITY, GRAVITY + 3), *held.values()],
        np.zeros((system.layout.a, len(parameters))),
    )
    with overriding(system.parameters):
        for place, own in zip(places, slopes_of([*system.gravity, *held], numbers), strict=True):
            slopes[place, [*own]] = [*own.values()]
    return slopes


def input_matrices(linear: Linear, parameters: Sequence[Parameter], read: Reader | None) -> Array:
    """B above D, for inputs that change no contact."""
    problem, layout, held, count = linear.problem, linear.problem.layout, linear.held, len(parameters)
    slopes = np.zeros((1, layout.size, count))

    def write(p: Motion, x: int) -> tuple[int, int]:
        return p.plan("acceleration", x, layout.rows), layout.rows

    slopes[0, : layout.a] = _constant_slopes(problem.system, parameters)
    residuals = mapped(problem, parameters, np.eye(count), linear.x[None], slopes, write)[1][0]
    changes, forces = (
        held.response(residuals) if held else (accelerations(problem, linear.x, residuals), None)
    )
    B, of_forces = linear.pick[:, layout.moving_rows :] @ changes, None
    if read is None:
        return B
    if held and forces is not None:  # The points stay where they are, so these are linear in the forces.
        sizes = np.abs(forces).max(axis=0, initial=0.0)
        steps = _NEAR * (np.abs(held.forces).max(initial=0.0) or 1.0) / np.where(sizes > 0, sizes, 1.0)
        more, less = (
            np.stack(
                [_numbers(held.touches.notes(held.forces + own, held.loaded)) for own in moves.T], axis=-1
            )
            for moves in (forces * steps, -forces * steps)
        )
        of_forces = (more - less) / (2 * steps)
    return np.vstack(
        [B, np.vstack(_output_slopes(linear, read, parameters, slopes[:, : layout.a], of_forces)).T]
    )
