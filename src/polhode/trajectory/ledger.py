"""The energy ledger."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from polhode.elements.element import Element
from polhode.symbolic.scalar import Array
from polhode.trajectory.history import Block, History

LINES = (
    "translation",
    "rotation",
    "kinetic",
    "gravity",
    "elastic",
    "potential",
    "total",
    "work",
    "dissipated",
    "residual",
)


class Energy:
    """Where the energy is and where it went, in J: an array over time for each line.

        residual = total - total[0] - work + dissipated

    `kinetic` is `translation` and `rotation`. `potential` is `gravity`, `elastic` and any other.
    `work` (by loads, drivers, and impulses and changes during a live run) and `dissipated` are
    integrated from each element's own power, so the residual is the solver's error and nothing else.

    `total` is `kinetic` and `potential`. Gravity's energy is zero at the world's origin. Work is also done by a
    spring's `law`, by hydraulic pressure, and by what an event engages or sets. It may be negative. Dampers,
    friction and impacts dissipate, and so does a spring that an event releases.
    """

    def __init__(self, history: History, elements: Sequence[Element], *, timed: bool = True) -> None:
        self._history, self._elements = history, elements
        parts = {
            name: values if timed else values[0] for name, values in history.block("energy", None).items()
        }
        self.translation, self.rotation = parts["translation"], parts["rotation"]
        self.gravity, self.elastic = parts["gravity"], parts["elastic"]
        self.work, self.dissipated = parts["work"], parts["dissipated"]
        self.kinetic = self.translation + self.rotation
        self.potential = self.gravity + self.elastic + parts["other"]
        self.total = self.kinetic + self.potential
        self.residual = self.total - np.ravel(self.total)[0] - self.work + self.dissipated

    @cached_property
    def _accounts(self) -> list[tuple[Element, Block]]:
        return [(element, self._history.block("account", element)) for element in self._elements]

    def _by_element(self, line: str) -> dict[Element, Array]:
        return {element: block[line] for element, block in self._accounts if block and block[line].any()}

    @property
    def work_by_element(self) -> dict[Element, Array]:
        """The work of each element that did any."""
        return self._by_element("work")

    @property
    def dissipated_by_element(self) -> dict[Element, Array]:
        """The energy dissipated by each element that dissipated any."""
        return self._by_element("dissipated")

    def __repr__(self) -> str:
        ends = {name: np.ravel(getattr(self, name))[[0, -1]] + 0.0 for name in LINES}
        lines = [f"{'energy in J':<16}{'start':>14}{'end':>14}"]
        for name, (start, end) in ends.items():
            if name in ("total", "work", "dissipated", "residual") or np.any(getattr(self, name)):
                indent = "    " if name in ("translation", "rotation", "gravity", "elastic") else "  "
                lines.append(f"{indent + name:<16}{start:>14.6g}{end:>14.6g}")
        worst = np.abs(self.residual).max()
        turnover = max(np.ptp(getattr(self, name)) for name in LINES[:-1])
        scale = max(turnover, np.abs(self.kinetic).max())
        share = f", {worst / scale:.1e} of the energy in play" if scale else ""
        return "\n".join([*lines, f"  largest residual {worst:.1e} J{share}"])
