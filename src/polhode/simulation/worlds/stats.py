"""What is counted of each world's run."""

import numpy as np

STATS = np.dtype(
    [
        *((name, "U10") for name in ("method", "formulation")),
        *((name, int) for name in ("lanes", "steps", "rejections", "events", "evaluations")),
        ("stopped", bool),
    ]
)
