"""MJCF files: read into plain records, and then made into elements."""
