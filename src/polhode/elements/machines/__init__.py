"""Parts of machines: ropes and gears."""
