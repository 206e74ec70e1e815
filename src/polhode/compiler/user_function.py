"""Users' functions inside a law: compiled if they can be traced, and called back if they cannot."""

import inspect
import random
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from polhode.compiler.branches import UntraceableError
from polhode.compiler.callback import Callback
from polhode.compiler.indices import IndexTracer
from polhode.compiler.memory import Flags, Watch, refuse_memory_in_fields
from polhode.compiler.misuse import MisuseError, calling
from polhode.compiler.stand_ins import standing_in, traceable
from polhode.compiler.surroundings import Surroundings
from polhode.errors import ModelError, SlowFunctionWarning
from polhode.symbolic.dispatch import as_symbols
from polhode.symbolic.graph import Tape, evaluate, substitute
from polhode.symbolic.parameter import Parameter, PlainNumbers, leaf_value, value_of
from polhode.symbolic.scalar import Array, Scalar, interpreted, symbols
from polhode.symbolic.tree import Bundle, numbers_in, with_numbers

_TRIAL_SIZES = (1.0, 1.0, 0.01, 10.0)
_FAR_SIZES = (1e3, -1e3)  # Past any peak or threshold that the other trials leave untouched.


@dataclass(frozen=True)
class Returns:
    """What a function must return: `size` numbers, or another shape that `widen` turns into them."""

    size: int
    description: str
    widen: Callable[[Array], Array] = lambda values: values

    def flat(self, returned: Any) -> list[Any]:
        values = np.array(returned, dtype=object)
        for i, x in enumerate(values.flat):
            if isinstance(x, np.ndarray) and x.ndim == 0:
                values.flat[i] = x.item()
            elif isinstance(x, complex):  # Python's power of a negative number; a kernel gives NaN.
                values.flat[i] = np.nan
        numeric = all(isinstance(x, (Scalar, float, int, np.number, np.bool_)) for x in values.flat)
        if not numeric or (wide := self.widen(values)).size != self.size:
            found = f"{values.size} number(s)" if numeric else repr(returned)
            raise ModelError(f"its function returns {found}. Make it return {self.description}.")
        return wide.ravel().tolist()


ONE_NUMBER = Returns(1, "one number")
THREE_NUMBERS = Returns(3, "three numbers")


@dataclass
class Use:
    """One function's part in one law."""

    function: Any
    surroundings: Surroundings
    watch: Watch
    flags: list[Flags] = field(default_factory=list)  # What a hook set on `self`, along each path.
    callback: Callback | None = None
    retrace: Callable[[], bool] = lambda: False  # Whether a new trace is the same as the one in the law.

    def still_holds(self) -> bool:
        self.surroundings = self.surroundings.again()
        try:
            return self.retrace()
        except Exception:  # The whole law is traced next, which explains it.
            return False
        finally:
            self.surroundings.restore()


@dataclass
class TraceLog:
    """What tracing a law has to tell, and what it remembers from the last time."""

    label: str
    owner: object  # Stands for the model.
    uses: list[Use] = field(default_factory=list)
    writers: list[Surroundings] = field(default_factory=list)  # Of the model's callbacks.
    settled: dict[int, Any] = field(default_factory=dict)  # By use: the trace checked, or the warning given.
    held: dict[Parameter, Scalar] = field(default_factory=dict)  # Those that the law reads from the state.


_log: ContextVar[TraceLog] = ContextVar("log")


@contextmanager
def logging_to(log: TraceLog) -> Iterator[None]:
    token = _log.set(log)
    try:
        yield
    finally:
        _log.reset(token)


def call_user(
    function: Any, arguments: tuple[Any, ...], returns: Returns, *, smooth: str = "", reaching: Any = ()
) -> Array:
    """The function's values at symbolic arguments.

    `smooth` names a role that needs exact derivatives, and so cannot be filled by a callback.
    `reaching` lists other objects that the function gets at through its arguments.
    """
    log = _log.get()
    around, actual = Surroundings((function, reaching)), numbers_in(arguments)
    inputs = list(symbols(len(actual)))

    def call(*given: Any) -> list[float]:
        with interpreted(PlainNumbers()), calling(log.owner, log.label):
            return [float(value_of(x)) for x in returns.flat(function(*given))]

    def direct(numbers: list[float]) -> list[float]:
        return call(*with_numbers(arguments, numbers, np.array))

    trials = _made_up(len(inputs))
    watch = Watch(around, direct, trials, log.label, "{}, line {}".format(*_first_line(function)))
    watch.join(log.owner, function)
    use = Use(function, around, watch)
    try:
        try:
            values = _checked_trace(use, log, arguments, inputs, returns, direct)
        finally:
            around.restore()
            if reaching and around.may_write:
                far = [[size * x for x in trials[0]] for size in _FAR_SIZES]
                made = [partial(with_numbers, arguments, numbers, np.array) for numbers in trials + far]
                refuse_memory_in_fields(watch, call, made, use.flags)
    except MisuseError:
        raise
    except Exception as error:
        _refuse_if_broken(use, log, error, direct, len(inputs))
        _refuse_memory(use, trials)
        _explain(use, log, error, smooth)
        use.callback = Callback(watch.on_numbers, len(actual), returns.size)
        return np.array(use.callback.results(actual), dtype=object)
    finally:
        around.restore()
        watch.start_again()
        log.uses.append(use)
    return np.array(substitute(values, [*inputs, *log.held], [*actual, *log.held.values()]), dtype=object)


