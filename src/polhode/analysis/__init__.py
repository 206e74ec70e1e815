"""What can be asked of a system: its motion, its equilibria, its linearisation."""
