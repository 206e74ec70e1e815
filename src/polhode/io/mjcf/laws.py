"""An actuator's law, from its defaults and its own tag. Each kind of tag is short for a `general` one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import pi

import numpy as np

from polhode.io.mjcf.document import Item
from polhode.symbolic.scalar import Array

_COUNT = 10  # Of each kind of parameter.
_MUSCLE = {"force": -1.0, "scale": 200.0, "lmin": 0.5, "lmax": 1.6, "vmax": 1.5, "fpmax": 1.3, "fvmax": 1.2}


def _padded(*numbers: float) -> Array:
    return np.pad(np.array(numbers, dtype=float), (0, _COUNT - len(numbers)))


@dataclass
class Law:
    """For a servo, a third bias above zero is a damping ratio."""

    lag: str = "none"
    gain_type: str = "fixed"
    bias_type: str = "none"
    times: Array = field(default_factory=lambda: _padded(1))
    gain: Array = field(default_factory=lambda: _padded(1))
    bias: Array = field(default_factory=_padded)

    @classmethod
    def of(cls, levels: Sequence[Sequence[Item]]) -> "Law":
        """From the tags of each class, outermost first, and at last the actuator's own.

        A class is of the kind of its last tag. A tag builds on the nearest of its own kind, or on a `general`.
        """
        classes: list[tuple[str, Law]] = []
        for depth, items in enumerate(filter(None, levels)):
            for item in items:
                fitting = [
                    law for kind, law in classes if kind == item.name or "general" in (kind, item.name)
                ]
                law = replace(fitting[-1]) if fitting else cls()
                law._take(item)
                classes[depth:] = [(item.name, law)]
        return classes[-1][1]

    def _become(self, lag: str, gain: Array, bias: Array | None, times: Array | None = None) -> None:
        self.lag, self.gain_type, self.bias_type = lag, "fixed", "none" if bias is None else "affine"
        self.gain, self.bias = gain, _padded() if bias is None else bias
        self.times = _padded(1) if times is None else times

    def _take(self, item: Item) -> None:
        match item.name:
            case "general":
                self.lag = item.choice(
                    "dyntype", f"{self.lag} none integrator filter filterexact muscle user"
                )
                self.gain_type = item.choice("gaintype", f"{self.gain_type} fixed affine muscle user")
                self.bias_type = item.choice("biastype", f"{self.bias_type} none affine muscle user")
                self.times = item.leading("dynprm", self.times)
                self.gain, self.bias = item.leading("gainprm", self.gain), item.leading("biasprm", self.bias)
            case "motor":
                self._become("none", _padded(1), None)
            case "position" | "intvelocity":
                self._servo(item)
            case "velocity":
                kv = item.number("kv", self.gain[0])
                self._become("none", _padded(kv), _padded(0, 0, -kv))
            case "damper":
                kv = item.not_negative("kv", -self.gain[2] if self.gain_type == "affine" else 0.0)
                self._become("none", _padded(0, 0, -kv), None)
                self.gain_type = "affine"
            case "cylinder":
                area = pi / 4 * item.number("diameter") ** 2 if item.has("diameter") else self.gain[0]
                gain, time = (
                    _padded(item.number("area", area)),
                    _padded(item.number("timeconst", self.times[0])),
                )
                self._become("filter", gain, _padded(*item.leading("bias", self.bias[:3])), time)
            case "muscle":
                self._muscle(item)

    def _servo(self, item: Item) -> None:
        if item.has("kv") and item.has("dampratio"):
            item.refuse("kv and dampratio are both given. Keep one of them.")
        kp = item.number("kp", self.gain[0])
        damping = -item.not_negative("kv") if item.has("kv") else self.bias[2]
        damping = item.not_negative("dampratio") if item.has("dampratio") else damping
        time = item.not_negative("timeconst", self.times[0] if self.lag == "filterexact" else 0.0)
        lag = "integrator" if item.name == "intvelocity" else "filterexact" if time else "none"
        self._become(
            lag, _padded(kp), _padded(0, -kp, damping), _padded(time) if lag == "filterexact" else None
        )

    def _muscle(self, item: Item) -> None:
        if self.gain_type != "muscle":
            self.times, self.gain = _padded(0.01, 0.04), _padded(0.75, 1.05, *_MUSCLE.values())
        self.lag = self.gain_type = self.bias_type = "muscle"
        self.times = _padded(
            *item.leading("timeconst", self.times[:2]), item.not_negative("tausmooth", self.times[2])
        )
        curves = (item.number(name, default) for name, default in zip(_MUSCLE, self.gain[2:], strict=False))
        self.gain = self.bias = _padded(*item.leading("range", self.gain[:2]), *curves)
