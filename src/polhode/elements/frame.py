"""The frame: all that an element knows of a marker."""

from typing import Any, Self

from polhode.spatial.rotations import quaternion_of
from polhode.spatial.vectors import axial, cross
from polhode.symbolic.functions import rate
from polhode.symbolic.scalar import Array
from polhode.symbolic.tree import Bundle


class Frame(Bundle):
    """A marker at one instant, as laws and users' functions see it.

    `position` (m), `velocity` (m/s) and `angular_velocity` (rad/s) are in world axes. The columns of
    the 3×3 `rotation` are the marker's axes.

    A function gets one for each marker or body in its `reads=`. Of a joint there it sees `coordinate` and
    `rate`; of an `ODE`, `value`, `derivatives` and `rate`; of a `HydraulicActuator`, `pressures`; and of a
    `Sampled` or a `Noise`, `value`.

    A body's own `position`, `velocity` and the like are those as built, so reading one in a function is an
    error. If you mean that value, keep it first: `home = ball.position`. Nor may a function call
    `model.state()` or solve its own model.
    """

    def __init__(self, position: Array, rotation: Array, velocity: Array, angular_velocity: Array) -> None:
        self.position = position
        self.rotation = rotation
        self.velocity = velocity
        self.angular_velocity = angular_velocity

    @property
    def local_angular_velocity(self) -> Array:
        """The angular velocity in the marker's own axes, in rad/s."""
        return self.rotation.T @ self.angular_velocity

    @property
    def quaternion_wxyz(self) -> Array:
        """The orientation as a unit quaternion, with its scalar part first and not negative."""
        return quaternion_of(self.rotation)

    def __getattr__(self, name: str) -> Any:
        offered = ", ".join([*vars(self), "local_angular_velocity", "quaternion_wxyz"])
        raise AttributeError(f"no attribute {name!r}: during a run a marker has {offered}")

    @classmethod
    def _of_pose(cls, position: Array, rotation: Array) -> Self:
        return cls(position, rotation, rate(position), axial(rate(rotation) @ rotation.T))

    def _velocity_at(self, point: Array) -> Array:
        return self.velocity + cross(self.angular_velocity, point - self.position)

    def _moved(self, p_FM: Array, R_FM: Array) -> Self:
        p_FM_W = self.rotation @ p_FM
        v_WM = self.velocity + cross(self.angular_velocity, p_FM_W)
        return type(self)(self.position + p_FM_W, self.rotation @ R_FM, v_WM, self.angular_velocity)
