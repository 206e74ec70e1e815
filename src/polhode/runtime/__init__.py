"""The time loops, in Numba. They know arrays and the addresses of kernels, and no elements.

Each method is an entry of its own, since Numba is slow to compile deep call trees, and a run then loads only
what it uses. No index may be negative: `lowering/functions.py` removes Numba's test for that from every
access, so that LLVM can simplify the loops, and `x[-1]` reads outside the array. What Numba cannot say is a
`primitive`.

Events (`core/events.py`). A passage through a region shows as a kink in a switch's margin from far off,
whatever the region's size. So the stride is halved until each margin's bend is small beside the margin
itself. Divisors and logarithms in a user's condition are watched as margins too, as they turn that kink into
a spike. A held branch can give NaN past its guard, and the step is then shortened. Only a step that moves the
model by under a millionth of its size may let its switches go, since a longer one could leap over a whole
contact.

Singular positions (`core/driver.py`). With σ the constraints' least singular value, rounding in the
accelerations grows as 1/σ³, and shorter steps only come closer. The first round of refinement measures 1/σ²
at no cost. If a stage lands too close, the driver retries a little shorter, with a rising threshold, and the
error test allows for the noise that remains. Only rigid bodies' rows count for σ, and only in a model with
loops: a mesh's light rows would feign a singular position.
"""
