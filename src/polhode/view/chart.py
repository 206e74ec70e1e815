"""The energy plot beside the scene, as a few lines of SVG that are cheap to send many times a second."""

import math

import numpy as np

from polhode.symbolic.scalar import Array
from polhode.trajectory.history import History
from polhode.trajectory.ledger import Energy
from polhode.view import palette

LINES = ("translation", "rotation", "gravity", "elastic", "other", "work", "dissipated", "total")
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 340, 170, 46, 10, 20, 20
_BUCKETS = 150
_PREFIXES = dict(zip(range(-4, 5), ("p", "n", "µ", "m", "", "k", "M", "G", "T"), strict=True))


def energy_table(history: History) -> Array:
    """A row for each sample: the `LINES`, and last the residual."""
    lines = vars(Energy(history, ()))
    lines["other"] = lines["potential"] - lines["gravity"] - lines["elastic"]
    return np.column_stack([lines[name] for name in (*LINES, "residual")])


def prefixed(largest: float, unit: str) -> tuple[float, str]:
    """A multiple of the unit in which numbers up to `largest` are short, and its name."""
    power = math.floor(math.log10(largest / 0.2) / 3) if 0 < largest < math.inf else 0
    return (1000.0**power, _PREFIXES[power] + unit) if power in _PREFIXES else (1.0, unit)


def _ticks(low: float, high: float) -> Array:
    decade = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(x * decade for x in (1, 2, 2.5, 5, 10) if x * decade >= (high - low) / 6.001)
    return step * np.arange(math.ceil(low / step), math.floor(high / step) + 1) + 0.0


def _thinned(values: Array) -> Array:
    """The places of the least and the greatest value in each bucket, so that no peak is lost."""
    each = -(-len(values) // _BUCKETS)
    buckets = np.pad(values, (0, -len(values) % each), "edge").reshape(-1, each)
    places = np.array([buckets.argmin(axis=1), buckets.argmax(axis=1)]) + each * np.arange(len(buckets))
    return np.unique(np.minimum(np.r_[0, places.ravel(), len(values)], len(values) - 1))


def chart(t: Array, table: Array, span: float = 0.0) -> str:
    """The lines that are not zero throughout. The time axis is at least `span` long."""
    largest = np.abs(table[:, :-1]).max(axis=0)
    curves = {
        x: table[:, k] for k, x in enumerate(LINES) if largest[k] > 1e-9 * largest.max() or x == "total"
    }
    low, high = min(0.0, *map(np.min, curves.values())), max(0.0, *map(np.max, curves.values()))
    margin, span = 0.06 * (high - low) or 1.0, max(span, t[-1] - t[0]) or 1.0
    low, high = low - margin, high + margin

    def x_of(time: Array) -> Array:
        return _LEFT + (time - t[0]) / span * (_WIDTH - _LEFT - _RIGHT)

    def y_of(value: Array) -> Array:
        return _TOP + (high - value) / (high - low) * (_HEIGHT - _TOP - _BOTTOM)

    scale, unit = prefixed(largest.max(), "J")
    parts = [f'<text x="0" y="11">energy ({unit}) over time (s)</text>']
    for value in _ticks(low, high):
        y = y_of(value)
        parts.append(f'<path d="M{_LEFT} {y:.1f}H{_WIDTH - _RIGHT}" stroke="{palette.css(palette.GRID)}"/>')
        parts.append(f'<text x="{_LEFT - 5}" y="{y + 3.5:.1f}" text-anchor="end">{value / scale:.4g}</text>')
    for time in _ticks(t[0], t[0] + span):
        parts.append(f'<text x="{x_of(time):.1f}" y="{_HEIGHT - 5}" text-anchor="middle">{time:.6g}</text>')
    legend = []
    for name, values in curves.items():
        kept, color = _thinned(values), palette.css(palette.ENERGY[name])
        points = " ".join(map("{:.1f},{:.1f}".format, x_of(t[kept]).tolist(), y_of(values[kept]).tolist()))
        parts.append(f'<polyline points="{points}" fill="none" stroke="{color}" stroke-width="1.6"/>')
        legend.append(f'<span style="white-space:nowrap"><b style="color:{color}">━</b> {name}</span>')
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="energy over time" font-size="11" '
        f'fill="#495057" stroke-linejoin="round" style="display:block;width:100%;overflow:visible">'
        f"{''.join(parts)}</svg>"
        f'<div style="display:flex;flex-wrap:wrap;gap:0 .8em;font-size:12px">{"".join(legend)}</div>'
        f'<div style="font-size:12px;color:#6c757d">ledger residual {np.abs(table[:, -1]).max():.1e} J</div>'
    )


def cursor(fraction: float) -> str:
    """An element of no height that marks a time on the chart that follows it."""
    return (
        '<div style="position:relative;pointer-events:none">'
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" style="position:absolute;width:100%">'
        f'<g transform="translate({_LEFT}) scale({_WIDTH - _LEFT - _RIGHT} 1)">'
        f'<path id="cursor" transform="translate({fraction:.4f})" d="M0 {_TOP}V{_HEIGHT - _BOTTOM}" '
        'stroke="#e03131" vector-effect="non-scaling-stroke"/></g></svg></div>'
    )
