"""A double-acting hydraulic cylinder with its valves."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from math import nan
from typing import Any

import numpy as np

from polhode.aliases import Number, Vector
from polhode.arguments import Arguments, shown
from polhode.compiler.user_function import Returns, call_user
from polhode.elements.connector import Connector
from polhode.elements.element import Element
from polhode.elements.equations import Equations, World
from polhode.elements.node import Node
from polhode.elements.readings import Reading, checked_reads, elements_of, readings
from polhode.spatial.vectors import norm
from polhode.symbolic.functions import below, less, maximum, minimum, rate, sqrt, where
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array

_LAMINAR_FRACTION = (
    1e-5  # Of the supply pressure: below this drop the flow is linear, so its slope is finite.
)


@dataclass
class HydraulicActuator(Connector):
    """A cylinder between two markers, with the pressures P₀ (extending) and P₁ (retracting) as states.

    With the travel s = |p_WB - p_WA| - retracted_length and the valve openings aᵢ in [-1, 1]:

        tension = A₁ P₁ - A₀ P₀ + damping ds/dt
        Qᵢ = aᵢ nominal_flow √(supply_pressure - Pᵢ),  or  aᵢ nominal_flow √(Pᵢ - tank_pressure) if aᵢ < 0
        dP₀/dt = (Q₀ - A₀ ds/dt) / C₀        dP₁/dt = (Q₁ + A₁ ds/dt) / C₁

    The roots keep their argument's sign. The capacity is Cᵢ = Hᵢ / bulk_modulus, for the `hose_volumes`
    Hᵢ (m³). With a `stroke` (m), the chambers' volumes V₀ = A₀ s and V₁ = A₁ (stroke - s) count too:
    Cᵢ = (Hᵢ + Vᵢ) / bulk_modulus + Vᵢ / cylinder_bulk_modulus + Hᵢ / hose_bulk_modulus.
    `areas` are in m², pressures and moduli in Pa, and `nominal_flow` in m³/(s √Pa). `valves` is two
    numbers or `f(t, *reads)`. There are no end stops: give a joint `limits=`.
    A travel so far past the stroke that a capacity vanishes ends the run.
    What the oil does to the piston is booked as work.
    Source: Rahikainen, González, Naya, Sopanen and Mikkola, Multibody Syst. Dyn. 50 (2020).
    """

    _: KW_ONLY
    areas: Vector
    hose_volumes: Any
    bulk_modulus: Number
    nominal_flow: Number
    supply_pressure: Number
    tank_pressure: Number = 0.0
    pressures: Any = (0.0, 0.0)
    valves: Vector | Callable[..., Vector] = (0.0, 0.0)
    damping: Number = 0.0
    retracted_length: Number = 0.0
    stroke: Number | None = None
    cylinder_bulk_modulus: Any = None
    hose_bulk_modulus: Any = None
    reads: Any = ()

    kind = "force"
    _first_values = ("pressures",)

    def _check(self, given: Arguments) -> None:
        def check(valves: Array) -> None:
            if np.abs(valves).max() > 1:
                given.refuse(f"valves is {shown(valves)}. Give openings from -1 (tank) to 1 (supply).")

        super()._check(given)
        for name in ("areas", "hose_volumes", "pressures", *([] if callable(self.valves) else ["valves"])):
            setattr(
                self, name, given.array(name, getattr(self, name), "two numbers, one for each chamber", (2,))
            )
        for name in ("areas", "hose_volumes"):
            for value in getattr(self, name):
                given.positive(f"one of the {name}", value)
        for name in ("bulk_modulus", "nominal_flow", "supply_pressure"):
            setattr(self, name, given.positive(name, getattr(self, name)))
        for name in ("stroke", "cylinder_bulk_modulus", "hose_bulk_modulus"):
            if getattr(self, name) is not None:
                setattr(self, name, given.positive(name, getattr(self, name)))
        for name in ("tank_pressure", "damping", "retracted_length"):
            setattr(self, name, given.not_negative(name, getattr(self, name)))
        if not callable(self.valves):
            given.require(check, self.valves)
        self.reads = checked_reads(given, self.reads)
        self._record.sizes.append(self._span_as_built())
        self._oil = self._owned(Node.states(self.pressures, value_of(self.supply_pressure)))

    def _needs(self) -> Sequence[Element]:
        return [*super()._needs(), *elements_of(self.reads)]

    def _reading(self) -> Reading:
        return Reading(pressures=self._oil.v)

    def _equations(self, world: World) -> Equations:
        travel = norm(self.b.position - self.a.position) - self.retracted_length
        speed, P, A = rate(travel), self._oil.v, self.areas
        valves = self.valves
        if callable(valves):
            wanted = call_user(valves, (world.t, *readings(self.reads)), Returns(2, "two valve openings"))
            valves = [minimum(maximum(opening, -1.0), 1.0) for opening in wanted]
        flows = np.array([self._flow(valves[i], P[i]) for i in (0, 1)])
        capacities = np.array([where(below(0.0, C), C, nan) for C in self._capacities(travel)])
        P_rate = (flows + A * np.array([-speed, speed])) / capacities
        push, drag = A[0] * P[0] - A[1] * P[1], self.damping * speed
        return Equations(
            applied=[(speed, push)],
            damping=[(speed, -drag)],
            rows=[(self._oil, P_rate)],
            acts_on=self.b,
            outputs={
                "travel": travel,
                "tension": drag - push,
                "pressures": P,
                "pressure_rates": P_rate,
                "flows": flows,
            },
        )

    def _why_not_finite(self) -> str:
        if self.stroke is None:
            return super()._why_not_finite()
        return "is so far past its stroke that a chamber has no oil left. Give its joint limits=, or close its valves."

    def _flow(self, opening: Any, pressure: Any) -> Any:
        drop = where(less(opening, 0.0), pressure - self.tank_pressure, self.supply_pressure - pressure)
        laminar = _LAMINAR_FRACTION * self.supply_pressure
        return opening * self.nominal_flow * drop / sqrt(sqrt(drop * drop + laminar * laminar))

    def _capacities(self, travel: Any) -> Array:
        hoses = self.hose_volumes
        chambers = (
            np.zeros(2) if self.stroke is None else self.areas * np.array([travel, self.stroke - travel])
        )
        walls = ((chambers, self.cylinder_bulk_modulus), (hoses, self.hose_bulk_modulus))
        return (hoses + chambers) / self.bulk_modulus + sum(V / K for V, K in walls if K is not None)
