"""Questions about the shapes of a run: what rays hit, and how far apart two shapes are."""
