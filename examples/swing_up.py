"""A motor of 2 N m swings up a pendulum that takes 4.9 N m to hold level. Its torque has 41 free values."""

import numpy as np
from scipy.optimize import minimize

import polhode as ph

END, MOST = 4.0, 2.0
torques = ph.Parameter("torques", np.zeros(41))
model = ph.Model(gravity=(0, 0, -9.81))
rod = model.add(ph.RigidBody("rod", mass=1.0, inertia=(1 / 12, 1 / 12, 1e-3), position=(0, 0, -0.5)))
hinge = model.add(ph.Revolute(model.ground, rod, at=(0, 0, 0), axis=(0, 1, 0), name="hinge"))
motor = model.add(ph.Actuator(hinge, ph.Table(np.linspace(0, END, 41), torques)))


def cost(values):
    torques.value = values
    found = ph.gradient(
        model,
        END,
        wrt=[torques],
        final=lambda t, s: (s[hinge].coordinate - np.pi) ** 2 + 0.1 * s[hinge].rate ** 2,
        running=lambda t, s: 1e-3 * s[motor].effort ** 2,
    )
    return found.value, found[torques]


pumping = np.sin(3.4 * np.linspace(0, END, 41))
best = minimize(cost, pumping, jac=True, bounds=[(-MOST, MOST)] * 41, method="SLSQP", options={"ftol": 1e-7})
torques.value = best.x
result = ph.simulate(model, END)
print(
    f"after {best.nfev} gradients it ends {abs(result.final[hinge].coordinate - np.pi):.4f} rad from the top"
)
result.plot((hinge, "coordinate"), (motor, "effort"), path="swing_up.png")
