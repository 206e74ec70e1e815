"""MJCF files: read into plain records, and then made into elements.

`skeleton.py` poses the records by itself, since rest lengths, anchors and damping ratios depend on the file's
own pose. A feature that is not read is noted on the way, so that one error names them all.
"""
