"""`linearize` and `modes`."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Unpack, cast

import numpy as np

from polhode.aliases import FilePath
from polhode.analysis import differences
from polhode.analysis import linearize as analysis
from polhode.analysis.excitation import Shake, shifted
from polhode.analysis.modes import eigenmodes
from polhode.analysis.start import held_at, refuse_sampled, rest_from
from polhode.analysis.statics import at_rest, in_steady_motion
from polhode.analysis.turning import Observer
from polhode.api import columns
from polhode.api.carried import bringing, carried_by, taking
from polhode.api.contact_modes import checked_free, summary, table_of
from polhode.api.container import Key
from polhode.api.derivative import Listed, places_among, used_parameters
from polhode.api.mode_slopes import ModeSlopes, eigenvalue_slopes
from polhode.api.model import Model, checked_model
from polhode.api.pictures import Shown
from polhode.api.reader import Reader, Snapshot
from polhode.api.recipes import refrozen
from polhode.api.response import Response
from polhode.api.signals import Input, checked_inputs
from polhode.api.state import State, is_from_a_run, restart_of, state_of, whole_state
from polhode.api.statics import observed
from polhode.api.touches import Columns
from polhode.arguments import Arguments, shown
from polhode.elements.bodies.body import MarkerLike
from polhode.elements.marker import checked_marker
from polhode.elements.node import Kind
from polhode.errors import ModelWarning
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.simulation.meshes import has_mesh
from polhode.symbolic.parameter import Parameter, overrides, overriding
from polhode.symbolic.scalar import Array
from polhode.system.fixed_uses import fixed_uses, read_as_numbers
from polhode.system.system import System
from polhode.trajectory.computed import Computed
from polhode.trajectory.history import History
from polhode.view.progress import announcing, on_terminal
from polhode.view.render import RenderOptions
from polhode.view.viewer import Viewer, ViewerOptions

if TYPE_CHECKING:
    from polhode.analysis.contact.held import Held

_NO_EFFECT = 1e-9  # In SI units: an input with no larger entry in B or D does nothing.
_IN_PHASE = 1e-9  # Of a shape's largest entry: imaginary parts below this are rounding.


@dataclass(frozen=True, eq=False)
class StateSpace(Response):
    """ds/dt = A s + B u and y = C s + D u, for small departures from `state`.

    The states s are joint coordinates where those will do, then the rates, then first-order states.
    With a `Motion` as an input, they lack the part that would follow a step in it at once. An output
    that follows its rate or its acceleration, as the motion's `effort` does, has a frequency response but does
    not fit A, B, C and D, so `to_scipy` and `to_control` refuse it.

    `state_names`, `input_names` and `output_names` name the entries of s, u and y, which are in SI units.
    `contact_modes` is a table of the limits, the dry friction and the points that touch, with the mode that each
    is held in: see `linearize`.
    """

    A: Array
    B: Array
    C: Array
    D: Array
    state_names: list[str]
    input_names: list[str]
    output_names: list[str]
    state: State
    contact_modes: Columns
    _by_rate: Array | None = None
    _by_acceleration: Array | None = None

    @property
    def eigenvalues(self) -> Array:
        """All of A's, in 1/s, by rising size."""
        layout = cast(Computed, self.state._history).system.layout
        values = eigenmodes(self.A, layout.state_rows - layout.moving_rows)[0]
        values = np.r_[values, values[values.imag > 0].conj()]
        return np.array(sorted(np.r_[np.zeros(len(self.A) - len(values)), values], key=abs))

    def __repr__(self) -> str:
        parts = {"states": self.state_names, "inputs": self.input_names, "outputs": self.output_names}
        return "\n".join(
            [
                "StateSpace",
                *(f"  {part}: {', '.join(names) or 'none'}" for part, names in parts.items()),
                *("  " + line for line in summary(self.contact_modes)),
            ]
        )