def _checked_trace(
    use: Use, log: TraceLog, arguments: Any, inputs: list[Scalar], returns: Returns, direct: Any
) -> list[Any]:
    def run() -> list[Any]:
        fresh = with_numbers(
            arguments, inputs, lambda items: as_symbols(np.fromiter(items, object, len(items)))
        )
        hooked = vars(fresh[0]) if fresh and isinstance(fresh[0], Bundle) else {}
        before = dict(hooked)
        values = returns.flat(traceable(use.function)(*fresh))
        if flags := {
            k: x for k, x in hooked.items() if isinstance(x, (int, float, str)) and x is not before.get(k)
        }:
            use.flags.append(flags)
        return values

    def trace() -> tuple[list[Any], Any]:
        with standing_in(use.surroundings), calling(log.owner, log.label), _on_made_up_values():
            values = IndexTracer(returns.size).trace(lambda: use.watch.call(run))
        if use.watch.has_written or use.surroundings.changed():
            raise UntraceableError("it changes a variable outside itself")
        tape = Tape(inputs, values)
        return values, (tape.instructions, tape.outputs, [_comparable(x) for x in tape.constants])

    if any(use.surroundings.may_be_changed_by(writer) for writer in log.writers):
        raise UntraceableError("it reads a variable that another function may change during the run")
    values, outcome = trace()
    if log.settled.get(len(log.uses)) != outcome:
        if trace()[1] != outcome:
            raise UntraceableError("it gives another result each time")
        for numbers, expected in _trials(direct, len(inputs)):
            if isinstance(expected, ModelError):
                raise expected
            known = dict(zip(map(id, inputs), numbers, strict=True))
            found = evaluate(values, lambda leaf, known=known: known.get(id(leaf), leaf_value(leaf)))  # type: ignore[misc]
            if not isinstance(expected, Exception) and not _agree(found, expected):
                raise UntraceableError("it gives other results on symbols than on numbers")
        log.settled[len(log.uses)] = outcome
    use.retrace = lambda: trace()[1] == outcome
    return values


def _comparable(constant: Scalar) -> Any:
    value = constant._payload
    return (
        id(constant)
        if constant._operation == "parameter"
        else value.hex()
        if isinstance(value, float)
        else value.tobytes()
    )


def _agree(found: list[float], expected: list[float]) -> bool:
    size = max((abs(x) for x in expected if np.isfinite(x)), default=0.0)
    pairs = zip(found, expected, strict=True)
    return all(not np.isfinite(b) or abs(a - b) <= 1e-7 * size + 1e-13 for a, b in pairs)


@contextmanager
def _on_made_up_values() -> Iterator[None]:
    """What NumPy says of a trial's arguments, or of a branch that no run may take, is not about the model."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        yield


def _refuse_memory(use: Use, trials: list[list[float]]) -> None:
    """Before a run, as far as made-up arguments show it. The watch goes on during the run."""
    use.surroundings.restore()
    use.watch.start_again()
    for numbers in trials if use.watch.is_needed else ():
        try:
            with _on_made_up_values():
                use.watch.on_numbers(numbers)
        except MisuseError:
            raise
        except Exception:
            continue
        use.watch.refuse_if_unsteady(numbers)


def _made_up(count: int) -> list[list[float]]:
    generator = random.Random(0)
    return [
        [size * generator.uniform(-(trial % 2), 1) for _ in range(count)]
        for trial, size in enumerate(_TRIAL_SIZES)
    ]


def _trials(direct: Any, count: int) -> Iterator[tuple[list[float], Any]]:
    """Direct calls at made-up arguments, which may well lie outside the function's domain."""
    for numbers in _made_up(count):
        try:
            with _on_made_up_values():
                outcome = direct(numbers)
        except MisuseError:
            raise
        except Exception as error:
            outcome = error
        yield numbers, outcome


def _refuse_if_broken(use: Use, log: TraceLog, error: Exception, direct: Any, count: int) -> None:
    """A function that fails on numbers just as it does on symbols has a fault of its own."""
    if isinstance(error, UntraceableError):
        return
    outcomes = [outcome for _, outcome in _trials(direct, count)]
    if all(type(x) is type(error) and _place(use, x) == _place(use, error) for x in outcomes):
        file, line = _place(use, error)
        own = outcomes[0]
        fault = own if isinstance(own, ModelError) else f"its function raises {type(own).__name__}: {own}."
        raise ModelError(f"{log.label}: {fault} ({file}, line {line})") from own


def _explain(use: Use, log: TraceLog, error: Exception, smooth: str) -> None:
    file, line = _place(use, error)
    reason = error if isinstance(error, UntraceableError) else f"{type(error).__name__}: {error}"
    fault = f"{log.label}: its function cannot be compiled ({file}, line {line}): {reason}."
    remedy = "Write it with arithmetic, `if`, and NumPy's or math's functions, and let it change nothing."
    if smooth:
        raise ModelError(f"{fault} {smooth} needs exact derivatives. {remedy}") from error
    if log.settled.get(len(log.uses)) != fault:
        log.settled[len(log.uses)] = fault
        message = f"{fault} It is called as Python, which is slow, and its jumps are not located. {remedy}"
        warnings.warn_explicit(message, SlowFunctionWarning, file, line)


def _place(use: Use, error: BaseException) -> tuple[str, int]:
    """The innermost line of the user's own code on the way to the error, or else the function's first."""
    frames = [(frame, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    for frame, line in reversed(frames):
        if frame.f_globals.get("__name__", "").partition(".")[0] not in (
            "polhode",
            "numpy",
            "scipy",
            "contextlib",
        ):
            return frame.f_code.co_filename, line
    return _first_line(use.function)


def _first_line(function: Any) -> tuple[str, int]:
    function = inspect.unwrap(getattr(function, "func", function))
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    return (code.co_filename, code.co_firstlineno) if code else (repr(function), 0)
