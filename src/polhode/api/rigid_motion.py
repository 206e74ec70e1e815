"""A turn and a shift of a whole world, and users' functions that go on seeing the world as it was."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from polhode.aliases import RotationLike, Vector
from polhode.arguments import Arguments, is_symbolic
from polhode.elements.connector import Connector
from polhode.elements.frame import Frame
from polhode.spatial.rotations import checked_pose
from polhode.spatial.vectors import IDENTITY
from polhode.symbolic.dispatch import as_symbols
from polhode.symbolic.scalar import Array, Real

_SCALAR_HOOKS = ("energy", "gap", "slip")
_VECTOR_HOOKS = ("damping_force", "damping_torque", "applied_force", "applied_torque")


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

    def frame_as_it_was(self, frame: Frame) -> Frame:
        def back(x: Array) -> Array:
            # By way of a list, so that plain numbers give an array of floats even if the pose has parameters.
            return as_symbols(np.array((self.rotation.T @ x if self.turns else x).tolist()))

        p_OF_W = frame.position - np.array(self.p_WO)
        return Frame(*map(back, (p_OF_W, frame.rotation, frame.velocity, frame.angular_velocity)))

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
