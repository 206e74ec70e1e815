"""A model as bytes for another process: its elements and functions, and nothing that was compiled."""

import io
import pickle
import types
from collections.abc import Callable
from typing import Any

import cloudpickle

from polhode.compiler.surroundings import Surroundings, is_users
from polhode.elements.element import Element
from polhode.elements.marker import Marker
from polhode.symbolic.graph import walk
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Scalar


class Parcel:
    """Lets any pickler take a thing with its lambdas. It arrives as the thing itself.

    The parameters go outside, so that those which are sent beside it still belong to it.
    """

    def __init__(self, thing: object) -> None:
        self._thing = thing

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        packer = _Packer(file := io.BytesIO())
        packer.dump(self._thing)
        return _unpacked, (file.getvalue(), list(packer.parameters))


class Parcelled:
    """Pickled as a parcel of its `__getstate__()`."""

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return Parcel(self).__reduce__()


_OF_A_MODEL = (Scalar, Element, Marker, Parcelled)


def packed(thing: object) -> bytes:
    """`pickle.loads` reads it."""
    return pickle.dumps(Parcel(thing))


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.parameters: dict[Parameter, int] = {}
        self._listed: set[int] = set()

    def persistent_id(self, thing: object) -> int | None:
        return self.parameters.setdefault(thing, len(self.parameters)) if type(thing) is Parameter else None

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, Scalar):  # Its operands go first, in a flat list, as a graph may be deep.
            below = (
                [] if id(thing) in self._listed else walk([thing], lambda node: id(node) in self._listed)[:-1]
            )
            self._listed.update(map(id, (thing, *below)))
            return _scalar, (below, thing._operation, thing._operands, thing._payload)
        if isinstance(thing, Marker):
            return object.__new__, (type(thing),), vars(thing) | {"_piece": None}
        if isinstance(thing, _OF_A_MODEL):  # Their own ways lead back to a parcel.
            return object.__new__, (type(thing),), thing.__getstate__()
        if isinstance(thing, types.FunctionType) and is_users(thing) and _holds_part_of_a_model(thing):
            return self._dynamic_function_reduce(thing)
        return super().reducer_override(thing)


def _holds_part_of_a_model(function: types.FunctionType) -> bool:
    """Sent by its name, it would find its module's own bodies and parameters, and not those that were sent."""
    around = Surroundings(function)
    values = [value for _, value in around.variables.values()] + list(function.__defaults__ or ())
    values += [x for _, items in around.containers.values() if isinstance(items, list) for x in items]
    return any(isinstance(x, _OF_A_MODEL) for x in values)


def _scalar(_: list[Scalar], *parts: Any) -> Scalar:
    return Scalar(*parts)


class _Unpacker(pickle.Unpickler):
    parameters: list[Parameter]

    def persistent_load(self, index: int) -> Parameter:
        return self.parameters[index]


def _unpacked(content: bytes, parameters: list[Parameter]) -> object:
    unpacker = _Unpacker(io.BytesIO(content))
    unpacker.parameters = parameters
    return unpacker.load()
