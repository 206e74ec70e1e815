"""A pole balanced on a cart: linearise, design a regulator, and run it on the full model."""

import numpy as np
from scipy.linalg import solve_continuous_are

import polhode as ph

model = ph.Model(gravity=(0, 0, -9.81))
cart = model.add(ph.RigidBody("cart", shape=ph.Box(0.3, 0.2, 0.1), mass=2))
pole = model.add(ph.RigidBody("pole", shape=ph.Cylinder(0.01, 1.0), mass=0.5, position=(0, 0, 0.5)))
rail = model.add(ph.Prismatic(model.ground, cart, axis=(1, 0, 0), name="rail"))
pin = model.add(ph.Revolute(cart, pole, at=(0, 0, 0), axis=(0, 1, 0), name="pin"))

linear = ph.linearize(model, model.state(), inputs=[rail])
gain = linear.B[:, 0] @ solve_continuous_are(linear.A, linear.B, 100 * np.eye(4), np.eye(1))


def regulator(t, rail, pin):
    return np.clip(-gain @ [rail.coordinate, pin.coordinate, rail.rate, pin.rate], -30, 30)


model.add(ph.Actuator(rail, regulator, reads=[pin], name="regulator"))

if __name__ == "__main__":
    result = ph.simulate(model, 8.0, start=model.state(coordinates={pin: 0.3}))
    print(result)
    print(f"the pole ends {result.final[pin].coordinate:.1e} rad from upright")
    result.plot(path="cart_pole.png")
