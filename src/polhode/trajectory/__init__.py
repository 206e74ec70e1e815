"""States over time, and what follows from them: quantities and the energy ledger.

Samples hold only positions, velocities and the ledger. Accelerations and reactions are solved on demand, so
they are consistent, and free of the ringing of index 3. A callback's results are recorded.
"""
