"""A law traced against free frames: it knows no body, so it serves on all of them."""

import hashlib
from collections.abc import Hashable
from typing import Any

import numpy as np

from polhode.compiler.misuse import Misuse, is_calling, users_line
from polhode.compiler.user_function import TraceLog, logging_to
from polhode.elements.equations import Equations, Moment, World
from polhode.elements.frame import Frame
from polhode.elements.node import Kind
from polhode.errors import ModelError
from polhode.symbolic.functions import less
from polhode.symbolic.graph import Tape, depends, substitute, walk
from polhode.symbolic.operations import SWITCHES
from polhode.symbolic.scalar import Array, Scalar, apply, interpreted, symbols
from polhode.symbolic.tree import map_numbers, numbers_in
from polhode.system.piece import Piece
from polhode.system.rows import Coordinate, coordinates_of

# Switches where exp and its kin come out of their flat tails, so that no step passes over a narrow bump.
_WATCHED_LEVELS = (-30.0, -15.0, -4.0, 4.0, 15.0)
_WATCHED_RATIOS = (3.0, 3e3, 3e6, 3e10)  # Likewise for the bump of 1 / (c + x), at these ratios of x to c.


def free_frame() -> Frame:
    return Frame(symbols(3), symbols(3, 3), symbols(3), symbols(3))


class Law:
    """The tape of a piece's equations, with what is needed to feed it.

    `form` holds the equations as nested arrays, and the tape's outputs are its numbers in order. The
    tape's inputs are the world, then the frames and nodes that it uses. Its constants are the data:
    each is one of the piece's numbers (an index in `sources`) or was lifted from a user's function.
    """

    def __init__(self, piece: Piece, log: TraceLog) -> None:
        self.world = World(Scalar(), Scalar(), symbols(3))
        frames = [free_frame() for _ in piece.markers]
        nodes = [map_numbers(lambda _: Scalar(), node) for node in piece.nodes]
        fields = list(symbols(len(piece.numbers)))
        own = nodes[len(nodes) - len(piece.held) :]
        log.held = {parameter: node.q[0] for parameter, node in zip(piece.held, own, strict=True)}
        with interpreted(None), logging_to(log):
            numbers = list(fields)
            for i in piece.following_held:
                (numbers[i],) = substitute([piece.numbers[i]], log.held, log.held.values())
            equations = piece.term.law(self.world, *piece.filled(numbers, frames, nodes))

        used = {id(node) for node in walk(numbers_in(_form(equations, frames, nodes)))}
        written = [equations.acts_on, *(node for node, values in equations.rows if len(values))]

        def in_use(items: list[Any]) -> list[int]:
            return [
                i
                for i, item in enumerate(items)
                if any(item is x for x in written) or any(id(x) in used for x in numbers_in(item))
            ]

        self.marker_slots, self.node_slots = in_use(frames), in_use(nodes)
        self.frames = [frames[i] for i in self.marker_slots]
        self.nodes = [nodes[i] for i in self.node_slots]
        self.form = _form(equations, self.frames, self.nodes, has_user_function=bool(log.uses))
        self.inputs = numbers_in((self.world, self.frames, self.nodes))
        self.tape = Tape(self.inputs, numbers_in(self.form))
        position = {id(field): i for i, field in enumerate(fields)}
        self.sources = [position.get(id(constant), constant) for constant in self.tape.constants]
        self.uses = log.uses
        self.moment, continuous = equations.moment, equations.moment is Moment.CONTINUOUS
        self.switches, self.callback_results = _held_instructions(self.tape) if continuous else ([], [])
        self.coordinates: list[Coordinate] = self.form["coordinates"]
        self._refuse_velocities(piece.label)
        self._refuse_rough_rows(piece.label)

        form = self.form
        slips = any(self.nodes[slot].kind is Kind.SLIP for slot in form["rows"])
        timed = depends(numbers_in((form["elastic"], form["potential"], self._gaps())), [self.world.t])
        held = numbers_in([node.q for node in self.nodes if node.kind is Kind.HELD])
        self.holds_energy = depends(numbers_in((form["inertia"], form["elastic"], form["potential"])), held)
        self.constrains = any(self.nodes[slot].kind in (Kind.GAP, Kind.SLIP) for slot in form["rows"])
        works = form["applied"].size or "integrand" in form or slips or timed or self.holds_energy
        self.has_ledger = bool(works or form["damping"].size or self.coordinates)
        self.reads_time = continuous and any(x is self.world.t for x in walk(numbers_in(form)))
        outline = map_numbers(
            lambda _: None, (form, [vars(node) for node in self.nodes], len(self.frames)), np.array
        )
        kinds = [type(node).__name__ for node in self.nodes]  # A combination is fed in another way.
        self.digest = hashlib.sha256(
            f"{self.tape.digest} {_outline(outline)} {kinds} {self.moment}".encode()
        ).hexdigest()

    def _gaps(self) -> list[Array]:
        return [values for slot, values in self.form["rows"].items() if self.nodes[slot].kind is Kind.GAP]

    def _refuse_velocities(self, label: str) -> None:
        velocities = numbers_in([(frame.velocity, frame.angular_velocity) for frame in self.frames])
        if depends(numbers_in((self.form["elastic"], self.form["potential"])), velocities):
            raise ModelError(f"{label}: its energy depends on a velocity. Move that part to damping_force.")
        if depends(numbers_in((self._gaps(), [row.value for row in self.coordinates])), velocities):
            raise ModelError(f"{label}: its gap depends on a velocity. Define it as slip in place of gap.")

    def _refuse_rough_rows(self, label: str) -> None:
        if depends(numbers_in([row.numbers for row in self.coordinates]), self.inputs):
            raise ModelError(
                f"{label}: a bound, restitution or friction limit depends on the state or the time. Give a number, "
                "and let the row's value hold what changes."
            )
        rows = walk(numbers_in([(row.value, row.rate) for row in self.coordinates]))
        if any(x._operation in (*SWITCHES, "call") and depends([x], self.inputs) for x in rows):
            raise ModelError(
                f"{label}: a bounded or friction row has a branch. Give one smooth row for each side."
            )
        if depends(rows, [self.world.t]):
            raise ModelError(
                f"{label}: a bounded or friction row depends on the time. Move a body with a Motion."
            )

    def data(self, piece: Piece) -> list[Any]:
        numbers = piece.numbers
        return [numbers[source] if type(source) is int else source for source in self.sources]


