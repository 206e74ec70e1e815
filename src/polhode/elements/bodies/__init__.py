"""Bodies: they own coordinates, state their kinetic energy, and say where a marker is."""
