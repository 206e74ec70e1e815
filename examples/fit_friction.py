"""A pendulum's inertia, damping and dry friction, from a logged swing."""

import numpy as np

import polhode as ph

inertia, damping = ph.Parameter("inertia", 0.05), ph.Parameter("damping", 0.03)
friction, release = ph.Parameter("friction", 0.08), ph.Parameter("release", 1.2)
model = ph.Model(gravity=(0, 0, -9.81))
arm = model.add(ph.RigidBody("arm", mass=1.0, inertia=(inertia,) * 3, position=(0, 0, -0.3)))
hinge = model.add(
    ph.Revolute(model.ground, arm, at=(0, 0, 0), axis=(0, 1, 0), friction=friction, name="hinge")
)
model.add(ph.JointSpringDamper(hinge, damping=damping))

# In place of a rig: a run with these true values, and an encoder's noise.
run = ph.simulate(model, 10.0, times=251, start=model.state(coordinates={hinge: release}))
degrees = np.degrees(run[hinge].coordinate) + np.random.default_rng(2).normal(0, 0.6, 251)
np.savetxt(
    "swing.csv", np.column_stack([run.t, degrees]), "%.3f", ",", header="time (s),angle (deg)", comments=""
)

inertia.value, damping.value, friction.value, release.value = 0.06, 0.06, 0.03, 1.1
found = ph.fit(
    model,
    [inertia, damping, friction, release],
    data={(hinge, "coordinate"): ph.Table.from_csv("swing.csv")},
    start=model.state(coordinates={hinge: release}),
    bounds={damping: (0, None), friction: (0, None)},
)
print(found)
print(f"damping and friction are correlated by {found.correlation[1, 2]:.2f}")
found.plot("fit.png")
