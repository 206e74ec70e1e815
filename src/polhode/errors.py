"""The exceptions and warnings that polhode raises."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class ModelError(ValueError):
    """The model or an argument is wrong. The message names the element, the value and the remedy."""


class MissingFileError(ModelError, FileNotFoundError):
    """A file to read is not there."""


class OverlapError(ModelError):
    """Shapes that overlap, or a joint past its limit. `fault` says which, with no remedy."""

    fault = ""

    @classmethod
    def at_the_start(cls, fault: str, remedy: str) -> "OverlapError":
        error = cls(f"At the start, {fault}. {remedy}.")
        error.fault = fault
        return error


class SolverError(RuntimeError):
    """A run or a solve could not go on. `result` holds the run so far, where there is one.

    A run ends with it in these cases:

    - The motion sticks on a jump in a force, such as friction written with `sign(v)` or `unit(v)`. The
      element is named. Give the joint `friction=`, or smooth the jump.
    - The rest of the run would take over 10⁹ steps, or the steps have fallen ten-thousandfold and it would
      take hours. The element whose force changes fastest is named. Make it softer, or damp it.
    - A fixed step diverges: the ledger shows a hundred times the energy that was put in, or fails to add up
      while the speeds grow by 10⁴. Give a shorter `step`, or none.
    - A `Motion` drives a joint past its limit, a shape into another, or a loop past a dead point. Keep it
      within reach, or drive with an `Actuator`.
    """

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class DerivativeError(SolverError):
    """A derivative does not exist, or cannot be computed. The message names the cause, and in a run the time."""


class UnreachableError(SolverError):
    """No pose was found that puts the markers at their targets. `result` is the nearest that was.

    `distance` (m) and `angle` (rad) are the largest that remain at any target. For a batch they are arrays, and
    `reached` says which of its poses are within the tolerance.
    """

    def __init__(
        self,
        message: str,
        result: object = None,
        distance: "float | NDArray[np.float64]" = 0.0,
        angle: "float | NDArray[np.float64]" = 0.0,
        reached: "bool | NDArray[np.bool_]" = False,
    ) -> None:
        super().__init__(message, result)
        self.distance, self.angle, self.reached = distance, angle, reached


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run. `result` holds the run so far."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class ModelWarning(UserWarning):
    """The model runs, but something in it deserves a look."""


class SlowFunctionWarning(ModelWarning):
    """A function could not be compiled, and is called from the solver as Python."""
