"""An analysis that begins at a state takes the parameters that the state brings, and passes them on."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from polhode.api.state import State
from polhode.symbolic.parameter import Parameter, by_name, overrides, overriding

if TYPE_CHECKING:
    from polhode.api.model import Model


def carried_by(state: object, model: "Model") -> dict[Parameter, float]:
    """Those that its run, or its keyframe, has set. What is no state is refused elsewhere."""
    if not (isinstance(state, State) and state._restart.changed):
        return {}
    return state._restart.carried(model._system())


@contextmanager
def taking(values: Mapping[Parameter, float]) -> Iterator[None]:
    """A caller that varies one of them, as `campbell` does, has the last word."""
    with overriding({**values, **overrides()}):
        yield


def bringing(state: State, values: Mapping[Parameter, float]) -> State:
    """The state, from which a run then takes its own values of these parameters."""
    own = state._snapshot.parameters
    named = by_name({parameter: parameter for parameter in own}) if values else {}
    state._restart.changed = {name: own[p] for name, p in named.items() if p in values}
    return state
