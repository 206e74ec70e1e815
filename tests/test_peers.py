import numpy as np
import pytest
from problems import chain
from rigs import close

import polhode as ph


def test_the_chain_moves_as_in_exudyn():
    twins = pytest.importorskip("exudyn_peer", reason="needs Exudyn: pip install '.[peers]'")
    model = chain(5)
    twin, tip = twins.Twin(model), model.bodies[-1].at((0.5, 0, 0))
    twin.solve(1.0, 1000)
    close(ph.simulate(model, 1.0, step=1e-3).final[tip].position, twin.position(tip), 1e-7)
    assert 1e-7 < np.abs(ph.simulate(model, 1.0).final[tip].position - twin.position(tip)).max() < 1e-3
