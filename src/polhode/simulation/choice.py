"""Which formulation runs a system. The choice depends on its structure and the options, never on a timing.

By default, only a fixed step with shapes takes closing rows in a tree, since absolute coordinates have the
treatment of singular positions. A tree has no multipliers for its joints, so it takes no friction that
follows their loads. A run's tree keeps its numbers as data, so that a sweep compiles once.
"""

from dataclasses import replace
from typing import NamedTuple

from polhode.elements.equations import Moment
from polhode.errors import ModelError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.notes import has_contact
from polhode.formulations.tree.problem import TreeProblem
from polhode.formulations.tree.topology import NoTreeError, refuse_past
from polhode.formulations.tree.tree import Tree, tree_of
from polhode.simulation import meshes
from polhode.simulation.integrator import Integrator
from polhode.simulation.options import EXPLICIT, STEPPING, Options
from polhode.system.system import System


class Limits(NamedTuple):
    """A tree is one kernel, whose compilation grows with each of these."""

    freedoms: int
    depth: int  # The freedoms on the way to any one body.
    operations: int  # In the laws of forces, drivers and couplings.
    closing: int  # The rows of the constraints that remain.


CHOSEN_UP_TO = Limits(64, 24, 30_000, 12)
MOST = Limits(200, 64, 100_000, 60)
_OPERATIONS_A_BODY = 1000  # With more the forces take most of the time, and a tree saves none of that.


def _with_method(system: System, options: Options) -> Options:
    """A fixed step with contact is time stepping. In a tree that was asked for it is of order 8."""
    if options.method or not options.step:
        return options
    if has_contact(system) and not meshes.has_mesh(system):
        return replace(options, method=STEPPING, default_method=True)
    return replace(options, method="rk", default_method=True) if options.formulation == "tree" else options


def _gains(system: System, tree: Tree, options: Options) -> bool:
    """Whether a tree that could run the system should."""
    layout = tree.layout
    if tree.has_shapes and layout.state_rows > layout.moving_rows:
        return False  # A time step in a tree leaves out how the states and the motion stiffen each other.
    if tree.closing:  # Smooth loops have their singular positions seen to in absolute coordinates.
        return options.method == STEPPING and bool(options.step) and tree.has_shapes
    if options.method == STEPPING:
        return layout.state_rows == layout.moving_rows
    return has_contact(system) or (options.method or ("alpha" if options.step else "rk")) in EXPLICIT


def tree_for(system: System, options: Options, *, many: bool = False) -> Tree | None:
    """The tree, if the run is to be in one. For `many` runs it also saves their set-up."""
    options, asked = _with_method(system, options), options.formulation == "tree"
    smooth_default = options.method or ("alpha" if options.step else "rk")
    if options.formulation == "absolute" or not (asked or has_contact(system) or smooth_default in EXPLICIT):
        return None
    limits = MOST if asked else CHOSEN_UP_TO
    try:
        if options.method == "symplectic":
            raise NoTreeError(f"method={options.method!r} needs absolute coordinates")
        for batch in system.structure.batches:
            if any(row.by_load is not None for row in batch.laws[0].coordinates):
                raise NoTreeError(f"the friction of {batch.elements[0]!r} follows its load")
        bodies, operations = _size(system)
        has_joints = any(element.kind == "joint" for element in system.elements)
        if not (asked or many or (has_joints and operations <= _OPERATIONS_A_BODY * (bodies + 1))):
            return None  # Free bodies are in minimal coordinates as they are.
        if bodies > 2 * limits.freedoms:
            raise NoTreeError(f"it has {bodies} bodies, and the limit is {2 * limits.freedoms}")
        if operations > limits.operations:
            raise NoTreeError(
                f"its forces take {operations:,} operations, and the limit is {limits.operations:,}"
            )
        tree = tree_of(system)
        refuse_past(tree.topology, limits.freedoms, limits.depth)
        if (closing := tree.layout.rows - tree.layout.state_rows) > limits.closing:
            raise NoTreeError(
                f"its loops and constraints have {closing} rows, and the limit is {limits.closing}"
            )
        if options.step and tree.may_jump:
            raise NoTreeError(
                f"{tree.may_jump[0].element!r} has branches, whose jumps a fixed step would miss"
            )
    except NoTreeError as error:
        if asked:
            raise _refusal(error) from None
        return None
    return tree if asked or _gains(system, tree, options) else None


def _size(system: System) -> tuple[int, int]:
    """The number of bodies, and of operations in the laws of all but them and the joints."""
    operations = sum(
        len(batch.elements) * len(batch.laws[0].tape.instructions)
        for batch in system.structure.batches
        if batch.elements[0].kind not in ("body", "joint") and batch.laws[0].moment is Moment.CONTINUOUS
    )
    return sum(element.kind == "body" for element in system.elements), operations


def _refusal(error: NoTreeError) -> ModelError:
    return ModelError(f'formulation="tree" cannot take this model: {error}. Leave formulation out.')


def tree_integrator(problem: TreeProblem, options: Options, *, stops: bool) -> Integrator:
    options = _with_method(problem.system, options)
    return Integrator(problem, options, stops=stops, clear=problem.tree.is_clear_at_first)


def integrator_for(system: System, options: Options, *, stops: bool = False) -> Integrator:
    absolute = AbsoluteProblem(system)
    if (tree := tree_for(system, options)) is not None:
        _ = absolute.conditioning  # Refuses a motion that has no inertia.
        try:
            return tree_integrator(TreeProblem(system, tree), options, stops=stops)
        except NoTreeError as error:
            if options.formulation == "tree":
                raise _refusal(error) from None
    return Integrator(absolute, _with_method(system, options), stops=stops)
