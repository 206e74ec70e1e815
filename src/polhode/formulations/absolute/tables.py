"""The passes whose results are named arrays, for some of a batch's terms."""

import math

import numpy as np

from polhode.formulations.absolute.kernels import batch_kernel, input_columns
from polhode.formulations.absolute.lifting import groups
from polhode.formulations.absolute.program import Call, direct_calls
from polhode.symbolic.scalar import Array
from polhode.system.layout import Layout
from polhode.system.structure import Batch


class Tabulation:
    """Each term has `width` results. No numbers are in it."""

    def __init__(
        self, layout: Layout, name: str, batch: Batch, slots: Array, terms: Array, *, recorded: bool = False
    ) -> None:
        self._kernel, self.slots = batch_kernel(batch, name, recorded=recorded), slots
        self.reads_a: bool = self._kernel.notes["reads_a"]
        self._parts: dict[str, tuple[slice, list[int]]] = {}
        self.width = 0
        for key, shape in self._kernel.notes["shapes"].items():
            self._parts[key] = slice(self.width, self.width + math.prod(shape)), shape
            self.width += math.prod(shape)
        self._inputs = input_columns(layout, batch, np.maximum(slots, 0), terms)
        self._lifted = groups(layout, batch, slots, terms)

    def calls(self, number: int, targets: Array) -> list[Call]:
        """On the data with this number. Each term adds its results from its target on."""
        if not self._kernel.address:
            return []
        return direct_calls(number, self._kernel, self._lifted, self._inputs, targets)

    def named(self, results: Array) -> dict[str, Array]:
        """From results of the shape (states, terms, width)."""
        return {
            key: results[:, :, part].reshape(*results.shape[:2], *shape)
            for key, (part, shape) in self._parts.items()
        }
