"""Calling a Python function from a kernel."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np

from polhode.symbolic.scalar import Array, Scalar, apply

_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.POINTER(ctypes.c_double))


class Callback:
    """A function from numbers to numbers, with an address.

    A kernel passes an order and the arguments, and gets the address of the values (order 0) or of
    their Jacobian (order 1). An exception is kept in `error`, and gives NaN, which stops the step.
    """

    def __init__(self, function: Callable[[list[float]], Any], inputs: int, outputs: int) -> None:
        self._function = function
        self._inputs = inputs
        self._results = (np.zeros(outputs), np.zeros((outputs, inputs)))
        self._addresses = [float(array.ctypes.data) for array in self._results]
        self._entry = _SIGNATURE(self._serve)
        self.address = ctypes.cast(self._entry, ctypes.c_void_p).value or 0
        self.error: BaseException | None = None

    def results(self, arguments: list[Any]) -> list[Any]:
        """The symbolic values of the function at symbolic arguments."""
        call = apply("call", Scalar("constant", payload=self), 0.0, *arguments)
        return [apply("load", call, i) for i in range(len(self._results[0]))]

    def _serve(self, passed: Any) -> float:
        order, x = int(passed[0]), passed[1 : 1 + self._inputs]
        try:
            self._results[order][...] = self._slopes(x) if order else self._function(x)
        except BaseException as error:  # Nothing may unwind through machine code.
            self._results[order][...] = np.nan
            if np.isfinite(x).all():
                self.error = error
        return self._addresses[order]

    def _slopes(self, x: list[float]) -> Array:
        def moved(i: int, step: float) -> Array:
            return np.array(self._function([*x[:i], x[i] + step, *x[i + 1 :]]))

        steps = [1e-6 * (abs(value) + 1e-2) for value in x]
        return np.column_stack([(moved(i, h) - moved(i, -h)) / (2 * h) for i, h in enumerate(steps)])