def linearize(
    model: Model,
    state: State | None = None,
    *,
    inputs: Sequence[Input] = (),
    outputs: Sequence[columns.Choice] | None = None,
    frame: MarkerLike | str | None = None,
    free: Key | Collection[Key] = (),
) -> StateSpace:
    """The state-space matrices about rest or a steady motion.

    state: by default as built if anything moves there, and otherwise the static equilibrium. With flexible bodies
        and `frame`, it is the equilibrium seen from there. A steady motion may include symmetric bodies that
        spin, as on a bicycle. A state that is not steady gives a warning.
    inputs: parameters that act through forces, joints (for a force or torque along them), `Motion`s (for a shift
        of their coordinate), and pairs `(marker, "force")` or `(marker, "torque")`, which give three inputs each,
        in world axes.
    outputs: pairs such as `(hinge, "coordinate")` or `((floor, foot), "force")`. By default the outputs are the
        states.
    frame: a body or marker that turns with the motion, if that is steady only as seen from there.
    free: joints and `Contact`s whose friction holds nothing. Where it sticks, it keeps its force.

    The matrices come from the derivatives of the laws. Only a function that runs as Python, and an input that
    changes a contact, are differenced. A law may have no one slope at the state: at a table's knot, at `abs`,
    `max` or `if`, or where a contact between markers just touches. If its two sides differ in a way that moves
    anything, the error names the element, the input or the output.

    **Limits, dry friction and contacts** keep the modes that they have at the state, so the results hold for
    motions too small to change one. A state at the instant of an impact is refused. The table `contact_modes` has
    the columns `by`, `a`, `b`, `kind`, `mode`, `force` and `point`. Its `force` is a point's normal force, a
    joint's effort, or the torque of rolling or spinning friction. Its `mode` is one of these:

    open: it touches and bears no load. It does nothing, so the results are those of a motion away from it.
    closed: it bears load with no friction. It keeps its gap, or has its stiffness and damping if it is compliant.
    stuck: it bears load and does not slip. It also keeps its place, even if friction is at its limit. A foot that
        sticks leaves no idle states, and an input on a joint that sticks gives a warning.
    rolling: it sticks, and the bodies turn against each other. Its slip stays zero, and its place is a freedom
        with no stiffness.
    sliding: it slips, or begins to. Friction follows the normal force and the slip's direction.
    free: it sticks, and `free` names its joint or its `Contact`.

    The forces' geometric stiffness is included, so a cylinder that is heavy on one side rocks, and a rolling disc
    is stable above its critical speed.
    """
    given = Arguments("linearize")
    carried = carried_by(state, checked_model(given, model))
    parameters, extra = checked_inputs(
        given, model, inputs, outputs, state.t if isinstance(state, State) else 0.0
    )
    with taking(carried), announcing(on_terminal()):
        linear = analysis.linearize(*_about(given, model, model._system(*extra), state, frame, free))
        system, held = linear.problem.system, linear.held
        snapshot = Snapshot.of(model.ground, system)

        def curves(history: Computed) -> dict[str, Array]:
            table = columns.table(Reader(snapshot, history), tuple(outputs)) if outputs else {}
            return {name: values for name, values in table.items() if name != "t"}

        def read(history: Computed) -> Array:
            return np.column_stack([np.zeros((len(history.t), 0)), *curves(history).values()])

        def input_column(parameter: Parameter, relative_step: float) -> differences.Samples:
            step, systems = relative_step * (abs(parameter.value) or 1.0), []
            for offset in differences.OFFSETS:
                with overriding(overrides() | {parameter: float(parameter.value + offset * step)}):
                    systems.append(model._system(*extra))
                if held:
                    held.sharing.share(systems[-1], parameter)
            return differences.input_columns(linear, systems, step, read, repr(parameter))

        names = list(curves(Computed(system, linear.x[None])))
        C, kinked = differences.settled(partial(differences.output_matrix, linear, read))
        if kinked.any():
            given.refuse(
                f"the output {names[kinked.any(axis=1).argmax()]} has a kink or a jump at this state, so it has "
                "no one slope. Ask for another output, or give a state= on the side that you mean."
            )
        B, D = np.zeros((len(linear.A), len(parameters))), np.zeros((len(C), len(parameters)))
        for k, parameter in enumerate(parameters):
            if parameter not in system.parameters:
                given.refuse(f"the input {parameter!r} is not used in the model. Give one that is.")
            column, kinked = differences.settled(partial(input_column, parameter))
            if kinked.any():
                given.refuse(
                    f"the input {parameter!r} acts through a law that has a kink or a jump at this value, as "
                    "a clip at its end or a closed valve has. Give it a value on the side that you mean."
                )
            B[:, k], D[:, k] = np.split(column, [len(B)])
        _make_exact(linear, parameters, read if names else None, B, C, D)
        about = bringing(
            state_of(model.ground, system, linear.x, notes=held.notes if held else None), carried
        )
    contact_modes = table_of(held)
    shakes = {id(x.acceleration) for x in extra if isinstance(x, Shake)}
    shaken = [k for k, parameter in enumerate(parameters) if id(parameter) in shakes]
    _warn_of_stuck_inputs(parameters, np.vstack([B, D]), contact_modes, shaken)
    if outputs is None:
        C, D, names = np.eye(len(B), linear.basis.shape[1]), 0 * B, linear.names
    B, C, D, *beyond = shifted(linear.A, linear.by_shifts, B, C, D, shaken)
    return StateSpace(
        linear.A,
        B,
        C,
        D,
        linear.names,
        [parameter.name for parameter in parameters],
        names,
        about,
        contact_modes,
        *beyond,
    )


