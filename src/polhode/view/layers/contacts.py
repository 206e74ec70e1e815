"""Where things touch, and where they have just struck."""

from collections import deque

import numpy as np

from polhode.elements.contacts.compliant import CompliantContact
from polhode.elements.element import Element
from polhode.symbolic.scalar import Array
from polhode.trajectory.history import Block, History
from polhode.trajectory.poses import Sample
from polhode.view import palette
from polhode.view.drawing import Drawing, arrows, balls
from polhode.view.layers.layer import Layer, Setting
from polhode.view.looks import is_a

_DOT, _LONGEST, _RADIUS = 0.02, 0.3, 0.007  # Of the stage's size.
_MOST_ARROWS, _MOST_FLASHES, _MOST_PAIRS = 40, 200, 200
_FLASH_SHARE, _FLASH_FRAMES = 0.03, 15  # How long an impact is marked: of a replay, and in a live run.


def _rows(table: Block, chosen: Array) -> Block:
    return {name: column[chosen] for name, column in table.items()}


def _may_touch(element: Element) -> bool:
    """An element from a file has only its label to go by."""
    return is_a(element, CompliantContact) or repr(element).split()[0].endswith("Contact")


class Contacts(Layer):
    """A dot at each point of contact, with its force if there are few; and at each impact a dot that shrinks."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        model = setting.model
        self._shapes = bool(len(model.contacts))
        self._rules = [k for k, x in enumerate(model._elements, start=1) if x.kind == "contact"]
        self._moves = np.array([False, *(x.kind == "body" for x in model._elements)])
        first, pairs = self.stage.samples[0], list(filter(_may_touch, model.forces))[:_MOST_PAIRS]
        self._pairs = [x for x in pairs if {"contact_point", "gap"} <= first.outputs(x).keys()]
        self._impacts: Block | None = None
        self._flashes: deque[Array] = deque(maxlen=_FLASH_FRAMES)
        self._last: History | None = None
        self._largest: float | None = None

    def __bool__(self) -> bool:
        return self._shapes or bool(self._pairs)

    def _of_shapes(self, table: Block) -> Block:
        """Without those of joints' limits."""
        return _rows(table, np.isin(table["by"], self._rules))

    def _pressed(self, sample: Sample) -> tuple[Array, Array]:
        """The points, and the forces there on a body."""
        table = (sample.computed or sample.history).block("contact_points", None)
        table = self._of_shapes(table if sample.computed else _rows(table, table["sample"] == sample.index))
        table = _rows(table, np.any(table["force"], axis=1))
        return table["point"], table["force"] * np.where(self._moves[table["b"]], 1, -1)[:, None]

    def _struck(self, sample: Sample) -> tuple[Array, Array]:
        """The points of the last impacts, and how fresh each is, from 0 to 1."""
        history = sample.history
        if history is not self.stage.samples[0].history:
            if history is not self._last:
                if self._last is not None and sample.t < self._last.t[-1]:  # It has begun anew.
                    self._flashes.clear()
                self._last = history
                self._flashes.appendleft(self._of_shapes(history.block("impacts", None))["point"])
            ages = np.repeat(np.arange(len(self._flashes)), [len(points) for points in self._flashes])
            return np.concatenate(self._flashes)[:_MOST_FLASHES], 1 - ages[:_MOST_FLASHES] / _FLASH_FRAMES
        if self._impacts is None:
            self._impacts = self._of_shapes(history.block("impacts", None))
        fresh = 1 - (sample.t - self._impacts["time"]) / (_FLASH_SHARE * np.ptp(history.t) or 1.0)
        recent = np.flatnonzero((fresh > 0) & (fresh <= 1))[-_MOST_FLASHES:]
        return self._impacts["point"][recent], fresh[recent]

    def draw(self, sample: Sample) -> Drawing:
        drawing: Drawing = {}
        size = self.stage.size
        outputs = [x for x in map(sample.outputs, self._pairs) if x.get("active", True)]
        points = [np.reshape(x["contact_point"], (-1, 3))[np.ravel(x["gap"]) < 0] for x in outputs]
        if self._shapes:
            (pressed, forces), (struck, fresh) = self._pressed(sample), self._struck(sample)
            points.append(pressed)
            if len(struck):
                radii = 1.5 * _DOT * size * fresh / max(len(struck) / 10, 1) ** (1 / 3)
                drawing["impacts"] = balls(struck, radii, palette.IMPACT)
            if 0 < len(pressed) <= _MOST_ARROWS:
                drawing |= arrows("", pressed, forces * self._scale(forces), _RADIUS * size, palette.CONTACT)
        if len(dots := np.concatenate([np.empty((0, 3)), *points])):
            drawing["points"] = balls(dots, _DOT * size / max(len(dots) / 10, 1) ** (1 / 3), palette.CONTACT)
        return drawing

    def _scale(self, forces: Array) -> float:
        if self._largest is None:
            seen = (self._pressed(other)[1] for other in self.stage.samples)
            self._largest = np.linalg.norm(np.concatenate([forces, *seen]), axis=1).max()
        self._largest = max(self._largest, np.linalg.norm(forces, axis=1).max())
        return _LONGEST * self.stage.size / self._largest
