"""`inputs=` and `outputs=`, which mean the same in `linearize` and in `Simulation`."""

from collections.abc import Sequence
from typing import TypeAlias

from polhode.analysis.excitation import Shake
from polhode.api.container import Key
from polhode.api.model import Model
from polhode.api.reader import Pair
from polhode.api.systems import example_of
from polhode.arguments import Arguments, shown
from polhode.elements.bodies.body import MarkerLike
from polhode.elements.control.outputs import Outputs
from polhode.elements.control.sensing import Item, Sensing
from polhode.elements.element import Element
from polhode.elements.forces.actuator import Actuator
from polhode.elements.forces.loads import Force, Torque
from polhode.elements.joints.motion import Motion
from polhode.symbolic.parameter import Parameter, entries_of, overriding
from polhode.symbolic.tree import numbers_in
from polhode.system.fixed_uses import fixed_uses, placing_sensors, taken_as_numbers
from polhode.system.system import System
from polhode.trajectory.measure import OF_THE_WHOLE, measured

Input: TypeAlias = Parameter | Element | str | tuple[MarkerLike | str, str]
Output: TypeAlias = str | tuple[Key | Pair, str]
_LOADS = {"force": Force, "torque": Torque}
_MOST_HELD = 200  # Parameters kept in the state unasked. Each is in every step's copy, and in every sample.


def checked_inputs(
    given: Arguments,
    model: Model,
    inputs: Sequence[Input],
    outputs: Sequence[Output] | None,
    about: float | None = None,
) -> tuple[list[Parameter], list[Element]]:
    """Their parameters, and the elements through which those act that are not the model's own.

    A linearisation `about` a time also takes a `Motion`, whose parameter adds to its acceleration.
    """
    is_listed = hasattr(inputs, "__len__") and not isinstance(inputs, str) and not entries_of(inputs)
    if not (is_listed and isinstance(outputs or (), (list, tuple))):
        given.refuse("inputs and outputs are lists. Write inputs=[hinge], outputs=[(hinge, 'rate')].")
    found = [_input(given, model, item, about) for item in inputs]
    return [p for parameters, _ in found for p in parameters], [x for _, elements in found for x in elements]


def _input(
    given: Arguments, model: Model, item: Input, about: float | None
) -> tuple[list[Parameter], list[Element]]:
    if entries := entries_of(item):
        return entries, []
    if not isinstance(item, (tuple, Parameter)) and (joint := model._own(item)).kind == "joint":
        effort = Parameter(f"{joint.name or repr(joint)}.effort", 0.0)
        return [effort], [Actuator(joint, effort)]
    if not isinstance(item, (tuple, Parameter)) and isinstance(motion := model._own(item), Motion):
        if about is None:
            given.refuse(f"the input {motion!r} would make its joint jump. Give the joint, and a controller.")
        acceleration = Parameter(motion.name or repr(motion), 0.0)
        return [acceleration], [Shake(motion, acceleration, about)]
    if not isinstance(item, tuple) or len(item) != 2 or item[1] not in _LOADS:
        given.refuse(
            f"an input is {shown(item)}. Give a Parameter, a joint, (marker, 'force') or (marker, 'torque')."
        )
    marker = model._own(item[0])
    load = [Parameter(f"{marker.name or repr(marker)}.{item[1]}.{axis}", 0.0) for axis in "xyz"]
    return load, [_LOADS[item[1]](marker, load)]


def checked_outputs(given: Arguments, model: Model, system: System, outputs: Sequence[Output]) -> Outputs:
    example, size = example_of(system.elements, system.gravity), 0
    chosen: list[tuple[Item, str]] = []
    firsts: list[int] = []
    for output in outputs:
        if isinstance(output, str) and output in OF_THE_WHOLE:
            chosen.append((None, output))
        elif isinstance(output, tuple) and len(output) == 2 and isinstance(output[1], str):
            chosen.append((model._own_item(output[0]), output[1]))
        else:
            given.refuse(
                f"an output is {shown(output)}. Give a pair such as (hinge, 'rate') or ((floor, foot), 'force'), "
                f"or one of {', '.join(map(repr, OF_THE_WHOLE))}."
            )
        item, name = chosen[-1]
        try:
            with overriding(system.parameters):
                own = (
                    getattr(item._reading(), name)
                    if isinstance(item, Sensing)
                    else measured(example, system.elements, item, name)
                )
        except AttributeError as error:
            given.refuse(f"outputs: {error}")
        firsts.append(size)
        size += len(numbers_in(own))
    return Outputs([item for item, _ in chosen], [name for _, name in chosen], size, firsts)


def wired(
    given: Arguments, model: Model, inputs: Sequence[Input], outputs: Sequence[Output]
) -> tuple[list[Parameter], list[Element], System, dict[Parameter, None]]:
    """For a live run: its inputs, all its elements, the system without the outputs, and the parameters to hold."""
    parameters, extra = checked_inputs(given, model, inputs, outputs)
    plain = model._system(*extra)
    reported = [checked_outputs(given, model, plain, outputs)] if outputs else []
    return (
        parameters,
        [*model._elements, *extra, *reported],
        plain,
        _parameters_to_hold(given, plain, parameters, reported),
    )


def _parameters_to_hold(
    given: Arguments, system: System, inputs: Sequence[Parameter], reported: Sequence[Outputs]
) -> dict[Parameter, None]:
    """Those that are set by a store into the state."""
    for k, parameter in enumerate(inputs):
        if parameter not in system.parameters and not system.surroundings:
            given.refuse(f"the input {parameter!r} is not used in the model. Give one that is.")
        if any(parameter is other for other in inputs[:k]):
            given.refuse(f"the input {parameter!r} is given twice. Keep one.")
    if not system.parameters:
        return {}
    fixed = fixed_uses(system, in_bodies=False).keys() | taken_as_numbers(system)
    fixed.update(*map(placing_sensors, reported))
    others = (
        [] if system.callbacks or len(system.parameters) > len(inputs) + _MOST_HELD else [*system.parameters]
    )
    free = (p for p in (*inputs, *others) if p in system.parameters and p not in fixed)
    return dict.fromkeys([*system.structure.held_parameters, *free])
