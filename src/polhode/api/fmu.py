"""`export_fmu`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import cast

from polhode.aliases import FilePath
from polhode.api import columns
from polhode.api.container import Key
from polhode.api.derivative import Listed, listed_parameters
from polhode.api.model import Model, checked_model
from polhode.api.reader import Reader, Snapshot
from polhode.api.signals import Input, Output, wired
from polhode.api.state import State, restart_of
from polhode.api.systems import Systems
from polhode.arguments import Arguments, shown
from polhode.elements.element import Element
from polhode.elements.marker import Marker
from polhode.formulations.contact.notes import has_contact
from polhode.io.files import checked_ending, replacing
from polhode.io.fmi.description import Variable
from polhode.simulation.options import checked_options
from polhode.symbolic.parameter import Parameter, by_name, entries_of, named_among, overriding, parameters_in
from polhode.symbolic.tree import numbers_in
from polhode.system.fixed_uses import fixed_uses, taken_as_numbers
from polhode.system.system import Freezer, System
from polhode.trajectory.computed import Computed
from polhode.trajectory.ledger import LINES
from polhode.view.labels import unit_of
from polhode.view.progress import announcing, on_terminal

_OF_THE_STATE = ("position", "rotation", "angle", "coordinate", "velocity", "angular_velocity", "rate")
_UNWRITABLE = re.compile(r"[\s\x00-\x1f\ud800-\udfff\ufffe\uffff]+")  # In an attribute of XML.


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
            user = uses.get(parameter)
            place = f" in {user or 'gravity'!r}" if parameter in uses else ""
            in_contact = user is not None and user.kind == "body" and has_contact(system)
            why = (
                " With contact, limits, dry friction, ropes or teeth, all of a body is." if in_contact else ""
            )
            given.refuse(
                f"{parameter!r} acts{place} in a way that is worked out before a run, so an FMU cannot "
                f"change it.{why} Leave it out, and it keeps its value."
            )


def _checked_units(given: Arguments, units: object, settable: Sequence[Parameter]) -> dict[Parameter, str]:
    if not isinstance(units, Mapping):
        given.refuse(f"units is {shown(units)}. Give a dictionary such as {{stiffness: 'N/m'}}.")
    checked: dict[Parameter, str] = {}
    for key, unit in units.items():
        entries = entries_of(named_among(settable, key) if isinstance(key, str) else key)
        if not entries or not {*entries} <= {*settable}:
            given.refuse(
                f"units holds {shown(key)}, which is no parameter among the inputs or the parameters. "
                "Add it there, or leave it out."
            )
        if not (isinstance(unit, str) and unit.strip() and unit.isprintable()):
            given.refuse(f"the unit of {shown(key)} is {shown(unit)}. Give text such as 'N/m'.")
        checked |= dict.fromkeys(entries, unit.strip())
    return checked


def _inputs(reader: Reader, inputs: Sequence[Input]) -> Iterator[Variable]:
    """Their items have the titles that they have in outputs."""
    for item in inputs:
        if entries := entries_of(item):
            yield from (Variable(own.name, "input") for own in entries)
        elif isinstance(item, tuple):
            name = f"{columns.title(reader, reader.model._own(item[0]))}.{item[1]}"
            yield from (Variable(f"{name}.{axis}", "input", unit_of(None, item[1])) for axis in "xyz")
        else:
            joint = reader.model._own(cast(Key, item))
            yield Variable(f"{columns.title(reader, joint)}.effort", "input", unit_of(joint, "effort"))


def _outputs(reader: Reader, outputs: Sequence[Output], *, has_events: bool) -> Iterator[Variable]:
    """An input may set an Event off at once, whose impact changes the state."""
    for output in outputs:
        item, quantity = (
            (None, output) if isinstance(output, str) else (reader.model._own_item(output[0]), output[1])
        )
        unit = unit_of(item if isinstance(item, (Element, Marker)) else None, quantity)
        unit = "J" if item is None and quantity in LINES else None if unit and " or " in unit else unit
        moves = isinstance(item, Marker) or (isinstance(item, Element) and item.kind in ("body", "joint"))
        is_state = moves and quantity in _OF_THE_STATE and not has_events
        for name in [*columns.table(reader, (output,))][1:]:
            yield Variable(name, "output", unit, is_state=is_state)


def _named_apart(variables: Sequence[Variable]) -> list[Variable]:
    names = by_name(
        {Parameter(_UNWRITABLE.sub(" ", own.name).strip() or "_", 0.0): None for own in variables}
    )
    return [own._replace(name=name) for own, name in zip(variables, names, strict=True)]


def export_fmu(
    model: Model,
    path: FilePath,
    *,
    inputs: Sequence[Input] = (),
    outputs: Sequence[Output] = (),
    parameters: Listed = (),
    units: Mapping[Parameter | str, str] | None = None,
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
    parameters: those that the importer may tune between steps, under their own names. A value out of range, such as a
        negative mass, is refused. A condition that joins two variables is not checked, nor is an input.
    units: `{parameter: "N/m"}`, by the parameter or its name, for parameters and for inputs that are parameters.
        They are labels, and convert nothing. The other variables' are known.
    version: of the standard, 2 or 3.
    platforms: of "x86_64-linux", "aarch64-linux", "x86_64-windows", "x86_64-darwin" and "aarch64-darwin". By default
        all. The first export for each takes a minute or so, and later ones seconds.
    avx2: False for x86 processors that lack it, at some cost in speed.

    The other options are those of `Simulation`, whose steps it takes. The importer's tolerance is not used, and its
    start time stands for the model's: 0, or that of `start`. After an error in a step, an instance needs a reset or an
    earlier state. A parameter that an `Event` sets shows its new value. An existing file is replaced.

    Its memory is fixed. It has room for four times the points of contact that a `Simulation` begins with room for:
    at least 16,000. More are an error that it logs. With over 16 lasting points a shape and 128 more, time stepping
    takes over from the smooth method. A beam's or a mesh's field is limited to 10,000 numbers and 50,000 operations.
    "symplectic" keeps its first step. "work" and "dissipated" are refused if an `Event` switches a compliant contact.
    """
    from polhode import __version__
    from polhode.io.fmi import unit
    from polhode.io.fmi.binary import PLATFORMS
    from polhode.simulation.discrete import events_of
    from polhode.simulation.ranges import ranges_of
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
    own_units = _checked_units(given, {} if units is None else units, [*signals, *tuned])
    values = plain.parameters | (restart.carried(plain) if restart else {})
    with overriding(values), announcing(on_terminal()), replacing(path) as scratch:
        kept = dict.fromkeys([*plain.structure.held_parameters, *signals, *tuned])
        system = Systems(Freezer(plain.book)).system(elements, plain.gravity, [*kept])
        run = Unattended(given, system, options, restart, signals, tuned)
        reader = Reader(Snapshot.of(model.ground, system), Computed(system, system.as_built[None]))
        settable = [*_inputs(reader, inputs), *(Variable(own.name, "parameter") for own in tuned)]
        ranges = ranges_of(plain, tuned, beside=signals)
        variables = [Variable("time", "independent", "s")]
        for own, variable, first in zip([*signals, *tuned], settable, run.values.tolist(), strict=True):
            least, most = ranges.get(own, (None, None))
            its_unit = own_units.get(own, variable.unit)
            variables.append(variable._replace(unit=its_unit, start=first, least=least, most=most))
        variables += _outputs(reader, outputs, has_events=bool(events_of(system)))
        name = re.sub(r"\W|^(?=\d)", "_", Path(path).stem, flags=re.ASCII)
        tool = f"polhode {__version__}"
        unit.write(
            scratch,
            run,
            _named_apart(variables),
            name=name,
            tool=tool,
            version=int(version),
            platforms=[*dict.fromkeys(platforms)],
            avx2=avx2,
        )
