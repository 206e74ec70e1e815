import pytest

from polhode.simulation.worlds.group import WorldGroup


@pytest.fixture
def set_up(monkeypatch):
    """The systems of the worlds that have needed an integrator of their own."""
    systems, make = [], WorldGroup._new_integrator
    monkeypatch.setattr(WorldGroup, "_new_integrator", lambda self, x: systems.append(x) or make(self, x))
    return systems
