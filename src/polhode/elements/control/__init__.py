"""Discrete time: values that are sampled and held, events, and what those can read.

A `Simulation` holds each parameter that acts only through laws, so to set it is only to store a number.

A clock's law runs at its instants (`runtime/core/clocks.py`). A fixed time step goes on through such a
change, and any other method starts afresh. The last step's contact forces do not answer the new loads, so a
sample at that instant takes them from a step that is not kept.

An element that an event switches stays in the equations, masked by its switch. The compiled loop locates the
instant, and `simulation/firing.py` acts on it in Python.

`trajectory/traced.py` finds a gauge's formula, and `simulation/panel.py` compiles it. The run fills a gauge
in before it is read. A quantity with no formula is read in Python.
"""