def _form(
    equations: Equations, frames: list[Frame], nodes: list[Any], *, has_user_function: bool = False
) -> dict[str, Any]:
    def array(x: Any) -> Array:
        return np.array(x, dtype=object)

    def efforts(pairs: Any) -> Array:
        return array(
            [pair for rate, force in pairs for pair in zip(*map(np.atleast_1d, (rate, force)), strict=True)]
        ).reshape(-1, 2)

    slot = {id(item): i for items in (frames, nodes) for i, item in enumerate(items)}
    inertia = {} if equations.inertia is None else vars(equations.inertia)
    form = {
        "inertia": {name: array(x) for name, x in inertia.items()},
        "elastic": array([equations.elastic]),
        "potential": array([equations.potential]),
        "applied": efforts(equations.applied),
        "damping": efforts(equations.damping),
        "conservative": efforts(equations.conservative),
        "rows": {slot[id(node)]: array(values) for node, values in equations.rows if len(values)},
        "coordinates": coordinates_of(equations),
        "aligned": array([equations.aligned]),
        "acts_on": slot.get(id(equations.acts_on)),
        "outputs": {name: array(x) for name, x in equations.outputs.items()},
    }
    if equations.integrand is not None:
        form["integrand"] = array([equations.integrand])
    nodes = walk(numbers_in(form))
    steep = [
        node._operands[0] for node in nodes if node._operation in ("exp", "expm1", "tanh", "cosh", "sinh")
    ]
    for base, exponent in (node._operands for node in nodes if node._operation == "pow"):
        if isinstance(base, Scalar) and base._operation in ("constant", "parameter"):
            steep.append(exponent * apply("log", base))
    watched = [less(x, level) for x in steep for level in _WATCHED_LEVELS]
    if has_user_function:
        watched += [less(x, 0.0) for x in _divisors_in_guards(nodes)]
        watched += [
            less(x, floor * level) for floor, x in _floored_divisors(nodes) for level in _WATCHED_RATIOS
        ]
    return {"watched": array(watched), **form}


