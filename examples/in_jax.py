"""A run's cost as a function that JAX can differentiate and compile. JAX is no dependency of polhode: install it."""

import jax
import numpy as np

import polhode as ph

jax.config.update("jax_enable_x64", True)

design = ph.Parameter("design", [200.0, 2.0])
model = ph.Model()
slider = model.add(ph.Slider(mass=design[1], position=(1, 0, 0), velocity=1.0))
model.add(ph.SpringDamper(model.ground, slider, stiffness=design[0]))


def run(values):
    design.value = np.asarray(values)
    found = ph.gradient(model, 1.0, wrt=[design], final=lambda t, s: s[slider].velocity[0])
    return np.float64(found.value), found[design]


def with_gradient(values):
    return jax.pure_callback(run, (values[0], values), values, vmap_method="sequential")


@jax.custom_vjp
def last_speed(values):
    return with_gradient(values)[0]


last_speed.defvjp(with_gradient, lambda gradient, weight: (weight * gradient,))

slope = jax.jit(jax.grad(lambda x: last_speed(jax.numpy.array([jax.numpy.exp(x), 2.0]))))(np.log(200.0))
print(f"by the logarithm of the stiffness: {slope:.9f}, where the closed form is {-5 * np.sin(10):.9f}")
