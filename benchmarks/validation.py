"""The errors on the published problems: the table of docs/validation.md."""

from problems import PROBLEMS, STIFF_ARM
from timing import table

import polhode as ph

SETTINGS = {
    "1e-6": {"tolerance": 1e-6},
    "default": {},
    "1e-12": {"tolerance": 1e-12},
    '`"radau"`': {"method": "radau"},
    '`"alpha"`': {"method": "alpha"},
}


def row(problem):
    results = [
        ph.simulate(problem.build(), problem.t_end, progress=False, **options)
        for options in SETTINGS.values()
    ]
    gap = max(result.stats.constraint_error for result in results)
    return (
        problem.name,
        *(f"{problem.error(result.final):.0e}" for result in results),
        f"{gap:.0e}" if gap else "–",
    )


if __name__ == "__main__":
    table(("Problem", *SETTINGS, "Largest gap"), map(row, (*PROBLEMS, STIFF_ARM)))
