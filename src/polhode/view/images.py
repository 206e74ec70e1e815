"""Stills and animations."""

from pathlib import Path

import numpy as np
from PIL import Image

from polhode.symbolic.scalar import Array
from polhode.trajectory.history import History
from polhode.trajectory.poses import Sample
from polhode.view.indexed import in_one_palette
from polhode.view.raster import Rasteriser
from polhode.view.scene import Scene


def _rasteriser(scene: Scene, size: tuple[int, int]) -> Rasteriser:
    return Rasteriser(scene.stage, scene.camera(size[0] / size[1]), size)


def write_still(path: Path, scene: Scene, sample: Sample, size: tuple[int, int]) -> None:
    drawing = scene.draw(sample)
    _rasteriser(scene, size).image(drawing, getattr(sample.history, "caption", ""), scene.legend).save(path)


def write_animation(
    path: Path, scene: Scene, history: History, indices: Array, interval: float, size: tuple[int, int]
) -> None:
    rasteriser = _rasteriser(scene, size)
    scene.coloring.survey(Sample(history, index) for index in indices)

    def frame(index: int) -> Image.Image:
        sample = Sample(history, index)
        caption = getattr(history, "caption", f"t = {sample.t:.{decimals}f} s")
        return rasteriser.image(scene.draw(sample), caption, scene.legend)

    step = np.ptp(history.t[indices]) / len(indices)
    decimals = int(max(0, np.ceil(-np.log10(step or 1.0))))
    first, *rest = in_one_palette(map(frame, indices), size)
    first.save(path, save_all=True, append_images=rest, duration=round(1000 * interval), loop=0)