def _divisors_in_guards(nodes: list[Scalar]) -> list[Scalar]:
    """Where one nears zero, a guard such as 1 / r > 100 has a spike that its own margin gives no warning of."""
    guards = walk(node for node in nodes if node._operation in SWITCHES)
    divisors = [node._operands[1] for node in guards if node._operation == "div"]
    bases = [node._operands[0] for node in guards if node._operation in ("pow", "log")]
    return [x for x in divisors + bases if isinstance(x, Scalar) and x._operands]


def _floored_divisors(nodes: list[Scalar]) -> list[tuple[Scalar, Scalar]]:
    """The c and x of each factor c + x of a divisor, where c is a number and x a product, such as a square."""
    waiting = [node._operands[1] for node in nodes if node._operation == "div"]
    waiting += [node._operands[0] for node in nodes if node._operation == "pow"]
    found, seen = [], set()
    while waiting:
        if isinstance(node := waiting.pop(), Scalar) and id(node) not in seen:
            seen.add(id(node))
            if node._operation in ("mul", "sqrt", "mask"):
                waiting += node._operands
            elif node._operation == "add" and all(isinstance(x, Scalar) for x in node._operands):
                c, x = sorted(node._operands, key=lambda operand: bool(operand._operands))
                is_floor = c._operation in ("constant", "parameter") and x._operation != "equal"
                found += [(c, x)] if is_floor and x._operands else []
                waiting += [own for own in node._operands if own._operation in ("add", "mask")] * (
                    not is_floor
                )
    return found


def _outline(x: Any) -> Any:
    if isinstance(x, Coordinate):
        return _outline(vars(x))
    if isinstance(x, dict):
        return {name: _outline(part) for name, part in x.items()}
    if isinstance(x, (list, tuple)):
        return [_outline(part) for part in x]
    return x.shape if isinstance(x, np.ndarray) else x


def _held_instructions(tape: Tape) -> tuple[list[int], list[int]]:
    """The positions of the switches that can change during a run, and of the results of callbacks."""
    varies: list[bool] = []
    switches, results = [], []
    for position, (operation, *operands) in enumerate(tape.instructions):
        leaf = operation in ("input", "literal", "constant")
        varies.append(operation == "input" if leaf else any(varies[i] for i in operands))
        if operation in SWITCHES and varies[-1]:
            switches.append(position)
        if operation == "load" and tape.instructions[operands[0]][0] == "call":
            results.append(position)
    return switches, results


_pure_laws: dict[Hashable, Law] = {}


class LawBook:
    """One model's laws. Those with users' functions in them are traced afresh for each run."""

    def __init__(self) -> None:
        self._settled: dict[tuple[Hashable, bool], dict[int, Any]] = {}
        self._last: dict[Hashable, Law] = {}

    def trace(self, pieces: list[Piece]) -> list[Law]:
        if is_calling(self):
            file, line = users_line()
            raise Misuse(
                f"asks its own model for a state or a solution ({file}, line {line}), which needs this very "
                "function. For the present state, use the function's arguments and reads=. For the state as "
                "built, call model.state() before the function, and keep what it gives."
            )
        shapes = {piece.shape for piece in pieces}
        self._last = {shape: law for shape, law in self._last.items() if shape in shapes}
        self._settled = {key: known for key, known in self._settled.items() if key[0] in shapes}
        laws = [self._law(piece, []) for piece in pieces]
        writers = [use.surroundings for law in laws for use in law.uses if use.callback is not None]
        for i, law in enumerate(laws if writers else ()):
            compiled = [use.surroundings for use in law.uses if use.callback is None]
            if any(reader.may_be_changed_by(writer) for reader in compiled for writer in writers):
                laws[i] = self._law(pieces[i], writers)
        return laws

    def _law(self, piece: Piece, writers: list[Any]) -> Law:
        law = _pure_laws.get(piece.pure_shape) or self._last.get(piece.shape)
        if law is None or writers or not all(use.still_holds() for use in law.uses):
            settled = self._settled.setdefault((piece.shape, bool(writers)), {})
            law = Law(piece, TraceLog(piece.label, self, writers=writers, settled=settled))
            if law.uses or piece.pure_shape is None:
                self._last[piece.shape] = law
            else:
                _pure_laws[piece.pure_shape] = law
        return law
