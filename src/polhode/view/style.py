"""The options that all pictures of a scene share."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypedDict

from polhode.arguments import Arguments, shown
from polhode.elements.bodies.body import MarkerLike
from polhode.elements.marker import checked_marker
from polhode.trajectory.poses import Sample
from polhode.view.camera import Camera, checked_camera
from polhode.view.scene import HIDDEN, Style
from polhode.view.sketch import Sketch
from polhode.view.subjects import Finished

Layers: TypeAlias = str | Iterable[str]
Trails: TypeAlias = MarkerLike | str | Iterable[MarkerLike | str]
# It is given an `Instant`, which users annotate as a `State`.
Draw: TypeAlias = Callable[[Sketch, Any], None]


class StyleOptions(TypedDict, total=False):
    camera: Camera | None
    trails: Trails | None
    hide: Layers | None
    reveal: Layers | None
    color_by: str | None
    draw: Draw | None


def checked_layers(given: Arguments, name: str, value: Layers | None) -> list[str]:
    from polhode.view.layers.listing import LAYERS

    if value is None:
        return []
    layers = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    for layer in layers:
        if not isinstance(layer, str) or layer not in LAYERS:
            given.refuse(f"{name} has {shown(layer)}. Choose among {', '.join(LAYERS)}.")
    return layers


def checked_style(
    given: Arguments,
    run: Finished,
    camera: Camera | None,
    trails: Trails | None,
    hide: Layers | None,
    reveal: Layers | None,
    color_by: str | None,
    draw: Draw | None,
) -> Style:
    hidden = tuple(
        {*HIDDEN, *checked_layers(given, "hide", hide)} - {*checked_layers(given, "reveal", reveal)}
    )
    markers = None
    if trails is not None:
        keys = [trails] if isinstance(trails, str) or not isinstance(trails, Iterable) else trails
        markers = [checked_marker(given, "an item of trails", run.model._own(key)) for key in keys]

    def draw_sample(sketch: Sketch, sample: Sample) -> None:
        if draw is not None:
            draw(sketch, run._instant(sample))

    own = None if draw is None else given.function("draw", draw) and draw_sample
    return Style(checked_camera(given, camera), markers, hidden, color_by, own)
