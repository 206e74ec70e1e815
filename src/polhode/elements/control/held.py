"""Hidden elements that keep a run's changes in its state: a parameter's present value, and what is active."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from polhode.arguments import Arguments
from polhode.elements.element import Element
from polhode.elements.equations import Effort, Equations, ReflectedInertia, Term, World
from polhode.elements.node import Kind, Node
from polhode.spatial.vectors import IDENTITY, ZERO
from polhode.symbolic.functions import where
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Array, Real
from polhode.symbolic.tree import map_numbers

_EXERTED = ("force", "torque", "effort", "tension")  # In the names of the outputs that a release makes zero.


@dataclass
class Hidden(Element):
    """It is in a run's system, and in no model. It has one node."""

    name = None

    def _terms(self) -> Sequence[Term]:
        return ()

    @property
    def node(self) -> Node:
        return self._record.nodes[0]


@dataclass
class HeldParameter(Hidden):
    parameter: Parameter

    kind = "parameter"

    def _check(self, given: Arguments) -> None:
        given.label = f"Parameter {self.parameter.name!r}"
        self._owned(Node.held([self.parameter]))


def may_read_held(element: Element) -> bool:
    """Whether all that its parameters do is done by its laws."""
    is_rigid_body = element.kind == "body" and not element._meshed
    return not element._many_termed and (is_rigid_body or element.kind not in _BEYOND_LAWS)


_BEYOND_LAWS = ("body", "obstacle", "contact", "water", "sensor", "parameter", "switch")


@dataclass
class Switch(Hidden):
    """Its node begins with 1 while the element is active. For a weld, the pose that it keeps follows."""

    element: Element

    kind = "switch"

    def _check(self, given: Arguments) -> None:
        element, active = self.element, self.element._record.active
        given.label = f"switch of {element!r}"
        pose: Sequence[Real] | Array = []
        if ends := element._welded_ends():
            a, b = (end._as_built() for end in ends)
            pose = (
                np.r_[ZERO, IDENTITY.ravel()]
                if active
                else relative_pose(a.position, a.rotation, b.position, b.rotation)
            )
        self._owned(Node.held([float(active), *pose]))

    def switched(self, term: Term) -> Term:
        return Term(
            _switched_weld if self.element._welded_ends() else _switched,
            (term.law, *term.arguments, self.node),
        )


def relative_pose(p_WA: Array, R_WA: Array, p_WB: Array, R_WB: Array) -> Array:
    """B's position and rotation in A, as twelve numbers."""
    return np.concatenate([R_WA.T @ (p_WB - p_WA), (R_WA.T @ R_WB).ravel()])


def _switched_weld(world: World, law: Callable[..., Equations], joint: Element, switch: Node) -> Equations:
    a, b = vars(joint)["_ends"]
    moved = joint._with(vars(joint) | {"_ends": (a._moved(switch.q[1:4], switch.q[4:].reshape(3, 3)), b)})
    return _switched(world, law, moved, switch)


def _switched(world: World, law: Callable[..., Equations], *arguments: object) -> Equations:
    """Bounded and friction rows stay as they are: the contact solver leaves them out."""
    *own, switch = arguments
    assert isinstance(switch, Node)
    equations, active = law(world, *own), switch.q[0]

    def masked(values: Real) -> Real:
        return map_numbers(lambda x: where(active, x, 0.0), np.array(values, dtype=object))[()]

    def efforts(pairs: Sequence[Effort]) -> list[Effort]:
        return [(rate, masked(force)) for rate, force in pairs]

    inertia = equations.inertia
    return replace(
        equations,
        inertia=ReflectedInertia(*map(masked, vars(inertia).values()))
        if isinstance(inertia, ReflectedInertia)
        else inertia,
        elastic=masked(equations.elastic),
        potential=masked(equations.potential),
        applied=efforts(equations.applied),
        damping=efforts(equations.damping),
        conservative=efforts(equations.conservative),
        rows=[
            (node, values if node.kind is Kind.TURNS else masked(values)) for node, values in equations.rows
        ],
        aligned=where(active, equations.aligned, 1.0),
        outputs={
            name: masked(values) if any(word in name for word in _EXERTED) else values
            for name, values in equations.outputs.items()
        },
    )