def _make_exact(
    linear: analysis.Linear,
    parameters: Sequence[Parameter],
    read: differences.Reader | None,
    B: Array,
    C: Array,
    D: Array,
) -> None:
    """The differences stand for a callback, and for an input that may change a contact or is read by `value`."""
    system = linear.problem.system
    if system.callbacks or not (parameters or read):
        return
    from polhode.analysis import exact

    if read and C.size:
        C[...] = exact.output_matrix(linear, read)
    beyond_laws = read_as_numbers(system).union(fixed_uses(system, in_bodies=True) if linear.held else ())
    if own := [k for k, parameter in enumerate(parameters) if parameter not in beyond_laws]:
        B[:, own], D[:, own] = np.split(
            exact.input_matrices(linear, [parameters[k] for k in own], read), [len(B)]
        )


def _warn_of_stuck_inputs(
    parameters: Sequence[Parameter], effects: Array, contact_modes: Columns, shaken: list[int]
) -> None:
    stuck = contact_modes[(contact_modes["kind"] == "friction") & (contact_modes["mode"] == "stuck")]
    idle = [
        p.name
        for k, (p, column) in enumerate(zip(parameters, effects.T, strict=True))
        if k not in shaken and not (abs(column) > _NO_EFFECT).any()
    ]
    if idle and len(stuck):
        warnings.warn(
            f"The input {idle[0]!r}{f' and {len(idle) - 1} more' * (len(idle) > 1)} can move nothing, while the dry "
            f"friction of {stuck['by'][0]!r}{f' and {len(stuck) - 1} more' * (len(stuck) > 1)} sticks. To design "
            "a controller, name the joints that it is to move in free=, as in free=model.joints.",
            ModelWarning,
            stacklevel=3,
        )


def _about(
    given: Arguments,
    model: Model,
    system: System,
    state: State | None,
    frame: MarkerLike | str | None,
    free: Key | Collection[Key],
) -> tuple[Observer, Array, "Held | None"]:
    problem, layout, x = AbsoluteProblem(system), system.layout, whole_state(given, "state", state, system)
    loose = checked_free(given, model, free)
    observer, x = observed(given, model, problem, x, frame, after_a_run=state is not None)
    refuse_sampled(given, system)
    moving = [
        layout.nodes[k]
        for k in np.unique(layout.node_of_row[np.flatnonzero(x[layout.v :][: layout.moving_rows])])
    ]
    if state is None and not moving:
        x = rest_from(problem, at_rest(problem, x)).finished()
    elif state is None and has_mesh(system):
        # As built, a flexible body lacks the stress that its motion gives it.
        in_place = not any(node.in_world_axes or node.kind is Kind.ROTATION for node in moving)
        if frame is not None or in_place:
            x = rest_from(problem, in_steady_motion(observer, x), observer).finished()
    return observer, x, held_at(given, problem, observer, x, loose, after_a_run=is_from_a_run(state))


class ModeShape(NamedTuple):
    """A marker's `displacement` (m) and small `turn` (rad) in world axes, each of shape (modes, 3)."""

    displacement: Array
    turn: Array


