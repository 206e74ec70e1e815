"""The runs that worlds take turns in, one for each lane, and the words in them that differ between worlds."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from polhode.elements.control.sensing import Gauge
from polhode.formulations.contact.blueprint import Blueprint, blueprint_of
from polhode.formulations.contact.notes import has_contact
from polhode.formulations.tree.problem import TreeProblem, stage_kernel
from polhode.formulations.tree.tree import Tree
from polhode.runtime.core.record import Record
from polhode.runtime.worlds.addresses import word_of
from polhode.runtime.worlds.stages import Stages
from polhode.simulation.choice import integrator_for, tree_integrator
from polhode.simulation.integrator import Integrator
from polhode.simulation.options import EXPLICIT, STEPPING, Options
from polhode.simulation.worlds.numbers import Worlds
from polhode.simulation.worlds.problem import WorldsProblem, with_own_data
from polhode.simulation.worlds.sharing import share_geometry, share_matrices, share_sights, switches_contacts
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER
from polhode.system.system import System

Varied = list[tuple[Array, Array]]  # Vectors in a run's memory, each with what it must hold in each world.

# A rule's columns, and the attributes of a `Contact` that fill them.
_COEFFICIENTS = {name: name for name in ("restitution", "friction", "stiffness", "damping", "exponent")} | {
    "rolling": "rolling_friction",
    "spinning": "spinning_friction",
}


@dataclass
class Lanes:
    integrators: list[Integrator]  # They only set their runs up.
    stages: Stages
    varied: Callable[[], list[Varied]]  # By lane, for the problem's present numbers.

    def differences(self) -> tuple[Array, Array]:
        """By lane, the address of each word that differs between the worlds; and by world, these words."""
        return _differences(self.varied())

    def fit(self, worlds: Worlds) -> bool:
        """Whether they could also serve these, which have other values of the same parameters."""
        first = self.integrators[0]
        return _serves_all(worlds, first) and (first.problem is not first.whole or share_matrices(worlds))


def lanes_for(
    problem: WorldsProblem, tree: Tree | None, options: Options, count: int, *, stops: bool
) -> Lanes | None:
    """Up to `count` of them; or None, if each world needs a set-up of its own."""
    if tree is None:
        return _absolute_lane(problem, options, stops=stops) if share_matrices(problem.worlds) else None
    return _tree_lanes(problem, tree, options, count, stops=stops)


def _serves_all(worlds: Worlds, integrator: Integrator) -> bool:
    """An implicit method's matrices point into one state, and adaptive time stepping keeps changing its kind."""
    name = integrator.method.name
    if not (name in EXPLICIT or (name == STEPPING and integrator.options.step)):
        return False
    panels = [compiled.panel for compiled in integrator.gauges.compiled.values()]
    if integrator.calls_python or (any(panel.look for panel in panels) and not share_sights(worlds)):
        return False
    if any(panel.serve for panel in panels) and not share_matrices(worlds):
        return False
    return integrator.contacts is None or (share_geometry(worlds) and not switches_contacts(worlds.base))


def _own_system(base: System) -> tuple[System, Array]:
    system, data = with_own_data(base)
    if has_contact(base):
        system.derived[Blueprint] = blueprint_of(base)
    return system, data


def _absolute_lane(problem: WorldsProblem, options: Options, *, stops: bool) -> Lanes | None:
    system, data = _own_system(problem.worlds.base)
    integrator = integrator_for(system, replace(options, formulation="absolute"), stops=stops)
    if not _serves_all(problem.worlds, integrator):
        return None
    return Lanes([integrator], Stages(), lambda: [[(data, problem.numbers), *_extras(problem, integrator)]])


def _tree_lanes(
    problem: WorldsProblem, tree: Tree, options: Options, count: int, *, stops: bool
) -> Lanes | None:
    own_data = np.tile(problem.tree_data(tree)[0], (count, 1))
    base = problem.worlds.base
    is_gauged = any(
        isinstance(element, Gauge) for element in base.elements
    )  # They read the system's numbers.
    systems = [_own_system(base) if is_gauged else (base, None) for _ in own_data]
    problems = [
        TreeProblem(system, tree, data=data) for (system, _), data in zip(systems, own_data, strict=True)
    ]
    integrators = [first := tree_integrator(problems[0], options, stops=stops)]
    if tree.closing or not tree.layout.rows or not _serves_all(problem.worlds, first):
        return None
    kernel = stage_kernel(tree, count) if count > 1 and first.contacts is None else None
    integrators += [tree_integrator(own, options, stops=stops) for own in problems[1:] if kernel]
    stages = _stages(integrators[0], tree, kernel.address, count) if kernel else Stages()
    own_data = own_data[: len(integrators)]

    def varied() -> list[Varied]:
        pairs = zip(_in_trees(problem, problems[0], integrators, own_data, stages), systems, strict=False)
        return [own if data is None else [*own, (data, problem.numbers)] for own, (_, data) in pairs]

    return Lanes(integrators, stages, varied)


