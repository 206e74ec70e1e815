"""States over time, and what follows from them: quantities and the energy ledger."""
