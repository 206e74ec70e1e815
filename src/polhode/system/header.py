"""The places at the start of every state array, and in its holds. They are all that the runtime knows of a system."""

TIME = 0
LOCKED = 1  # Whether switches keep the modes that they are held in.
WEIGHTS = 2  # Three: those of ∂/∂a, ∂/∂v and ∂/∂q in an iteration matrix.
LOAD = 5  # The share of the loads that is on, in a static solve.
GRAVITY = 6  # Three.
HEADER = 9  # Where the coordinates begin.

# The numbers of a hold: a coordinate that limits or dry friction can keep at rest.
HELD = 0  # 1 or 0.
SIGN = 1  # Of its slip, if friction opposes one.
LEAST, MOST = 2, 3  # The efforts between which it stays held.
REVERSAL = 4  # The speed against `SIGN` at which the slip counts as over.
HOLD = 5
