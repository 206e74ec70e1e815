"""Bodies, joints and forces: one element, one file, mathematics only.

Elements cannot change. So a result is a snapshot for free, and a repeated run reuses all that was built. An
element keeps the call that made it (`recipe.py`): copying, replacing and including make it again, so nothing
derived goes stale. A new element with arguments in world axes needs a rule in `api/inclusion.py`.
"""
