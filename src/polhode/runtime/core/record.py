"""Records: C-like structures of numbers and arrays, shared by Python and compiled code.

Compiled code gets a record as one pointer. With tuples of arrays in their place, Numba would copy
hundreds of words in every call, and count references, and take several times as long to compile.
"""

import math
import mmap
from functools import cache
from typing import Annotated, Any, ClassVar, Self, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

Floats = Annotated[NDArray[Any], "float64", 1]
FloatRows = Annotated[NDArray[Any], "float64", 2]
Complexes = Annotated[NDArray[Any], "complex128", 1]
Indices = Annotated[NDArray[Any], "uint32", 1]
IntRows = Annotated[NDArray[Any], "int64", 2]
Numbers = Annotated[NDArray[np.float64], "pointer"]  # With no length: see `as_array`.

_RECYCLED = range(2**17, 2**25)  # Sizes at which malloc may reuse memory, and then has to clear all of it.


def lazy_zeros(count: int, dtype: np.dtype[np.generic]) -> NDArray[Any]:
    """The system gives memory only to the part that is used."""
    if (size := int(count) * dtype.itemsize) in _RECYCLED:
        return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype)
    return np.zeros(count, dtype)


class Record:
    """Subclasses annotate their fields: int, float, one of the array types above, a table or another record.

    In compiled code, `base` is the same record with the type of the one that it extends.
    """

    fields: ClassVar[dict[str, tuple[int, object]]]  # Each one's word and annotation.
    address: int
    base: Any
    _size: ClassVar[int]
    _flat = False

    def __init_subclass__(cls) -> None:
        fields: dict[str, tuple[int, object]] = {}
        cls._size = 0
        for name, hint in get_type_hints(cls, include_extras=True).items():
            if name in Record.__annotations__:
                continue
            if hint in (int, float):
                setattr(cls, name, _Number(cls._size, "_words" if hint is int else "_reals"))
            elif len(get_args(hint)) == 2:
                row = get_args(hint)[1]
                setattr(cls, name, _Reference(name, cls._size, row.dtype, 1))
            elif get_args(hint):
                _, dtype, dimensions = get_args(hint)
                setattr(cls, name, _Reference(name, cls._size, np.dtype(dtype), dimensions))
            else:
                setattr(cls, name, _Reference(name, cls._size))
            fields[name] = cls._size, hint
            cls._size += 1 + getattr(vars(cls)[name], "dimensions", 0)
        cls.fields = fields

    def __init__(self, **fields: Any) -> None:
        words = np.zeros(self._size, dtype=np.int64)
        vars(self).update(_words=words, _reals=words.view(float), address=words.ctypes.data)
        for name, value in fields.items():
            setattr(self, name, value)

    def but_for(self, **fields: object) -> Self:
        """A copy that shares all its arrays but these. A flat record has none to share."""
        kind, own = type(self), vars(self)
        numbers = {name: getattr(self, name) for name, x in vars(kind).items() if isinstance(x, _Number)}
        return kind(**numbers | {name: own[name] for name in own.keys() & vars(kind).keys()} | fields)


class _Number:
    def __init__(self, offset: int, view: str) -> None:
        self.offset, self.view = offset, view

    def __get__(self, record: Record, owner: Any) -> Any:
        return vars(record)[self.view].item(self.offset)

    def __set__(self, record: Record, value: Any) -> None:
        vars(record)[self.view][self.offset] = value


class _Reference:
    """An array, or with no `dtype` another record. Python keeps it alive, and the words point to it."""

    def __init__(self, name: str, offset: int, dtype: Any = None, dimensions: int = 0) -> None:
        self.name, self.offset, self.dtype, self.dimensions = name, offset, dtype, dimensions

    def __get__(self, record: Record, owner: Any) -> Any:
        return vars(record)[self.name]

    def __set__(self, record: Record, value: Any) -> None:
        own = vars(record)
        if self.dtype is None:
            own["_words"][self.offset] = value.address
        elif value.dtype == self.dtype and value.ndim == self.dimensions and value.flags.c_contiguous:
            words, place = own["_words"], self.offset
            words[place] = value.ctypes.data
            for length in value.shape:
                words[place := place + 1] = length
        else:
            raise TypeError(
                f"{self.name} must be a contiguous array of {self.dtype} in {self.dimensions} dimension(s)"
            )
        own[self.name] = value


class Flat(Record):
    """A record whose arrays follow its numbers in one block, `words`. It holds their offsets, not addresses."""

    _flat = True

    def __init__(self, **shapes: int | tuple[int, ...]) -> None:
        """The arrays lie in the order given. Those that are left out are empty."""
        known = {name: x for name, x in vars(type(self)).items() if isinstance(x, _Reference)}
        empty = {name: (0,) * x.dimensions for name, x in known.items() if name not in shapes}
        sized = empty | {name: x if isinstance(x, tuple) else (x,) for name, x in shapes.items()}
        counts = [math.prod(shape) * known[name].dtype.itemsize // 8 for name, shape in sized.items()]
        words, start = lazy_zeros(self._size + sum(counts), np.dtype(np.int64)), self._size
        vars(self).update(_words=words, _reals=words.view(float), address=words.ctypes.data)
        for (name, shape), count in zip(sized.items(), counts, strict=True):
            field = known[name]
            words[field.offset : field.offset + 1 + len(shape)] = 8 * start, *shape
            vars(self)[name] = words[start : start + count].view(field.dtype).reshape(shape)
            start += count

    @property
    def words(self) -> NDArray[np.int64]:
        return vars(self)["_words"]

    @classmethod
    @cache
    def _layout(cls) -> NDArray[np.int64]:
        fields = (x for x in vars(cls).values() if isinstance(x, _Reference))
        return np.array([x.offset + k for x in fields for k in range(1 + x.dimensions)], np.int64)

    def restore(self, words: NDArray[np.int64]) -> bool:
        """Take these as its first words, if they are laid out as it is. So no foreign offset is ever followed."""
        own, layout = self.words, self._layout()
        fits = words.dtype == own.dtype and words.ndim == 1 and self._size <= len(words) <= len(own)
        if fits := fits and (words[layout] == own[layout]).all():
            own[: len(words)] = words
        return bool(fits)

    def take_over(self, other: "Flat") -> None:
        """The numbers of one that is laid out in another way, and those of its arrays that have the same shape."""
        own, layout = self.words, self._layout()
        kept, shared = own[layout], min(self._size, other._size)
        own[:shared] = other.words[:shared]
        own[layout] = kept
        for name, field in vars(type(other)).items():
            is_array = isinstance(field, _Reference) and not field.dtype.names
            if is_array and getattr(other, name).shape == getattr(self, name).shape:
                getattr(self, name)[...] = getattr(other, name)
