"""What all layers have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polhode.elements.marker import Marker
from polhode.shapes.color import Color
from polhode.symbolic.scalar import Array
from polhode.trajectory.poses import Sample
from polhode.view.coloring import Coloring
from polhode.view.drawing import Drawing, Solids
from polhode.view.looks import Looks, Patch
from polhode.view.stage import Stage
from polhode.view.subjects import Parts


@dataclass
class Setting:
    """`trails` are the markers that leave one, or None for the usual ones."""

    model: Parts
    looks: Looks
    stage: Stage
    trails: list[Marker] | None
    coloring: Coloring


class Layer:
    """It is made anew when parameters change, and they have their values while it is made and while it draws."""

    def __init__(self, setting: Setting) -> None:
        self.stage = setting.stage

    def __bool__(self) -> bool:
        """Whether the model has anything for it to draw."""
        raise NotImplementedError

    def reach(self) -> Array:
        """Points off the stage that the camera should see too."""
        return np.empty((0, 3))

    def draw(self, sample: Sample) -> Drawing:
        raise NotImplementedError


class Carried:
    """Patches that ride on frames, each with its frame's number and a colour. Like ones make one batch."""

    def __init__(self, riders: Sequence[tuple[int, Patch, Color | Array]]) -> None:
        alike: dict[tuple[int, float], list[tuple[int, Patch, Color | Array]]] = {}
        for frame, patch, color in riders:
            opacity = color[3] if len(color) == 4 else 1.0
            if opacity:
                alike.setdefault((id(patch.surface), opacity), []).append((frame, patch, color[:3]))
        self.frames: list[Array] = []
        self._batches: list[Solids] = []
        for (_, opacity), group in alike.items():
            frames, patches, colors = zip(*group, strict=True)
            surfaces, centers, rotations, scales, _ = zip(*patches, strict=True)
            self.frames.append(np.array(frames))
            arrays = (np.array(x, dtype=float) for x in (centers, rotations, scales, colors))
            self._batches.append(Solids(surfaces[0], *arrays, opacity))  # type: ignore[call-arg, arg-type]

    def at(self, positions: Array, rotations: Array, shown: Array | None = None) -> dict[str, Solids]:
        """`shown` says which frames' patches to draw, if not all."""
        drawing = {}
        for k, (frames, local) in enumerate(zip(self.frames, self._batches, strict=True)):
            R = rotations[frames]
            p = positions[frames] + np.einsum("nij,nj->ni", R, local.positions)
            drawing[str(k)] = local._replace(positions=p, rotations=R @ local.rotations)
            if shown is not None:
                drawing[str(k)] = drawing[str(k)].only(shown[frames])
        return drawing
