"""Sparse LU, and the order of its pivots.

A model's matrices are [[M, Gᵀ], [G, 0]]. The order is that of minimum degree, with each multiplier after its
bodies and hubs last. If a model has loops, or a weak pivot as built, the factorisation is guarded:

- If a held motion has little or no inertia, GᵀWG is added to M. W lies midway between the island's heaviest
  and lightest parts.
- The multipliers' diagonal is shifted, by 1e-12 of its scale for the mass matrix and by 1e-9 for an iteration
  matrix. Refinement or Newton's method removes the shift's error.
- Self-stress, which only the shift holds, is filtered out. That gives the reactions of least norm, and keeps
  modified Newton stable.

So the time loop needs no pivoted fallback: a step whose Newton iteration fails is retried with fresh
matrices, or shortened. Statics and assembly, whose matrices can be indefinite, use SciPy's pivoted LU.

The contact solver's matrix changes its pattern with the contacts. For a tree it is factorised along its
elimination tree (`forest.py`), where a robot on a floor has no fill and a stack is a band. For free bodies it
is factorised in tiles (`tiled.py`): a body is one tile, so the pattern is the graph of the contacts.
"""
