"""A turn and a shift of a whole world, and users' functions that go on seeing the world as it was."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from polhode.aliases import RotationLike, Vector
from polhode.arguments import Arguments, is_symbolic
from polhode.elements.connector import Connector
from polhode.elements.frame import Frame
from polhode.elements.readings import Reading
from polhode.spatial.rotations import checked_pose, quaternion_of
from polhode.spatial.vectors import IDENTITY
from polhode.symbolic.dispatch import as_symbols
from polhode.symbolic.scalar import Array, Real

_SCALAR_HOOKS = ("energy", "gap", "slip")
_VECTOR_HOOKS = ("damping_force", "damping_torque", "applied_force", "applied_torque")

# The quantities that are in world axes.
_POINTS = ("position", "center_of_mass", "contact_point", "center_of_buoyancy", "shape")
_COLUMNS = ("rotation", "section_rotation", "position_jacobian", "rotation_jacobian")
_VECTORS = (
    *("velocity", "acceleration", "angular_velocity", "angular_acceleration", "momentum", "angular_momentum"),
    *("force", "torque", "normal", "friction_force", "slip_velocity"),
    *("circle_forces", "circle_torques", "segment_forces"),
)


class _AsItWas:
    def __init__(self, motion: "RigidMotion", item: Frame | Reading) -> None:
        self._motion, self._item = motion, item

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._motion.quantity_as_it_was(self._item, name)


class RigidMotion(NamedTuple):
    """The pose of the old world O in the new one W. Tuples, since functions that share an array may change it."""

    p_WO: tuple[Real, ...]
    R_WO: tuple[tuple[Real, ...], ...]
    turns: bool
    moves: bool

    @classmethod
    def checked(
        cls,
        given: Arguments,
        position: Vector | None,
        rotation: RotationLike | None,
        quaternion_wxyz: Vector | None,
    ) -> "RigidMotion":
        p, R = checked_pose(given, position, rotation, quaternion_wxyz, None, planar=True)
        turns = is_symbolic(R) or not np.array_equal(R, IDENTITY)
        return cls(
            tuple(p.tolist()), tuple(map(tuple, R.tolist())), turns, turns or is_symbolic(p) or bool(p.any())
        )

    @property
    def rotation(self) -> Array:
        return np.array(self.R_WO)

    def vector(self, v_O: Any) -> Array:
        """Also turns a rotation. Two numbers lie in the x-y plane."""
        v_O = np.array([*v_O, 0.0]) if len(v_O) == 2 else np.asarray(v_O)
        return self.rotation @ v_O if self.turns else v_O

    def point(self, p_OP: Any) -> Array:
        return np.array(self.p_WO) + self.vector(p_OP)

    def _turned_back(self, v_W: Array) -> Array:
        """Vectors along the last axis."""
        # By way of a list, so that plain numbers give an array of floats even if the pose has parameters.
        return as_symbols(np.array((v_W @ self.rotation if self.turns else v_W).tolist()))

    def quantity_as_it_was(self, item: Frame | Reading, name: str) -> object:
        """Any quantity of a marker or an element, in the old world."""
        if name == "quaternion_wxyz":
            return quaternion_of(self._turned_back(item.rotation.T).T)
        value = getattr(item, name)
        if name in _POINTS:
            return self._turned_back(value - np.array(self.p_WO))
        if name in _COLUMNS:
            return self._turned_back(value.swapaxes(-1, -2)).swapaxes(-1, -2)
        return self._turned_back(value) if name in _VECTORS else value

    def frame_as_it_was(self, frame: Frame) -> Frame:
        names = "position", "rotation", "velocity", "angular_velocity"
        return Frame(*(self.quantity_as_it_was(frame, name) for name in names))  # type: ignore[arg-type]

    def sensing(self, function: Callable[..., object]) -> Callable[..., object]:
        """The function of a `Sampled` or an `Event`, which may read any quantity, given those in the old world."""

        def moved(*arguments: object) -> object:
            return function(*(_AsItWas(self, x) if isinstance(x, Frame | Reading) else x for x in arguments))

        vars(moved)["__wrapped__"] = function
        return moved

    def function(
        self, function: Callable[..., Any], widen: Callable[[Array], Array] | None = None
    ) -> Callable[..., Any]:
        """The function, given frames in the old world. With `widen`, what it returns is a vector there."""

        def moved(*arguments: Any) -> Any:
            value = function(*(self.frame_as_it_was(x) if isinstance(x, Frame) else x for x in arguments))
            if widen is None or not self.turns:
                return value
            wide = widen(np.array(value, dtype=object))
            return self.vector(wide.ravel()) if wide.size == 3 else value  # The wrong size is refused later.

        vars(moved)["__wrapped__"] = function
        return moved

    def with_hooks(self, kind: type[Connector]) -> type[Connector]:
        """The subclass of a user's element whose methods work in the old world."""

        def hook(name: str) -> Callable[..., Any]:
            method = self.function(getattr(kind, name), np.asarray if name in _VECTOR_HOOKS else None)

            @functools.wraps(getattr(kind, name), assigned=("__name__",))
            def moved(element: Any, *arguments: Any) -> Any:
                original = object.__new__(
                    kind
                )  # One hook may call another, with frames that are moved already.
                for field, x in vars(element).items():
                    vars(original)[field] = self.frame_as_it_was(x) if isinstance(x, Frame) else x
                value = method(original, *arguments)
                # What it wrote on `self`, for the check that it keeps no memory there.
                vars(element).update({k: x for k, x in vars(original).items() if not isinstance(x, Frame)})
                return value

            return moved

        hooks = {name: hook(name) for name in (*_SCALAR_HOOKS, *_VECTOR_HOOKS) if hasattr(kind, name)}
        return type(kind.__name__, (kind,), {"__module__": kind.__module__, **hooks})