class Modes:
    """Free vibrations about `state`, by rising frequency. `modes[marker]` gives a marker's part in each.

    eigenvalues: λ in 1/s, one of each conjugate pair. An overdamped or diverging freedom has two real ones,
        and a freedom with no stiffness one exact zero.
    frequencies: |λ| / 2π in Hz. `damped_frequencies` is Im λ / 2π, and `damping_ratios` is -Re λ / |λ|.
    shapes: a row for each mode, with the bodies' `velocity_coordinates` side by side and the largest
        entry 1. They are complex if the parts do not all move in phase.
    contact_modes: a table of the limits, the dry friction and the points that touch, with the mode that each
        is held in: see `linearize`.

    A frequency below about 1e-6 of the highest cannot be told from zero. The units of an `ODE`'s states do not
    matter.
    """

    def __init__(
        self, eigenvalues: Array, steps: Array, history: Computed, state: State, contact_modes: Columns
    ) -> None:
        self.state, self.eigenvalues, self.contact_modes = state, eigenvalues, contact_modes
        size = np.abs(self.eigenvalues)
        self.frequencies, self.damped_frequencies = size / (2 * np.pi), self.eigenvalues.imag / (2 * np.pi)
        self.damping_ratios = -self.eigenvalues.real / np.where(size > 0, size, 1.0) + 0.0
        layout, self._history = history.system.layout, history
        self._slopes: dict[Parameter, Array] = {}
        parts = []
        for body in state.model.bodies:
            own = steps[layout.rows_of(body, Kind.VECTOR, Kind.ROTATION)]
            parts.append(history.to_velocity_coordinates(body)[0] @ own if body._origin_velocities else own)
        shapes = np.vstack([np.zeros((0, len(size))), *parts]).T
        largest = np.array([row[np.abs(row).argmax()] if row.any() else 1.0 for row in shapes])
        self._steps, self.shapes = steps / largest, shapes / largest[:, None]
        if np.abs(self.shapes.imag).max(initial=0.0) < _IN_PHASE:
            self._steps, self.shapes = self._steps.real, self.shapes.real

    def derivative(self, parameter: Parameter | Array | str) -> ModeSlopes:
        """Those of the eigenvalues, frequencies and damping ratios, by one of `modes`' `sensitivities`."""
        places = places_among([*self._slopes], parameter, "modes' sensitivities=")
        return ModeSlopes.of(self.eigenvalues, np.column_stack([*self._slopes.values()])[:, places])

    def __getitem__(self, key: MarkerLike | str) -> ModeShape:
        jacobian, rows = self._history.row_jacobian(
            checked_marker(Arguments("modes"), "the key", self.state.model._own(key))
        )
        twists = (jacobian[0] @ self._steps[rows]).T
        return ModeShape(twists[:, :3], twists[:, 3:])

    def show(
        self,
        mode: int = 0,
        *,
        amplitude: float | None = None,
        port: int = 8080,
        open_browser: bool = True,
        block: bool | None = None,
        **options: Unpack[ViewerOptions],
    ) -> Viewer:
        """Animate a mode in the browser, with a menu of the others, or in the notebook.

        Each takes 2 s a period whatever its frequency, and does not decay. `amplitude` is the largest
        displacement in m: by default 12 % of the model's size, or less if a part would turn by more than 0.6 rad.
        The fields of `color_by` are linear in it, and leave out any preload. The other options are those of
        `Viewer`.
        """
        from polhode.view.mode_viewer import ModeViewer

        viewer = ModeViewer(self, mode, amplitude, **options)
        return viewer.show(port=port, open_browser=open_browser, block=block)

    def render(
        self,
        path: FilePath,
        mode: int = 0,
        *,
        amplitude: float | None = None,
        **options: Unpack[RenderOptions],
    ) -> None:
        """Write a mode at its peak (.png, .jpg) or in motion (.gif, .html), with `Result.render`'s options."""
        from polhode.view.mode_viewer import Cycles

        cycles = Cycles(Arguments("render"), self, amplitude)
        run = self._in_motion(cycles.history(mode))
        cycles.restyle(options)
        run.render(path, **options)

    def _in_motion(self, history: History) -> Shown:
        return Shown(self.state._snapshot, history)

    def __repr__(self) -> str:
        rows = zip(self.frequencies, np.round(self.damping_ratios, 12) + 0.0, strict=True)
        return "\n".join(
            [
                "mode  frequency (Hz)  damping ratio",
                *(f"{k:>4}{f:>16.6g}{zeta:>15.4g}" for k, (f, zeta) in enumerate(rows)),
                *summary(self.contact_modes),
            ]
        )


def modes(
    model: Model,
    count: int | None = None,
    *,
    state: State | None = None,
    frame: MarkerLike | str | None = None,
    free: Key | Collection[Key] = (),
    sensitivities: Listed | None = None,
) -> Modes:
    """The lowest `count` modes (by default all), damping and gyroscopic terms included.

    `state`, `frame` and `free` are as for `linearize`.
    `sensitivities` lists the parameters that `derivative` is to take.
    """
    given = Arguments("modes")
    carried = carried_by(state, checked_model(given, model))
    if count is not None and (not isinstance(count, (int, np.integer)) or count < 1):
        given.refuse(f"count is {shown(count)}. Give a whole number, 1 or more.")
    restart = restart_of(given, "state", state)
    with taking(carried):
        system = model._system()
        recipe = restart.recipe if restart and restart.recipe and restart.recipe.is_current() else None

    def eigenvalues() -> Array:
        own = state._again() if recipe and state and state._again else state
        observer, x, held = _about(given, model, refrozen(system), own, frame, free)
        return analysis.lowest_modes(observer, x, count, held)[0]

    with taking(carried), announcing(on_terminal()):
        observer, x, held = _about(given, model, system, state, frame, free)
        values, steps = analysis.lowest_modes(observer, x, count, held)
        about = bringing(state_of(model.ground, system, x, notes=held.notes if held else None), carried)
        found = Modes(values, steps, Computed(system, x[None]), about, table_of(held))
        for own in (
            ()
            if sensitivities is None
            else used_parameters(given, "sensitivities", sensitivities, system, restart)
        ):
            present = (recipe.values if recipe else {}) | system.parameters | {own: own.value}
            found._slopes[own] = eigenvalue_slopes(own, present, eigenvalues, len(values))
    return found
