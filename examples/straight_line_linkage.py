"""A four-bar whose coupler point is to move on a level line, over half a turn of the crank."""

import numpy as np
from scipy.optimize import least_squares

import polhode as ph

# As built, in m: the rocker's pivot and its pin, and the point. The crank is 0.1 long, and points up.
places = ph.Parameter("places", [(0.2, 0.0), (0.2, 0.25), (0.42, 0.38)])
pivot, pin, point = ((x, y, 0) for x, y in places)
model = ph.Model()
crank, coupler, rocker = (model.add(ph.PlanarBody(mass=1.0, inertia=0.01)) for _ in range(3))
drive = model.add(ph.Revolute(model.ground, crank, at=(0, 0, 0)))
model.add(ph.Revolute(crank, coupler, at=(0, 0.1, 0)))
model.add(ph.Revolute(coupler, rocker, at=pin))
model.add(ph.Revolute(rocker, model.ground, at=pivot))
model.add(ph.Motion(drive, lambda t: np.pi * (1 - np.cos(np.pi * t)) / 2))
tracer, first = coupler.at(point), places.value.ravel()


def departures(values):
    """From a level line, and a little for straying from the first design. Then their Jacobian."""
    places.value = values.reshape(3, 2)
    result = ph.simulate(model, 1.0, times=41, sensitivities=[places])
    heights, slopes = (
        result[tracer].position[:, 1],
        result.derivative(places)[tracer].position[:, 1].reshape(41, 6),
    )
    return np.r_[heights - heights.mean(), 0.01 * (values - first)], np.r_[
        slopes - slopes.mean(0), 0.01 * np.eye(6)
    ]


best = least_squares(
    lambda x: departures(x)[0], first, lambda x: departures(x)[1], (first - 0.06, first + 0.06)
)
before, after = (1e3 * np.ptp(departures(x)[0][:41]) for x in (first, best.x))
print(f"the path's waviness falls from {before:.1f} mm to {after:.2f} mm, with\n{places.value.round(4)}")