def _in_trees(
    problem: WorldsProblem, first: TreeProblem, integrators: list[Integrator], own_data: Array, stages: Stages
) -> list[Varied]:
    numbers, lengths = problem.tree_data(first.tree), problem.lengths
    units = first.units(numbers)
    squares = units[:, : first.layout.moving_rows] ** 2
    masses, inverse_units = (
        first.masses(numbers) * squares / squares,
        1 / units,
    )  # Rounded as in a single run.
    by_lane: list[Varied] = []
    for lane, (integrator, data) in enumerate(zip(integrators, own_data, strict=True)):
        run = integrator.run
        by_lane.append(
            [
                (data, numbers),
                (run.model.masses, masses),
                (run.dynamics.inverse_unit, inverse_units),
                (_word(run.model, "length").view(float), lengths[:, None]),
                *([(stages.data[lane :: stages.lanes], numbers)] if stages.kernel else []),
                *_extras(problem, integrator),
            ]
        )
    return by_lane


def _stages(integrator: Integrator, tree: Tree, kernel: int, lanes: int) -> Stages:
    layout, method = tree.layout, integrator.method.module
    width = lanes * (layout.moving_rows + layout.rows + layout.a - layout.ledger)
    return Stages(
        kernel=kernel,
        lanes=lanes,
        dynamics=integrator.run.dynamics,
        A=method.A,
        C=method.C,
        end=method.END,
        data=np.ones(lanes * tree.data_size),
        x0=np.zeros(lanes * layout.a),
        x=np.zeros(lanes * layout.a),
        h=np.zeros(width),
        rates=np.zeros((method.ROWS, width)),
        ball=np.zeros((3, HEADER + 4)),
    )


def _word(record: Record, field: str) -> Array:
    return vars(record)["_words"][word_of(type(record), field) :][:1]


def _extras(problem: WorldsProblem, integrator: Integrator) -> Varied:
    """The numbers that its gauges and its contacts keep for themselves."""
    gauged = [compiled.numbers for compiled in integrator.gauges.compiled.values()]
    own = [(target, problem.worlds.value_of(numbers)) for target, numbers in gauged if numbers]
    return own + _coefficients(problem, integrator)


def _coefficients(problem: WorldsProblem, integrator: Integrator) -> Varied:
    """Those of the contacts' rules."""
    if (contacts := integrator.contacts) is None:
        return []
    scene, elements = contacts.scene, contacts.blueprint.contacts
    scene.rules = rules = scene.rules.copy()  # The blueprint's are those of all runs.
    values = {
        column: problem.worlds.value_of(
            [0.0 if x is None else x for x in (getattr(own, name) for own in elements)]
        )
        for column, name in _COEFFICIENTS.items()
    }
    bounces = values["restitution"].any(axis=1) | rules["restitution"][len(elements) :].any()
    return [
        *((rules[column][: len(elements)], own) for column, own in values.items()),
        (_word(scene.model, "has_bounces"), np.array(bounces, np.int64)[:, None]),
    ]


def _differences(by_lane: list[Varied]) -> tuple[Array, Array]:
    """Give every lane the first world's numbers, and list those that another world must overwrite."""
    words = [values.view(np.int64) for values in (np.ascontiguousarray(values) for _, values in by_lane[0])]
    columns = [np.flatnonzero((own != own[0]).any(axis=0)) for own in words]
    targets = []
    for varied in by_lane:
        for target, values in varied:
            target[:] = values[0]
        pairs = zip(varied, columns, strict=True)
        targets.append(np.concatenate([x.ctypes.data + x.strides[0] * places for (x, _), places in pairs]))
    numbers = np.hstack([own[:, places] for own, places in zip(words, columns, strict=True)])
    return np.array(targets, np.int64), np.ascontiguousarray(numbers)
