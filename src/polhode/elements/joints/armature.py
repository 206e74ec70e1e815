"""The inertia of a drive's rotor, as its joint feels it through the gears."""

from polhode.elements.equations import Equations, ReflectedInertia, World
from polhode.elements.joints.joint import Joint
from polhode.symbolic.scalar import Real


def armature_law(world: World, joint: Joint, armature: Real) -> Equations:
    _, rates = joint._coordinates(*joint._ends)
    energy = 0.5 * armature * (rates @ rates)
    turns = joint._coordinate_unit() == "rad"
    inertia = ReflectedInertia(0.0, energy) if turns else ReflectedInertia(energy, 0.0)
    return Equations(inertia, acts_on=joint._ends[1])
