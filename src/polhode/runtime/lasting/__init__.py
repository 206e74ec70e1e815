"""Lasting contact under a smooth method: each point keeps its mode, and guards find when that ends.

`simulation/lasting.py` adds kernels to the method's plans, which give the touches' forces and losses. Then:

- `choice.py`, at each start, gives each closed point its features, which make it a smooth function of the
  poses. `consult.py` asks the solver of time stepping for the modes, so that there is only one Coulomb's law.
  Where it finds no answer, time stepping takes over.
- `forces.py`, at each stage, solves one small dense system for each island. Forces of least norm that leave
  their cones are no event, since other shares may still do, so the solver is asked.
- `margins.py` has the guards. If the stages show none near (`glimpses.py`), the step needs no interpolant.
  Otherwise `walk.py` locates the first.
- `upkeep.py`, before the next step, projects on the lines and renews the directions that a step holds.

Friction turns a slip at a rate of μ g over its speed, which is endless where the slip begins or ends. So a
slip keeps its line until it leaves it by more than noise, and one that begins and curves gets some short time
steps, which are implicit in its direction. Radau's matrix is dense and found by differences, since each
contact force answers every load.

A tree keeps its holds (`constraints/holds.py`) while no shapes touch, because they need no solve and run on
lanes. The method then goes on at its own order, and a release is an event. A declared row that is no multiple
of one coordinate cannot be a hold, nor can any row beside closing rows or shapes that touch: those are
touches. A limit that is clear is only a guard, so a tree without shapes or friction gets the contact solver
when a guard first trips.
"""
