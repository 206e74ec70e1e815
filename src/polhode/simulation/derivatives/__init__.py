"""Derivatives of a run by its parameters: it keeps a journal, and programs replay that with tangents or adjoints."""
