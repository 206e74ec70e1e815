"""The exceptions and warnings that polhode raises."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class ModelError(ValueError):
    """The model or an argument is wrong. The message names the element, the value and the remedy.

    It is a `ValueError`, and for a missing file also a `FileNotFoundError`. Numbers may be up to 1e50 in size,
    and a length, mass or stiffness that is not zero must be at least 1e-50.
    """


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

    It is a `RuntimeError`. The message names the time and the element.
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
    """Ctrl-C stopped a run. `result` holds the run so far.

    It is a `KeyboardInterrupt`.
    """

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class ModelWarning(UserWarning):
    """The model runs, but something in it deserves a look.

    An element that is made and never added gives one, with its line, at its model's next solve. Its model is
    that of the elements it acts on. If it names none, as a body, an `Obstacle` or a plain `Contact`, it is the
    model that the same thread made last.
    """


class SlowFunctionWarning(ModelWarning):
    """A function could not be compiled, and is called from the solver as Python.

    These compile:

    - arithmetic; NumPy's and `math`'s elementary functions; arrays, `np.cross` and `np.linalg.norm`;
    - the branches `if`, `max`, `min`, `abs`, `%`, `np.where`, `np.clip` and `isclose`, up to 256 paths of 64
      decisions;
    - a `Table` and `np.interp`; SciPy's `interp1d`, `CubicSpline`, `PchipInterpolator`, `Akima1DInterpolator`,
      `PPoly`, `BPoly`, `BSpline`, `UnivariateSpline`, `splev` and a linear `RegularGridInterpolator`;
    - indices such as `data[int(t / dt)]`, and those from `round`, `math.floor`, `np.searchsorted`,
      `np.digitize` and `bisect`;
    - closures, objects, calls to other functions, and a robot's `dynamics`.

    A run that leaves the range of an array, or of an interpolator that does not extrapolate, ends there with an
    error. A function's numbers become data, so functions of one shape share their compiled code. It is traced
    again for every run, so a changed global takes effect and compiles nothing. Each trace is checked against
    direct calls, at made-up arguments.

    **A function is called as Python** if it needs a plain number, as `float(x)` and the rest of SciPy do; or if
    it changes anything outside itself, or reads what such a function may change. Its jumps are then not
    located, so no adaptive step is longer than a thousandth of the run (in a `Simulation`, of the run up to the
    end of that `advance`). For a narrower pulse, give `max_step=`. A `Motion`, an energy and a constraint need
    exact derivatives, so there it is an error.

    **A function with a memory is refused** with a `ModelError`: one that reads what an earlier call wrote, or
    draws from `random`, `numpy.random` or a generator that outlives the call or has no seed. It may keep a log,
    count its calls or fill a cache, and you may change its variables between runs, or between two `advance`s.
    Functions of an Exudyn script are not checked.

    The refusal may come only during the run, when the function takes the branch at fault. The check repeats a
    few calls, and undoes what they write to variables. It watches 64 variables and containers at most. It
    cannot see into a library's object, nor an item replaced in a list or a dictionary of over 256 or in an
    array of over 16,384.
    """
