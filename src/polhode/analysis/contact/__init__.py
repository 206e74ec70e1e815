"""Limits, dry friction and contact between shapes, for statics and linearisation. All is in absolute coordinates."""
