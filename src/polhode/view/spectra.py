"""Plots over frequency and over speed: Bode's and Campbell's."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from polhode.aliases import FilePath
from polhode.io.files import replacing
from polhode.symbolic.scalar import Array
from polhode.view.plot import _MOST_IN_LEGEND, _literal, check_plot_ending

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SIZE = 8.0, 5.0
_LEGEND_LINE = 0.18  # In inches.
_NOISE = 1e-12  # Of the largest response to an input. A curve that stays below is rounding.
_LINES = {"forward": "-", "backward": "--", "": "-."}


def _figure(path: FilePath | None) -> "Figure":
    if path is None:
        import matplotlib.pyplot as plt

        return plt.figure(figsize=_SIZE, layout="constrained")
    from matplotlib.figure import Figure

    check_plot_ending(path)
    return Figure(figsize=_SIZE, layout="constrained")


def _finished(figure: "Figure", path: FilePath | None) -> "Figure":
    if path is not None:
        with replacing(path) as scratch:
            figure.savefig(scratch, dpi=120)
    elif figure.canvas.required_interactive_framework:
        import matplotlib.pyplot as plt

        plt.show()
    return figure


def _legend(axes: "Axes", names: Sequence[str]) -> None:
    """For its first lines."""
    shown = [_literal(name) for name in names[:_MOST_IN_LEGEND]]
    axes.legend(
        axes.lines[: len(shown)],
        shown,
        frameon=False,
        fontsize="small",
        loc="upper left",
        bbox_to_anchor=(1.0, 1.0),
    )


def bode(
    hertz: Array, response: Array, inputs: Sequence[str], outputs: Sequence[str], path: FilePath | None
) -> "Figure":
    figure, peaks, names = _figure(path), np.abs(response).max(axis=0), []
    size, phase = figure.subplots(2, 1, sharex=True, height_ratios=(3, 2))
    for output, own in np.argwhere(peaks > _NOISE * peaks.max(axis=0, initial=0.0)):
        size.loglog(hertz, np.abs(response[:, output, own]), linewidth=1.3)
        phase.semilogx(hertz, np.degrees(np.unwrap(np.angle(response[:, output, own]))), linewidth=1.3)
        names.append(f"{outputs[output]} / {inputs[own]}")
    size.set_ylabel("size (SI units)")
    phase.set(xlabel="frequency (Hz)", ylabel="phase (°)", xlim=hertz[[0, -1]])
    for axes in (size, phase):
        axes.grid(alpha=0.3, which="both")
    shown = [
        _literal(name) for name in names[:_MOST_IN_LEGEND]
    ]  # Beside the axes, long names would squeeze them.
    figure.legend(size.lines[: len(shown)], shown, frameon=False, fontsize="small", loc="outside lower left")
    figure.set_figheight(_SIZE[1] + _LEGEND_LINE * len(shown))
    return _finished(figure, path)


def campbell(
    name: str,
    values: Array,
    hertz: Array,
    senses: Sequence[str],
    orders: Mapping[float, Array],
    crossings: tuple[Array, Array],
    path: FilePath | None,
) -> "Figure":
    """`hertz` has a column for each mode, and `orders` the frequency of each at the `values`."""
    figure = _figure(path)
    axes, top = figure.subplots(), 1.08 * hertz.max()
    for curve, sense in zip(hertz.T, senses, strict=True):
        axes.plot(values, curve, _LINES[sense], linewidth=1.5)
    for order, line in orders.items():
        axes.plot(values, line, ":", color="0.3", linewidth=1.0)
        for last in np.flatnonzero(line < top / 1.04)[-1:]:
            axes.annotate(f"{order:g}×", (values[last], line[last]), ha="right", va="bottom", color="0.3")
    axes.plot(*crossings, "o", color="black", fillstyle="none")
    axes.set(xlabel=_literal(name), ylabel="frequency (Hz)", ylim=(0, top), xlim=(values.min(), values.max()))
    axes.grid(alpha=0.3)
    _legend(axes, [f"mode {k}{', ' * bool(sense)}{sense}" for k, sense in enumerate(senses)])
    return _finished(figure, path)
