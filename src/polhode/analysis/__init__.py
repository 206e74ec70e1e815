"""What can be asked of a system without a run: its assembly, its equilibria, its linearisation.

A step of a static solve stops at a contact that the switches' margins show it would pass through.

Statics and linearisation take any `Problem`, though the public functions give them the absolute one. On a
tree they are about rest only, without contact: a moving state, a moving driver or a turning frame is refused.

`separation.py` takes out overlaps by Newton's method on the gaps, and then slides along the contacts to the
nearest state. Each step is a sparse quadratic minimum (`bounded.py`).
"""
