"""The integration methods. Each is an entry that takes a step, or interpolates the last.

Off the constraints, redundant rows stop being redundant. So in a model with loops "rk" projects every stage,
with a shift that grows with the gap.

At a tight tolerance, a fast decay limits an explicit step well before stability does, so the usual test of
h|λ| misses stiffness. "rk" therefore also counts a step as stiff if its embedded method of order 3 would
nearly have kept the tolerance. "radau" gives way again if its steps are not twice as long.

A leapfrog step takes the forces with the matrix M + θ h C + β h² K, so stiff springs and dampers are
implicit. If its result is far from the forecast, it takes them again. A bounce, and a blow from too far to
foresee, are located on the step's interpolant. A step that does not converge is halved, and one in which
a body would slide off an edge is taken in parts. The steps after any of these end on the same grid of times.

The reasons for how the time steps treat contact:

- The two halves of `moreau.py` hold gaps and joints in position, and not only in velocity.
- A step's error includes that of the loads' own course in time, as if nothing held them. What sticks shows no
  acceleration, so steps would otherwise grow past the load that frees it.
- In a large island, the second half takes back none of the first's impulse. Redundant points would do so
  where nothing lifts.
- Newton's method solves in the coordinates, with A + Σ Jᵀ D J, and not on the rows, with J A⁻¹ Jᵀ. A fallen
  humanoid has more rows than coordinates.
- A stuck cone is a stiff spring from its last impulse. The matrix then stays positive definite, and the
  spring's give vanishes as the method converges. The fallbacks for modes that do not settle, an augmented
  Lagrangian and an interior-point method, cannot cycle.
- Outside a tree, a free body answers an impulse by its inverse mass, and a mechanism through the factorised
  matrix. Gauss–Seidel sweeps are finished by Newton's method, and an island that stands or rolls begins with
  it. Sweeps alone need 10⁷ rounds at a mass ratio of 10⁶.
- A heap that flows is only swept, along conjugate directions: its factors would fill in, and it has no exact
  motion to keep. One that is nearly still gets Newton's method, since sweeps that stop early act as springs,
  on which a stack would sway for ever.
- The forces of least norm are found only at samples and on falling asleep, as the motion does not depend on
  them.
- Locating impacts, and the solver's unusual work, are paid from a budget that simulated time refills. Chatter
  then leads to a spell of coarse steps and never to a hang, and no choice depends on the computer's clock.
"""
