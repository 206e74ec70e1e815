"""Curves over time, one panel under another."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from polhode.aliases import FilePath
from polhode.io.files import checked_ending, replacing
from polhode.symbolic.scalar import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_IN_LEGEND = 12


@dataclass
class Panel:
    label: str
    curves: dict[str, Array]
    times: dict[str, Array] = field(default_factory=dict)  # Of the curves that have their own.
    dots: dict[str, tuple[Array, Array]] = field(
        default_factory=dict
    )  # With their times, in their curves' colours.


def _literal(text: str) -> str:
    """Matplotlib reads dollar signs as mathematics."""
    return text.replace("$", r"\$")


def check_plot_ending(path: FilePath) -> None:
    from matplotlib.backend_bases import FigureCanvasBase

    checked_ending("plot", path, [f".{kind}" for kind in sorted(FigureCanvasBase.get_supported_filetypes())])


def plot(t: Array, panels: list[Panel], path: FilePath | None) -> "Figure":
    """The figure: saved if there is a path, and otherwise shown if there is a screen."""
    if path is None:
        return _draw(t, panels, None)
    check_plot_ending(path)
    with replacing(path) as scratch:
        return _draw(t, panels, scratch)


def _draw(t: Array, panels: list[Panel], path: Path | None) -> "Figure":
    size = 8.0, 0.8 + 2.1 * len(panels)
    if path is None:
        import matplotlib.pyplot as plt

        figure = plt.figure(figsize=size, layout="constrained")
    else:
        from matplotlib.figure import Figure

        figure = Figure(figsize=size, layout="constrained")
    column = figure.subplots(len(panels), 1, sharex=True, squeeze=False)[:, 0]
    for axes, panel in zip(column, panels, strict=True):
        lines = [
            axes.plot(
                panel.times.get(name, t), values, linewidth=1.3, marker="." if len(values) < 20 else ""
            )[0]
            for name, values in panel.curves.items()
        ]
        for k, dots in enumerate(panel.dots.values()):
            axes.plot(*dots, ".", color=f"C{k}", markersize=3, alpha=0.5)
        axes.set_ylabel(_literal(panel.label))
        axes.grid(alpha=0.3)
        axes.margins(x=0)
        names = [_literal(name) for name in panel.curves][:_MOST_IN_LEGEND]
        if names:
            axes.legend(
                lines[: len(names)],
                names,
                loc="upper left",
                bbox_to_anchor=(1.0, 1.0),
                frameon=False,
                fontsize="small",
            )
    column[-1].set_xlabel("time (s)")
    figure.align_ylabels()
    if path is not None:
        figure.savefig(path, dpi=120)
    elif figure.canvas.required_interactive_framework:
        plt.show()
    return figure
