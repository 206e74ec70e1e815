"""Which field colours the bodies that deform, and over what range."""

import html
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from polhode.elements.flexible.deformable import Deformable
from polhode.errors import ModelError
from polhode.symbolic.scalar import Array
from polhode.trajectory.poses import Sample
from polhode.trajectory.skin import Skin, skin_of
from polhode.view import palette
from polhode.view.chart import prefixed

PLAIN = "body"
_UNITS = {
    "stress": "Pa",
    "displacement": "m",
    **dict.fromkeys(("axial_force", "shear_force"), "N"),
    **dict.fromkeys(("bending_moment", "torsion"), "N m"),
}


class Legend(NamedTuple):
    """The `colors` of equal bands from `low` to `high`."""

    name: str
    low: float
    high: float
    colors: Array

    @property
    def texts(self) -> tuple[str, list[str]]:
        """Its title, and the values at its two ends and its middle."""
        unit = _UNITS.get(self.name, "")
        scale, unit = prefixed(self.high, unit) if unit else (1.0, "")
        title = self.name.replace("_", " ") + (f" ({unit})" if unit else "")
        return title, [f"{value / scale:z.3g}" for value in np.linspace(self.low, self.high, 3)]

    def as_html(self) -> str:
        title, values = self.texts
        bands = "".join(f'<i style="flex:1;background:{palette.css(color)}"></i>' for color in self.colors)
        ticks = "".join(f"<span>{value}</span>" for value in values)
        return (
            f'<div role="figure" aria-label="colour scale" style="margin-bottom:8px">{html.escape(title)}'
            f'<div style="display:flex;height:12px;margin:3px 0">{bands}</div>'
            f'<div style="display:flex;justify-content:space-between">{ticks}</div></div>'
        )


class Coloring:
    """A field's range is that of all the samples seen since the last `survey`, so it only grows."""

    def __init__(self, bodies: Sequence[Deformable], first: Sample, field: str | None) -> None:
        self.bodies = bodies
        self._ranges: dict[str, tuple[float, float]] = {}
        self.start = self._read(first)
        known = dict.fromkeys(name for skin in self.start for name in (*skin.fields, "displacement"))
        self.fields = [*known, PLAIN]
        if field is not None and (not isinstance(field, str) or field not in self.fields):
            only = "" if bodies else ": only bodies that deform have fields"
            raise ModelError(f"color_by is {field!r}. This model offers {', '.join(self.fields)}{only}.")
        self.field = field or next(x for x in ("stress", "strain", *self.fields) if x in self.fields)

    def _read(self, sample: Sample) -> list[Skin]:
        skins = [skin_of(sample.alone, body) for body in self.bodies]
        return [
            skin._replace(vertices=skin.vertices[0], fields={name: x[0] for name, x in skin.fields.items()})
            for skin in skins
        ]

    def skins(self, sample: Sample) -> list[Skin]:
        """Those of one instant, with no axis of time."""
        skins = self._read(sample)
        for skin, start in zip(skins, self.start, strict=True):
            skin.fields.setdefault("displacement", np.linalg.norm(skin.vertices - start.vertices, axis=1))
            for name, values in skin.fields.items():
                low, high = self._ranges.get(name, (0.0, 0.0))
                self._ranges[name] = values.min(initial=low), values.max(initial=high)
        return skins

    def survey(self, samples: Iterable[Sample]) -> None:
        self._ranges.clear()
        for sample in samples if self.bodies else ():
            self.skins(sample)

    @property
    def legend(self) -> Legend | None:
        """A field that takes both signs has zero in the middle."""
        if self.field == PLAIN:
            return None
        low, high = self._ranges.get(self.field, (0.0, 0.0))
        largest = max(-low, high) or 1.0
        if low < -1e-6 * largest:
            return Legend(self.field, -largest, largest, palette.SIGNED)
        return Legend(self.field, 0.0, largest, palette.RISING)
