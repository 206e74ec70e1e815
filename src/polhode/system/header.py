"""The places at the start of every state array. They are all that the runtime knows of a system."""

TIME = 0
LOCKED = 1  # Whether switches keep the modes that they are held in.
WEIGHTS = 2  # Three: those of ∂/∂a, ∂/∂v and ∂/∂q in an iteration matrix.
LOAD = 5  # The share of the loads that is on, in a static solve.
GRAVITY = 6  # Three.
HEADER = 9  # Where the coordinates begin.
