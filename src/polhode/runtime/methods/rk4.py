"""The classical Runge–Kutta method of order 4, at a fixed step, with a cubic interpolant."""

import numpy as np

from polhode.runtime.core.jit import Entry, compiled
from polhode.runtime.core.run import DONE, FAILED, INTERPOLATE, STEP, Run
from polhode.runtime.methods.rk import CHANGE, WORK, place, take_stages
from polhode.system.header import TIME

# As in `dop853`, the last row holds the weights. Its stage is the first of the next step.
A = np.array([[0, 0, 0, 0], [1 / 2, 0, 0, 0], [0, 1 / 2, 0, 0], [0, 0, 1, 0], [1 / 6, 1 / 3, 1 / 3, 1 / 6]])
C = np.array([0, 1 / 2, 1 / 2, 1, 1])
END = 4
ROWS = WORK + 1


@compiled
def _interpolate(run: Run) -> None:
    K, h = run.state.stages, run.state.h
    s = (run.work.probe[TIME] - run.state.x0[TIME]) / h
    for i in range(K.shape[1]):
        start, end = h * K[0, i] - K[CHANGE, i], h * K[END, i] - K[CHANGE, i]
        K[WORK, i] = s * (K[CHANGE, i] + (1 - s) * ((1 - s) * start - s * end))
    place(run, K[WORK], run.work.probe)


@Entry
def method(run: Run, request: int) -> int:
    if request == INTERPOLATE:
        _interpolate(run)
    return FAILED if request == STEP and not take_stages(run, A, C, END) else DONE
