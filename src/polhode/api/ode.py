"""`model.ode()`."""

from polhode.analysis.first_order import FirstOrder
from polhode.analysis.smooth import Clearance
from polhode.api.carried import bringing
from polhode.api.state import State, state_of, whole_state
from polhode.arguments import Arguments
from polhode.elements.bodies.body import Body
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.runtime.core.dynamics import PROJECT
from polhode.simulation.gaps import refuse_gaps
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Array
from polhode.system.system import System


class RightHandSide:
    """dy/dt = f(t, y) for a model, on its compiled kernels."""

    def __init__(self, ground: Body, equations: FirstOrder, carried: dict[Parameter, float]) -> None:
        self._ground, self._equations, self._carried = ground, equations, carried

    def __call__(self, t: float, y: Array) -> Array:
        return self._equations.rates(t, y)

    def state(self, t: float, y: Array) -> State:
        """The state that y stands for."""
        state = state_of(self._ground, self._equations.problem.system, self._equations.state(t, y))
        return bringing(state, self._carried)


def right_hand_side(
    ground: Body, system: System, start: State | None, carried: dict[Parameter, float]
) -> tuple[RightHandSide, Array]:
    given = Arguments("model.ode")
    problem, x = AbsoluteProblem(system), whole_state(given, "start", start, system)
    for node, owner in zip(system.layout.nodes, system.layout.owners, strict=True):
        if owner.kind in ("sampled", "event"):
            given.refuse(f"{owner!r} acts at instants, which f(t, y) cannot. Use simulate.")
        if node.is_memory:
            given.refuse(
                f"{owner!r} remembers its past, such as its speed of impact, which f(t, y) cannot. Give it "
                "damping= in place of restitution= or plasticity, or use simulate."
            )
    problem.count_turns(x)
    refuse_gaps(problem, x, after_a_run=start is not None)
    clearance = Clearance(given, problem)
    clearance.check(x)
    problem.serve(PROJECT, x)
    equations = FirstOrder(problem, x, clearance)
    return RightHandSide(ground, equations, carried), equations.start.copy()
