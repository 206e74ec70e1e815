"""Many worlds in one compiled loop.

A step with contact uses no vector lanes. Its kernels are a sixth of a quadruped's step, and the rest branches
on each world's own points and modes. On four lanes, handing the kernels' thousand results to each world costs
more than it saves: the step is a tenth slower.
"""
