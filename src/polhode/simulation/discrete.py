"""A system's clocks and triggers, as the tables that the compiled loop reads."""

import math

import numpy as np

from polhode.elements.control.conditions import Event
from polhode.elements.control.sampled import clocked
from polhode.elements.node import Node
from polhode.formulations.problem import Problem
from polhode.runtime.core.run import Clock
from polhode.symbolic.scalar import Array
from polhode.system.system import System


def events_of(system: System) -> list[Event]:
    return [element for element in system.elements if isinstance(element, Event)]


def clocks_of(system: System) -> Array:
    layout, elements = system.layout, clocked(system.elements)
    if not elements:
        return Clock.table(0)

    def place(node: Node) -> int:
        return layout.place_of(node) - layout.held

    return Clock.table(
        len(elements),
        level=[x._level for x in elements],
        size=[math.prod(x._shape) for x in elements],
        value=[place(x._value) for x in elements],
        latest=[place(x._latest) for x in elements],
        timing=[place(x._clock) for x in elements],
        queue=[place(x._queue) for x in elements],
        room=[x._room for x in elements],
        stream=np.cumsum(random := [x._is_random for x in elements]) * random,
    )


def triggers_of(problem: Problem) -> Array:
    structure, layout, rows = problem.system.structure, problem.layout, []
    for event in events_of(problem.system):
        ((number, place),) = structure.terms[id(event)]
        batch = structure.batches[number]
        if not (count := len(batch.laws[0].switches)):
            event._record.given.refuse(
                "when depends on neither the time nor the state. Let it read something."
            )
        memory = structure.layout.place_of(event._memory) - structure.layout.held
        rows.append((layout.modes + batch.first_mode + (place + 1) * count - 1, layout.held + memory))
    return np.array(rows, dtype=np.int64).reshape(-1, 2)


def first_located(system: System) -> int:
    """The number of the first switch of a condition, or of all the laws' switches if there is none."""
    owners = system.structure.switch_owners
    return next((k for k, owner in enumerate(owners) if owner._switch_rank), len(owners))
