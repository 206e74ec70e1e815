"""A model as bytes for another process: its elements and functions, and nothing that was compiled."""

import io
from typing import Any

import cloudpickle

from polhode.api.model import Model
from polhode.elements.element import Record
from polhode.elements.marker import Marker
from polhode.symbolic.graph import walk
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Scalar
from polhode.system.system import Freezer


def _fill_model(model: Model, state: dict[str, Any]) -> None:
    vars(model).update(state)
    model._members = {id(member) for member in (model.ground, *model._elements)}
    model._freezer = Freezer()


def _scalar(_: list[Scalar], *parts: Any) -> Scalar:
    return Scalar(*parts)


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._listed: set[int] = set()

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, Parameter):
            return Parameter, (thing.name, thing.value)
        if isinstance(thing, Scalar):  # Its operands go first, in a flat list, as a graph may be deep.
            below = (
                [] if id(thing) in self._listed else walk([thing], lambda node: id(node) in self._listed)[:-1]
            )
            self._listed.update(map(id, (thing, *below)))
            return _scalar, (below, thing._operation, thing._operands, thing._payload)
        if isinstance(thing, Model):
            return object.__new__, (type(thing),), vars(thing) | {"_freezer": None}, None, None, _fill_model
        if isinstance(thing, (Record, Marker)):
            made = "pieces" if isinstance(thing, Record) else "_piece"
            return object.__new__, (type(thing),), vars(thing) | {made: None}
        return super().reducer_override(thing)


def packed(thing: Any) -> bytes:
    """`pickle.loads` reads it."""
    _Packer(file := io.BytesIO()).dump(thing)
    return file.getvalue()
