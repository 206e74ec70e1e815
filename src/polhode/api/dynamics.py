"""`dynamics`: a robot's equations of motion as functions of its joint coordinates."""

import math
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from polhode.api.container import Container
from polhode.api.model import Model, checked_model
from polhode.api.parcel import Parcelled
from polhode.arguments import Arguments, shown
from polhode.compiler.kernel import Kernel, vector_lanes
from polhode.compiler.single import single_call
from polhode.elements.marker import checked_marker
from polhode.errors import ModelError
from polhode.formulations.tree.articulation import Articulation
from polhode.formulations.tree.links import Pose
from polhode.formulations.tree.topology import NoTreeError, refuse_past
from polhode.simulation.batches import run_batch
from polhode.simulation.choice import MOST
from polhode.simulation.threads import cores
from polhode.symbolic.dispatch import as_symbols
from polhode.symbolic.graph import substitute
from polhode.symbolic.parameter import overriding, value_of
from polhode.symbolic.scalar import Array, Scalar, interpreted
from polhode.system.system import Freezer

_DIRECTIONS_AT_ONCE = 1 << 14
_WORKED_OUT = ("_model", "_tree", "_addresses", "_call", "_graphs")


class Dynamics(Parcelled):
    """M(q) a + c(q, v) = tau, with the rigid bodies, armatures and gravity alone. `dynamics(model)` makes one.

    Each argument is one state's numbers, or has leading axes for a batch; these broadcast. q is laid out
    as `coordinate_names`, and v, a and tau as `velocity_names`. For a robot on a fixed base with joints
    of one axis, both are `joint_names`. Units are m or rad, and N or N m.

    A floating base comes first. It has its origin and its quaternion (w, x, y, z) in q, and in v its origin's
    velocity in world axes and its spin in its own axes. A URDF's `continuous` joint is one angle.

    In a function of a model, such as a controller, all but `forward_derivatives` are compiled with it.

    Each method compiles at its first use, and is then found in the cache.
    """

    def __init__(self, model: Model, lanes: int, threads: int) -> None:
        given, system = Arguments("dynamics"), model._system()
        self._ground, self._elements, self._gravity = model.ground, system.elements, system.as_built_gravity
        self._parameters, self._lanes, self._threads = system.parameters, lanes, threads
        try:
            self._tree = Articulation(system)
            refuse_past(self._tree.topology, MOST.freedoms, MOST.depth)
        except NoTreeError as error:
            given.refuse(
                f"it needs a tree of rigid bodies, but {error}. simulate and linearize take any model."
            )
        if not self._tree.rows:
            given.refuse("nothing in the model can move. Add a body or a joint that can.")
        self.joint_names = [_name(m.joint) for m, _ in self._tree.parts if m.joint is not None]
        self.coordinate_names, self.velocity_names = (
            self._names("wxyz", "quaternion"),
            self._names("xyz", "spin"),
        )
        self._sizes = len(self.coordinate_names), len(self.velocity_names)
        self._forget_kernels()

    def _forget_kernels(self) -> None:
        self._addresses: dict[str, int] = {}
        self._call: Any = None
        self._graphs: dict[tuple[Any, ...], tuple[list[Scalar], list[Any]]] = {}

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name not in _WORKED_OUT}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._forget_kernels()

    @cached_property
    def _model(self) -> Container:
        return Container(self._ground, self._gravity, self._elements)

    @cached_property
    def _tree(self) -> Articulation:
        """After a journey. It leaves out the forces, whose functions may call this very object."""
        counted = [x for x in self._elements if x.kind in ("body", "joint") or hasattr(x, "_coupled")]
        with overriding(self._parameters), interpreted(None):
            return Articulation(Freezer().freeze(counted, self._gravity))

    def _names(self, parts: str, of_a_ball: str) -> list[str]:
        names, topology = [], self._tree.topology
        for member, rows in self._tree.parts:
            name, plain = _name(member.joint or member.body), [row for row in rows if row < topology.plain]
            if member.joint is None:
                own = [x for node in member.body._record.nodes for x in node.names]
                names += [f"{name}.{x}" for x in own[: len(plain)]]
            else:
                names += [
                    f"{name}[{member.rows.index(row)}]" if len(member.rows) > 1 else name for row in plain
                ]
            names += [f"{name}.{of_a_ball}_{x}" for x in parts if len(plain) < len(rows)]
        return names

    def forward(self, q: Any, v: Any, tau: Any) -> Array:
        """The accelerations, in m/s² or rad/s², that the joint forces and torques `tau` give."""
        return self._either_way("forward", q, v, tau, "tau")

    def inverse(self, q: Any, v: Any, a: Any) -> Array:
        """The joint forces and torques, in N or N m, that give the accelerations `a`.

        With v = a = 0 they hold the weight.
        """
        return self._either_way("inverse", q, v, a, "a")

    def _either_way(self, name: str, q: Any, v: Any, third: Any, third_name: str) -> Array:
        if address := self._addresses.get(name):
            out = np.empty(self._sizes[1])
            if self._call(address, self._sizes[0], q, v, third, out):
                return out
        shape, arrays = self._checked(name, q=q, v=v, **{third_name: third})
        if not shape and name not in self._addresses and not _has_symbols(arrays):
            self._call, self._addresses[name] = single_call(), self._kernel(name, 1).address
        return self._run(name, arrays).reshape(*shape, self._sizes[1])

    def mass_matrix(self, q: Any) -> Array:
        """M(q), of shape (..., n, n): in kg for slides, and in kg m² for hinges."""
        shape, arrays = self._checked("mass_matrix", q=q)
        return self._run("mass_matrix", arrays).reshape(*shape, *self._sizes[1:] * 2)

    def forward_derivatives(self, q: Any, v: Any, tau: Any) -> tuple[Array, Array, Array]:
        """The exact ∂a/∂q, ∂a/∂v and ∂a/∂tau, each of shape (..., n, n).

        A quaternion is varied by a small turn in its body's own axes.
        """
        shape, arrays = self._checked("forward_derivatives", q=q, v=v, tau=tau)
        if _has_symbols(arrays):
            raise ModelError("forward_derivatives takes plain numbers")
        n, states = self._sizes[1], (arrays["q"], np.hstack([arrays["v"], arrays["tau"]]))
        slopes, stride = np.empty((len(states[0]), 3, n, n)), 1 + _DIRECTIONS_AT_ONCE // (3 * n)
        for start in range(0, len(slopes), stride):
            q_part, others = (np.repeat(array[start : start + stride], 3 * n, axis=0) for array in states)
            directions = np.tile(np.eye(3 * n), (len(q_part) // (3 * n), 1))
            found = np.empty((len(q_part), n))
            compiled = self._kernel("slope", self._lanes)
            if not run_batch(compiled, self._lanes, [q_part, others, directions], found, self._threads):
                _explain("forward_derivatives", arrays, start + _first_bad(found) // (3 * n))
            slopes[start : start + stride] = found.reshape(-1, 3, n, n).swapaxes(2, 3)
        by_q, by_v, by_tau = (slopes[:, k].reshape(*shape, n, n) for k in range(3))
        return by_q, by_v, by_tau

    def _place(self, name: str, marker: Any) -> tuple[int, Pose]:
        model = self._model
        if isinstance(marker, str):  # A joint may have the name of a link.
            marker = next((kind[marker] for kind in (model.bodies, model.markers) if marker in kind), marker)
        with overriding(self._parameters), interpreted(None):
            link, pose = self._tree.topology.place(
                checked_marker(Arguments(name), "marker", model._own(marker))
            )
            return link, Pose(*map(value_of, pose))

    def pose(self, marker: Any, q: Any) -> tuple[Array, Array]:
        """The world position (..., 3) in m and the rotation (..., 3, 3) of a marker, a body or a link's name."""
        (link, pose), (shape, arrays) = self._place("pose", marker), self._checked("pose", q=q)
        frames = self._run("pose", arrays, link)
        R = frames[:, 3:].reshape(*shape, 3, 3)
        return frames[:, :3].reshape(*shape, 3) + R @ pose.position, R @ pose.rotation

    def jacobian(self, marker: Any, q: Any) -> Array:
        """The matrix (..., 6, n) from v to the marker's velocity and then its spin, both in world axes."""
        (link, pose), (shape, arrays) = self._place("jacobian", marker), self._checked("jacobian", q=q)
        arrays["offset"] = np.tile(pose.position, (len(arrays["q"]), 1))
        return self._run("jacobian", arrays, link).reshape(*shape, 6, self._sizes[1])

    def _checked(self, method: str, **values: Any) -> tuple[tuple[int, ...], dict[str, Array]]:
        """The batch's shape, and each argument with a row for each world."""
        given, arrays = Arguments(method), {}
        for name, value in values.items():
            names = self.coordinate_names if name == "q" else self.velocity_names
            try:
                array = np.asarray(value)
            except ValueError:
                array = np.array(None)
            if array.dtype == object and all(isinstance(x, Real) for x in array.flat):
                array = array.astype(float)
            plain = array.dtype.kind in "iuf"
            numeric = plain or (
                array.dtype == object and all(isinstance(x, (Scalar, Real)) for x in array.flat)
            )
            if array.shape == () and numeric and (len(names) == 1 or (plain and array == 0)):
                array = np.full(len(names), array)
            if not numeric or array.shape[-1:] != (len(names),):
                found = f"has the shape {array.shape}" if numeric else f"is {shown(value)}"
                given.refuse(
                    f"{name} {found}. Give {len(names)} numbers along its last axis, for {shown(names)}."
                )
            arrays[name] = array
        try:
            shape = np.broadcast_shapes(*(array.shape[:-1] for array in arrays.values()))
        except ValueError:
            shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
            given.refuse(f"the shapes {shapes} do not go together. Give each the same leading axes, or none.")
        return shape, {
            name: np.ascontiguousarray(
                x if x.shape[:-1] == shape else np.broadcast_to(x, (*shape, x.shape[-1])),
                dtype=object if x.dtype == object else float,
            ).reshape(math.prod(shape), x.shape[-1])
            for name, x in arrays.items()
        }

    def _kernel(self, name: str, lanes: int, *options: int) -> Kernel:
        with interpreted(None):  # A solver's callback may be the first to ask.
            return self._tree.kernel(name, lanes, *options)

    def _traced(self, name: str, arrays: dict[str, Array], *options: int) -> Array:
        """The kernel's mathematics, at the symbols of a function that is being traced."""
        if (name, *options) not in self._graphs:
            with interpreted(None):
                inputs, outputs, _ = self._tree.trace(name, *options)
            self._graphs[name, *options] = [x for part in inputs for x in part], list(outputs)
        fresh, outputs = self._graphs[name, *options]
        rows = [substitute(outputs, fresh, row.tolist()) for row in np.hstack(list(arrays.values()))]
        return as_symbols(np.array(rows, dtype=object))

    def _run(self, name: str, arrays: dict[str, Array], *options: int) -> Array:
        if _has_symbols(arrays):
            return self._traced(name, arrays, *options)
        out = np.empty((len(arrays["q"]), self._tree.widths(name)[-1]))
        lanes = self._lanes if len(out) > 1 else 1
        compiled = self._kernel(name, lanes, *options)
        if not run_batch(compiled, lanes, list(arrays.values()), out, self._threads):
            _explain(name, arrays, _first_bad(out))
        return out

    def __repr__(self) -> str:
        return f"Dynamics of {self._sizes[1]} freedom(s): {', '.join(self.velocity_names)}"


def _has_symbols(arrays: dict[str, Array]) -> bool:
    return any(array.dtype == object for array in arrays.values())


def _name(element: Any) -> str:
    return element.name or repr(element)


def _first_bad(results: Array) -> int:
    return int(np.isfinite(results).all(axis=1).argmin())


def _explain(method: str, arrays: dict[str, Array], world: int) -> None:
    given = Arguments(f"{method}, world {world}" if len(arrays["q"]) > 1 else method)
    for name, array in arrays.items():
        given.array(name, array[world], "numbers")
    given.refuse(
        f"the result at q = {shown(arrays['q'][world])} is not finite. Either a quaternion is zero, or some "
        "motion has no inertia there: give the bodies that it moves mass and inertia."
    )


def dynamics(model: Model, *, lanes: int | None = None, threads: int | None = None) -> Dynamics:
    """Forward and inverse dynamics, the mass matrix, poses and Jacobians of a tree of rigid bodies.

    Gears and other couplings count, so a follower has no coordinate, and its inertia acts on its leader. A
    joint's `armature` adds to the diagonal of the mass matrix. Forces, drivers, limits, friction and contacts do
    not count. The model and its parameters are taken as they are now. It may have 200 freedoms, with 64 in one
    chain, and no closed loops.

    lanes: how many worlds of a batch one instruction handles; by default as many as the processor can.
    threads: how many share a large batch; by default one for each core.
    """
    given = Arguments("dynamics")
    lanes = checked_lanes(given, lanes) or vector_lanes()
    return Dynamics(checked_model(given, model, ("joint",)), lanes, checked_threads(given, threads))


def checked_lanes(given: Arguments, lanes: Any) -> int | None:
    if lanes is not None and (not isinstance(lanes, Integral) or lanes not in (1, 2, 4, 8)):
        given.refuse(f"lanes is {shown(lanes)}. Give 1, 2, 4 or 8, or leave it out.")
    return None if lanes is None else int(lanes)


def checked_threads(given: Arguments, threads: Any) -> int:
    if threads is not None and (not isinstance(threads, Integral) or int(threads) < 1):
        given.refuse(f"threads is {shown(threads)}. Give a whole number above zero, or leave it out.")
    return int(threads or cores())
