"""Checks of what users pass in. Each failure names the item, the value and the remedy."""

import numbers
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from polhode.errors import MissingFileError, ModelError
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array, Scalar

LARGEST = 1e50  # An inertia is a product of six such numbers.


def shown(value: Any) -> str:
    """A value, short enough for a message."""
    if isinstance(value, np.ndarray) and value.ndim and value.dtype == float and value.size <= 36:
        return "(" + ", ".join(shown(item) for item in value) + ")"
    if isinstance(value, (float, np.floating)):
        return f"{value + 0.0:.6g}"
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def is_symbolic(value: Any) -> bool:
    return isinstance(value, Scalar) or (isinstance(value, np.ndarray) and value.dtype == object)


def screened(passes: Callable[..., Any]) -> Callable[[Any], Any]:
    """Spares a sweep a check in each world. `passes` takes its values with worlds in front, and is true
    throughout a world only if the check has nothing to say about it.
    """

    def marked(check: Any) -> Any:
        check.passes = passes
        return check

    return marked


def is_given(value: object) -> bool:
    """Whether a coefficient is, or as a parameter may become, other than zero."""
    return not (isinstance(value, float) and value == 0)


class Arguments:
    """Converts and checks one item's arguments.

    A check on a value that holds a parameter is kept, and runs again whenever parameters change.
    """

    def __init__(self, label: str) -> None:
        self.label = label
        self.kept: list[tuple[Callable[..., None], tuple[Any, ...]]] = []

    def refuse(self, message: str) -> NoReturn:
        raise ModelError(f"{self.label}: {message}")

    def require(self, check: Callable[..., None], *values: Any) -> None:
        if any(map(is_symbolic, values)):
            self.kept.append((check, values))
            check(*map(value_of, values))
        else:
            check(*values)

    def adopt(self, other: "Arguments") -> None:
        self.kept.extend(other.kept)

    def recheck(self) -> None:
        for check, values in self.kept:
            check(*map(value_of, values))

    def name(self, name: Any) -> str | None:
        if name is not None and (not isinstance(name, str) or not name or "\0" in name):
            self.refuse(f"the name is {shown(name)}. Give text as the name, or leave it out.")
        return name

    def number(self, name: str, value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = value.item()
        if isinstance(value, bool) or not isinstance(value, (Scalar, numbers.Real)):
            self.refuse(f"{name} is {shown(value)}. Give one number.")
        return self._finite(name, value if isinstance(value, Scalar) else float(value))

    def restitution(self, value: object) -> float | Scalar:
        def check(x: float) -> None:
            if not 0 <= x <= 1:
                self.refuse(f"restitution is {shown(x)}. Give one from 0 (no bounce) to 1 (no loss).")

        checked = self.number("restitution", value)
        self.require(check, checked)
        return checked

    def not_negative(self, name: str, value: Any) -> Any:
        @screened(lambda x: (x == 0) | (x >= 1 / LARGEST))
        def check(x: Any) -> None:
            if isinstance(x, float) and 0 < x < 1 / LARGEST:
                self.refuse(f"{name} is {shown(x)}. Give zero, or a number above {1 / LARGEST:g}.")
            if (x if isinstance(x, float) else x.min()) < 0:
                self.refuse(f"{name} is {shown(x)}, and cannot be negative. Give zero or more.")

        value = value if isinstance(value, np.ndarray) and value.ndim else self.number(name, value)
        self.require(check, value)
        return value

    def positive(self, name: str, value: Any) -> Any:
        @screened(lambda x: x >= 1 / LARGEST)
        def check(x: float) -> None:
            if x < 1 / LARGEST:
                self.refuse(
                    f"{name} is {shown(x)}. Give a number above {f'{1 / LARGEST:g}' if x > 0 else 'zero'}."
                )

        value = self.number(name, value)
        self.require(check, value)
        return value

    def array(self, name: str, value: Any, wanted: str, *shapes: tuple[int, ...]) -> Array:
        """A read-only copy with one of the shapes (or any, if none is given); `wanted` describes them."""
        try:
            array = np.array(value)
            if array.dtype == object:
                items = [x if isinstance(x, Scalar) else float(x) for x in array.flat]
                array = np.array(items).reshape(array.shape)
            elif array.dtype.kind not in "iuf":
                raise TypeError
        except (TypeError, ValueError):
            self.refuse(f"{name} is {shown(value)}. Give {wanted}.")
        array = array if array.dtype == object else array.astype(float, copy=False)
        if shapes and array.shape not in shapes:
            size = f"{array.size} number(s)" if array.ndim < 2 else f"the shape {array.shape}"
            self.refuse(f"{name} is {shown(value)}, which has {size}. Give {wanted}.")
        array.flags.writeable = False
        return self._finite(name, array)

    def vector(self, name: str, value: Any, *, planar: bool = False) -> Array:
        if not planar:
            return self.array(name, value, "three numbers", (3,))
        array = self.array(name, value, "two or three numbers", (2,), (3,))
        return array if len(array) == 3 else np.append(array, 0.0)

    def direction(self, name: str, value: Any, *, planar: bool = False) -> Array:
        """A vector, scaled to length one."""

        def check(x: Array) -> None:
            if not x @ x > 0:
                self.refuse(f"{name} is {shown(x)}, which has no direction. Give one such as (0, 0, 1).")

        vector = self.vector(name, value, planar=planar)
        self.require(check, vector)
        return vector / (vector @ vector) ** 0.5

    def at_most_one(self, **choices: Any) -> None:
        names = [name for name, value in choices.items() if value is not None]
        if len(names) > 1:
            self.refuse(f"{' and '.join(names)} are both given. Keep one of them.")

    def function(self, name: str, value: Any) -> Any:
        if not callable(value):
            self.refuse(f"{name} is {shown(value)}. Give a function.")
        return value

    def file(self, path: Any, wanted: str) -> Path:
        """The path of a file to read; `wanted` describes it."""
        if not isinstance(path, (str, os.PathLike)):
            self.refuse(f"the path is {shown(path)}. Give the path of {wanted}.")
        if not (file := Path(path).expanduser()).is_file():
            raise MissingFileError(
                f"{self.label}: there is no file {file.absolute()}. Give the path of {wanted}."
            )
        return file

    def _finite(self, name: str, value: Any) -> Any:
        if not is_symbolic(value):
            size = abs(value) if isinstance(value, float) else sum(map(abs, value.ravel().tolist()))
            if size <= LARGEST:
                return value

        @screened(lambda x: np.abs(x) <= LARGEST)
        def check(x: Any) -> None:
            if isinstance(x, float) and abs(x) <= LARGEST:  # A live run may set it at each advance.
                return
            if not np.isfinite(x).all():
                self.refuse(f"{name} is {shown(x)}, which is not finite. Check how it was computed.")
            if np.abs(x).max(initial=0) > LARGEST:
                self.refuse(
                    f"{name} is {shown(x)}, past the limit of {LARGEST:g}. Check it, or change units."
                )

        self.require(check, value)
        return value
