"""The colours of things that were given none: red, green and blue, from 0 to 1."""

import numpy as np

from polhode.symbolic.scalar import Array


def _rgb(*codes: str) -> Array:
    return np.array([list(bytes.fromhex(code)) for code in codes]) / 255


def css(color: Array) -> str:
    return "#" + bytes(round(255 * x) for x in color[:3]).hex()


BODIES = _rgb("3d7fd0", "ee8a2d", "3aa982", "d9534f", "8d6cc9", "e3b92e", "38aec4", "d670a8")
AXES = _rgb("e03131", "2f9e44", "1c62d6")
WHITE, JOINT, SPRING, OBSTACLE, GRID, WATER, CREST, INK = _rgb(
    "ffffff", "495260", "5d6673", "aeb6c2", "dde1e7", "14608f", "6cc3dc", "212529"
)
FORCE, TORQUE, REACTION, CONTACT, IMPACT = _rgb("e03131", "9c36b5", "0c8599", "f03e3e", "ffb000")
(ROPE,) = _rgb("7a5230")
RAY, MISS = _rgb("12b886", "c3ebdd")
ENERGY = dict(
    zip(
        ("translation", "rotation", "gravity", "elastic", "other", "total", "work", "dissipated"),
        [*BODIES[[0, 1, 2, 4, 6]], INK, *BODIES[[5, 3]]],
        strict=True,
    )
)


def _ramp(bands: int, *codes: str) -> Array:
    places, anchors = np.linspace(0, len(codes) - 1, bands), _rgb(*codes)
    return np.column_stack([np.interp(places, np.arange(len(codes)), column) for column in anchors.T])


RISING = _ramp(12, "33409c", "2a86d6", "2cc0b0", "9bd63f", "fbc531", "f27b21", "c92a2a")
SIGNED = _ramp(13, "23449c", "4f9be0", "dcdfe3", "f08a4b", "b91c1c")
