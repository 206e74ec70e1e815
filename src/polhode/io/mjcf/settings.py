"""What `compiler` and `option` say, and the poses and ranges that depend on that."""

from math import atan2, pi

import numpy as np

from polhode.arguments import shown
from polhode.io.mjcf.document import Document, Item
from polhode.io.urdf.robot import Pose
from polhode.spatial.rotations import matrix_of, rotation_about
from polhode.spatial.vectors import IDENTITY, ZERO
from polhode.symbolic.scalar import Array

TURNS = ("quat", "axisangle", "euler", "xyaxes", "zaxis")
_SHORTEST = 1e-10  # A vector that is shorter has no direction.
# What is off, if any of these flags is disabled or this word is in `ignore`.
_SWITCHES = {
    "limits": ("constraint", "limit"),
    "friction": ("constraint", "frictionloss"),
    "contact": ("constraint", "contact"),
    "equality": ("constraint", "equality"),
    "damping": ("passive", "damper"),
    "springs": ("passive", "spring"),
    "sensors": ("sensor",),
    **{name: (name,) for name in ("gravity", "actuation", "clampctrl", "filterparent")},
}


def direction(item: Item, attribute: str, vector: Array) -> Array:
    if (length := np.linalg.norm(vector)) < _SHORTEST:
        item.refuse(f"{attribute} is {shown(item.word(attribute))}, which has no direction. Correct it.")
    return vector / length


def turn_of_z(z: Array) -> Array:
    """The least rotation that takes the z axis to this one."""
    sine = np.hypot(z[0], z[1])
    if sine < _SHORTEST:
        return IDENTITY if z[2] > 0 else np.diag([1.0, -1.0, -1.0])
    return rotation_about(np.array([-z[1], z[0], 0.0]) / sine, atan2(sine, z[2]))


class Settings:
    def __init__(self, document: Document) -> None:
        options = document.root.each("option")
        self.compiler = compiler = document.merged(document.root.each("compiler"))
        self.option = option = document.merged(options)
        flags = document.merged(document.section("option"))
        disabled = {name for name in flags.attributes if flags.choice(name, "enable disable") == "disable"}
        self.off = {name for name, own in _SWITCHES.items() if name in document.ignored or disabled & {*own}}
        self.overrides_contact = flags.choice("override", "disable enable") == "enable"
        self.gravity = ZERO if "gravity" in self.off else option.numbers("gravity", 3, (0, 0, -9.81))
        self.has_fluid = bool(option.not_negative("density", 0) or option.not_negative("viscosity", 0))
        self.has_fluid &= not self.off >= {"springs", "damping"}
        is_passive_off = "passive" in disabled or disabled >= {"spring", "damper"}
        self.compensates_gravity = bool(self.gravity.any()) and not is_passive_off
        self._has_margins = "margin" not in document.ignored
        self.angle = pi / 180 if compiler.choice("angle", "degree radian") == "degree" else 1.0
        self._autolimits = compiler.flag("autolimits", True)
        self._euler = compiler.word("eulerseq", "xyz").strip()
        if len(self._euler) != 3 or set(self._euler) - set("xyzXYZ"):
            compiler.refuse(f"eulerseq is {shown(self._euler)}. Give three of x, y, z, X, Y and Z.")
        if compiler.choice("coordinate", "local global") == "global":
            compiler.refuse("global coordinates are no longer MJCF. Save the model again with MuJoCo 2.3.3.")

    def pose(self, item: Item) -> Pose:
        return Pose(item.numbers("pos", 3, ZERO), self.rotation(item))

    def rotation(self, item: Item) -> Array:
        ways = [name for name in TURNS if item.has(name)]
        if len(ways) > 1:
            item.refuse(f"{ways[0]} and {ways[1]} are both given. Keep one of them.")
        match ways:
            case ["quat"]:
                return matrix_of(direction(item, "quat", item.numbers("quat", 4)))
            case ["axisangle"]:
                numbers = item.numbers("axisangle", 4)
                return rotation_about(direction(item, "axisangle", numbers[:3]), numbers[3] * self.angle)
            case ["euler"]:
                R = IDENTITY
                for letter, angle in zip(self._euler, item.numbers("euler", 3) * self.angle, strict=True):
                    turn = rotation_about(IDENTITY["xyz".index(letter.lower())], angle)
                    R = R @ turn if letter.islower() else turn @ R  # A small letter's axis turns along.
                return R
            case ["xyaxes"]:
                x, y = item.numbers("xyaxes", 6).reshape(2, 3)
                x = direction(item, "xyaxes", x)
                y = direction(item, "xyaxes", y - x * (x @ y))
                return np.column_stack([x, y, np.cross(x, y)])
            case ["zaxis"]:
                return turn_of_z(direction(item, "zaxis", item.numbers("zaxis", 3)))
        return IDENTITY

    def margin(self, item: Item) -> float:
        """How far from a limit, or from touching, it is already stopped."""
        if not self._has_margins:
            return 0.0
        if self.overrides_contact and item.name in ("geom", "pair"):  # Two geoms' margins add.
            return self.option.number("o_margin", 0) / (2 if item.name == "geom" else 1)
        return item.number("margin", 0)

    def stops(self, item: Item, ends: tuple[float, float] | None) -> tuple[float, float] | None:
        """Where these limits act, if they do. Its margin is in m or rad, whatever the compiler's angles."""
        if ends is None or "limits" in self.off:
            return None
        margin = self.margin(item)
        low, high = ends[0] + margin, ends[1] - margin
        if margin > 0 and low >= high:
            item.refuse(f"its margin of {margin:g} leaves nothing of its range. Give a smaller one.")
        return low, high

    def limits(self, item: Item, prefix: str = "", *, ordered: bool = True) -> tuple[float, float] | None:
        """Its `range` if it is `limited`, each with this prefix."""
        low, high = item.numbers(f"{prefix}range", 2, (0, 0)).tolist()
        limited = item.choice(f"{prefix}limited", "auto true false")
        if limited == "auto" and (low or high) and not self._autolimits:
            item.refuse(f"it has {prefix}range but no {prefix}limited, and autolimits is false. Add it.")
        if limited == "false" or (limited == "auto" and not (low or high)):
            return None
        if ordered and not low < high:
            item.refuse(f"{prefix}range is {low:g} to {high:g}. Give the lower first, and two that differ.")
        return low, high
