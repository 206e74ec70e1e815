"""A system as one parameter changes, at a cost that grows only with the numbers that follow it."""

import copy

import numpy as np

from polhode.symbolic.graph import evaluate, walk
from polhode.symbolic.parameter import Parameter, leaf_value, overriding, parameters_in, value_of
from polhode.symbolic.scalar import Scalar
from polhode.symbolic.tree import numbers_in
from polhode.system.fixed_uses import taken_as_numbers
from polhode.system.header import GRAVITY, HEADER
from polhode.system.piece import pieces_of
from polhode.system.system import Freezer, System


class Variation:
    """If the parameter changes the model's sizes or its state as built, each system is made afresh."""

    def __init__(self, base: System, parameter: Parameter) -> None:
        self._base, self._parameter = base, parameter
        self._retraced = parameter in taken_as_numbers(base)
        geometry = [
            (
                element._record.sizes,
                [marker._offset for piece in pieces_of(element) for marker in piece.markers],
            )
            for element in base.elements
        ]
        self._reshapes = parameter in set(parameters_in(numbers_in((base.layout.nodes, geometry))))
        self._checked = [element._record.given for element in base.elements if element._record.given.kept]
        self._sound = (base.parameters[parameter],) * 2  # The values that the elements' checks have passed.
        tables = [[x for row in table for x in row] for table in base.tables()]
        following = {id(parameter)}
        for node in walk(x for table in tables for x in table):
            if any(id(operand) in following for operand in node._operands):
                following.add(id(node))
        self._entries: dict[
            int, tuple[list[int], list[Scalar]]
        ] = {}  # By batch: the places and what is there.
        for batch, table in enumerate(tables):
            if places := [k for k, x in enumerate(table) if id(x) in following]:
                self._entries[batch] = places, [table[k] for k in places]

    def system(self, value: float) -> System:
        base = self._base
        with overriding(values := base.parameters | {self._parameter: value}):
            if self._retraced:
                return Freezer(base.book).freeze(base.elements, base.gravity)
            if self._reshapes:
                return System(base.structure, base.laws, base.gravity, base.book)
            if not self._sound[0] <= value <= self._sound[1]:
                for given in self._checked:
                    given.recheck()
                self._sound = min(self._sound[0], value), max(self._sound[1], value)
            system = copy.copy(base)
            for name in ("fingerprint", "lifted"):
                vars(system).pop(name, None)
            system.parameters, system.derived, system.data = values, {}, list(base.data)
            for batch, (places, numbers) in self._entries.items():
                system.data[batch] = np.array(base.data[batch])
                system.data[batch].flat[places] = evaluate(numbers, leaf_value)
            system.as_built = base.as_built.copy()
            system.as_built[GRAVITY:HEADER] = value_of(base.gravity)
            return system
