"""`export_fmu`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from polhode.aliases import FilePath
from polhode.api import columns
from polhode.api.derivative import Listed, listed_parameters
from polhode.api.model import Model, checked_model
from polhode.api.reader import Reader, Snapshot
from polhode.api.signals import Input, Output, wired
from polhode.api.state import State, restart_of
from polhode.api.systems import Systems
from polhode.arguments import Arguments, shown
from polhode.elements.element import Element
from polhode.elements.marker import Marker
from polhode.io.files import checked_ending, replacing
from polhode.simulation.options import checked_options
from polhode.symbolic.parameter import Parameter, by_name, overriding, parameters_in
from polhode.symbolic.tree import numbers_in
from polhode.system.fixed_uses import fixed_uses, taken_as_numbers
from polhode.system.system import Freezer, System
from polhode.trajectory.computed import Computed
from polhode.view.labels import unit_of
from polhode.view.progress import announcing, on_terminal


def _refuse_fixed(given: Arguments, system: System, parameters: Sequence[Parameter]) -> None:
    first_values = [
        (node.q, node.v) for x in system.elements if x.kind != "parameter" for node in x._record.nodes
    ]
    uses = fixed_uses(system, in_bodies=True)
    fixed = taken_as_numbers(system).union(uses, parameters_in(numbers_in(first_values)))
    for parameter in parameters:
        if parameter not in system.parameters:
            given.refuse(f"{parameter!r} is not used in the model. Give one that is.")
        if parameter in fixed:
            place = f" in {uses[parameter]!r}" if uses.get(parameter) else ""
            given.refuse(
                f"{parameter!r} acts{place} in a way that is worked out before a run, so an FMU cannot "
                "change it. Leave it out, and it keeps its value."
            )


def _input_units(model: Model, inputs: Sequence[Input]) -> Iterator[str | None]:
    for item in inputs:
        if isinstance(item, (Parameter, np.ndarray)):
            yield from [None] * np.size(item)
        elif isinstance(item, tuple):
            yield from [unit_of(None, item[1])] * 3
        else:
            yield unit_of(model._own(item), "effort")


def _output_units(reader: Reader, outputs: Sequence[Output]) -> Iterator[tuple[str, str | None]]:
    for output in outputs:
        item, quantity = (
            (None, output) if isinstance(output, str) else (reader.model._own_item(output[0]), output[1])
        )
        unit = unit_of(item if isinstance(item, (Element, Marker)) else None, quantity)
        unit = None if unit and " or " in unit else unit
        yield from ((name, unit) for name in [*columns.table(reader, (output,))][1:])


def export_fmu(
    model: Model,
    path: FilePath,
    *,
    inputs: Sequence[Input] = (),
    outputs: Sequence[Output] = (),
    parameters: Listed = (),
    units: Mapping[Parameter, str] | None = None,
    version: int = 2,
    platforms: Sequence[str] | None = None,
    avx2: bool = True,
    start: State | None = None,
    tolerance: float | None = None,
    step: float | None = None,
    method: str | None = None,
    max_step: float | None = None,
    spectral_radius: float = 0.9,
    formulation: str | None = None,
) -> None:
    """Write the model as an FMU for co-simulation, which holds machine code and needs no Python.

    inputs, outputs: as for `Simulation`. Each number is a variable, such as "hinge.effort" or "arm.position.x".
    parameters: those that the importer may tune between steps, under their own names. A new value is not checked
        against its range.
    units: `{parameter: "N/m"}`, for parameters and for inputs that are parameters. The others' are known.
    version: of the standard, 2 or 3.
    platforms: of "x86_64-linux", "aarch64-linux", "x86_64-windows", "x86_64-darwin" and "aarch64-darwin". By default
        all. The first export for each takes a minute or so, and later ones seconds.
    avx2: False for x86 processors that lack it, at some cost in speed.

    The other options are those of `Simulation`, whose steps it takes. The importer's tolerance is not used, and its
    start time stands for the model's: 0, or that of `start`. After an error in a step, an instance needs a reset or an
    earlier state.

    Its memory is fixed. It has room for four times the points of contact that a `Simulation` begins with room for:
    at least 16,000. More are an error that it logs. With over 16 lasting points a shape and 128 more, time stepping
    takes over from the smooth method. A beam's or a mesh's field is limited to 10,000 numbers and 50,000 operations.
    "symplectic" keeps its first step. "work" and "dissipated" are refused if an `Event` switches a compliant contact.
    """
    from polhode import __version__
    from polhode.io.fmi import unit
    from polhode.io.fmi.binary import PLATFORMS
    from polhode.io.fmi.description import Variable
    from polhode.simulation.unattended import Unattended

    given = Arguments("export_fmu")
    checked_model(given, model)
    checked_ending(given.label, path, [".fmu"])
    options = checked_options(given, tolerance, step, method, max_step, spectral_radius, formulation)
    if version not in (2, 3):
        given.refuse(f"version is {shown(version)}. Give 2 or 3.")
    known = [*PLATFORMS]
    platforms = known if platforms is None else [platforms] if isinstance(platforms, str) else platforms
    if not platforms or not {*platforms} <= {*known}:
        given.refuse(f"platforms is {shown(platforms)}. Give some of {', '.join(map(repr, known))}.")
    if find_spec("ziglang") is None:
        raise ImportError(
            "export_fmu needs a linker. Install polhode's extra `fmu`, or: python -m pip install ziglang"
        )
    restart = restart_of(given, "start", start)
    signals, elements, plain, held = wired(given, model, inputs, outputs)
    is_empty = isinstance(parameters, (list, tuple)) and not parameters
    tuned = [] if is_empty else listed_parameters(given, "parameters", parameters, plain.parameters)
    for parameter in {*signals} & {*tuned}:
        given.refuse(f"{parameter!r} is among both the inputs and the parameters. Keep one.")
    _refuse_fixed(given, plain, [own for own in (*signals, *tuned) if own not in held])
    values = plain.parameters | (restart.carried(plain) if restart else {})
    with overriding(values), announcing(on_terminal()), replacing(path) as scratch:
        kept = dict.fromkeys([*plain.structure.held_parameters, *signals, *tuned])
        system = Systems(Freezer(plain.book)).system(elements, plain.gravity, [*kept])
        run = Unattended(given, system, options, restart, signals, tuned)
        reader = Reader(Snapshot.of(model.ground, system), Computed(system, system.as_built[None]))
        own_units = [*_input_units(model, inputs), *[None] * len(tuned)]
        variables = [Variable("time", "independent", "s")]
        for own, its_unit, first in zip([*signals, *tuned], own_units, run.values.tolist(), strict=True):
            variables.append(
                Variable(
                    own.name,
                    "parameter" if own in tuned else "input",
                    (units or {}).get(own, its_unit),
                    first,
                )
            )
        variables += [Variable(name, "output", its_unit) for name, its_unit in _output_units(reader, outputs)]
        names = by_name({Parameter(" ".join(own.name.split()), 0.0): None for own in variables})
        variables = [own._replace(name=name) for own, name in zip(variables, names, strict=True)]
        name = re.sub(r"\W|^(?=\d)", "_", Path(path).stem, flags=re.ASCII)
        tool = f"polhode {__version__}"
        unit.write(
            scratch,
            run,
            variables,
            name=name,
            tool=tool,
            version=int(version),
            platforms=[*dict.fromkeys(platforms)],
            avx2=avx2,
        )
