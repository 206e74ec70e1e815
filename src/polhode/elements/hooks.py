"""Elements that users write: their fields become data, and their methods are traced."""

import inspect
import numbers
from dataclasses import fields
from typing import Any

import numpy as np

from polhode.arguments import Arguments
from polhode.compiler.user_function import Returns, call_user
from polhode.elements.connector import Connector
from polhode.symbolic.scalar import Array, Scalar

_COMMON = {field.name for field in fields(Connector)}


def convert_fields(element: Connector, given: Arguments) -> None:
    """Make floats and arrays of the user's numeric fields. One annotated `int` stays a count."""
    for field in fields(element):
        value = getattr(element, field.name)
        if field.name in _COMMON or field.type in (int, "int") or isinstance(value, bool):
            continue
        if isinstance(value, (numbers.Real, Scalar)):
            setattr(element, field.name, given.number(field.name, value))
        elif isinstance(value, (list, tuple, np.ndarray)):
            setattr(element, field.name, given.array(field.name, value, "numbers"))


def hook_arguments(element: Connector, name: str, a: Any, b: Any, t: Any) -> tuple[Any, ...]:
    """A method takes the two frames, and then the time if it has a parameter `t`."""
    timed = "t" in inspect.signature(getattr(type(element), name)).parameters
    return (element, a, b, t) if timed else (element, a, b)


def call_hook(element: Connector, name: str, t: Any, returns: Returns, *, smooth: str = "") -> Array:
    arguments = hook_arguments(element, name, element.a, element.b, t)
    reaching = (type(element), *vars(element).values())
    return call_user(getattr(type(element), name), arguments, returns, smooth=smooth, reaching=reaching)
