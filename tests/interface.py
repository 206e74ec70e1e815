"""The public interface as lines of text. Run this to print it; `interface.txt` holds what was released."""

import ast
import dataclasses
import inspect
import textwrap

import polhode as ph
from polhode.api.by_world import ByWorld
from polhode.api.catalog import Catalog
from polhode.api.linear import ModeShape
from polhode.api.live_worlds import LiveWorlds
from polhode.api.ode import RightHandSide
from polhode.api.result import Stats
from polhode.api.swept import FinalStates, SweepStats
from polhode.api.touches import Columns, Touch
from polhode.trajectory.ledger import Energy
from polhode.trajectory.sensing.rays import Hits
from polhode.trajectory.sensing.separation import Separation

# Users are handed these and never make them, so their attributes are public and their constructors are not.
HANDED_OUT = (
    *(ph.Dynamics, ph.Frame, ph.Marker, ph.Mobility, ph.Modes, ph.Result, ph.Sketch),
    *(ph.State, ph.StateSpace, ph.StaticPath, ph.Sweep),
    *(ph.Campbell, ph.Derivative, ph.Fit, ph.Gradient, ph.Jacobians, ph.ModeSlopes, ph.Peak, ph.Postures),
    *(Catalog, Columns, Energy, FinalStates, ModeShape, RightHandSide, Stats, SweepStats, Touch),
    *(ByWorld, Hits, LiveWorlds, Separation),
)


def _is_set_on_self(node):
    return (
        isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self" and type(node.ctx) is ast.Store
    )


def _attributes(cls):
    """Those of the class, and those that its instances get."""
    names = set(dir(cls))
    for base in cls.__mro__:
        names |= set(inspect.get_annotations(base))
        for method in filter(inspect.isfunction, vars(base).values()):
            if method.__code__.co_filename.startswith(ph.__path__[0]):
                tree = ast.parse(textwrap.dedent(inspect.getsource(method)))
                names |= {x.attr for x in ast.walk(tree) if _is_set_on_self(x)}
    for private in (BaseException, tuple):
        names -= set(dir(private)) if issubclass(cls, private) else set()
    if dataclasses.is_dataclass(cls) and cls not in HANDED_OUT:
        names -= set(inspect.signature(cls).parameters)
    return sorted(name for name in names if not name.startswith("_"))


def members():
    """`{dotted name: the object}`, with None for plain data."""
    found = {name: getattr(ph, name) for name in ph.__all__} | {cls.__name__: cls for cls in HANDED_OUT}
    for name, cls in list(found.items()):
        for attribute in _attributes(cls) if inspect.isclass(cls) else ():
            member = getattr(cls, attribute, None)
            has_code = inspect.isroutine(member) or isinstance(member, property)
            found[f"{name}.{attribute}"] = member if has_code else None
    return dict(sorted(found.items()))


def signature_of(member):
    """Without annotations and `self`. None for what users do not call."""
    if not callable(member) or member in HANDED_OUT:
        return None
    if inspect.isclass(member) and issubclass(member, BaseException):
        return None
    parameters = inspect.signature(member).parameters.values()
    return inspect.Signature([p.replace(annotation=p.empty) for p in parameters if p.name != "self"])


if __name__ == "__main__":
    for name, member in members().items():
        print(f"{name}{signature_of(member) or ''}")
