"""Derivatives of a run by its parameters: it keeps a journal, and programs replay that with tangents or adjoints.

- Tangents and adjoints are one program, read in two directions. So they agree to rounding, and each method is
  written once more and not twice.
- Implicit steps and contact forces are roots of equations, with their modes held. The implicit function
  theorem then needs no derivative of a solver's iterations.
- A fixed time step is replayed pass by pass, since its passes stop short of a root. Its length has slopes
  after an event, since it ends on the grid. To leave out either would be an error of first order.
- A spline or an ellipsoid is a cubic patch about the point that the run's own search finds. One law then
  serves every pair of features, and two corrections make its slopes exact.
- Each step estimates its error in the slopes, and is divided if that is large.
- Instants that coincide are checked to stay together. Otherwise the result depends on their order, and has no
  derivative.
- Every quantity has a derivative by the code that reads it (`history.py`). What NumPy does there is sums and
  products, so differences lose only rounding.
- Equilibria, modes and starts are differenced between converged solutions (`neighbours.py`). An equilibrium
  with friction is defined by its solver's path.
"""
