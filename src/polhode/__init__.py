"""Multibody dynamics, compiled from plain mathematics. The names here are the public interface."""

from polhode.analysis.mobility import Mobility
from polhode.api.campbell import Campbell, campbell
from polhode.api.derivative import Derivative
from polhode.api.dynamics import Dynamics, dynamics
from polhode.api.experiment import Experiment
from polhode.api.fit import Fit, fit
from polhode.api.flexible_body import FlexibleBody
from polhode.api.fmu import export_fmu
from polhode.api.gradient import Gradient, gradient
from polhode.api.jacobians import Jacobians
from polhode.api.kinematics import Postures, inverse_kinematics
from polhode.api.linear import Modes, StateSpace, linearize, modes
from polhode.api.mjcf import read_mjcf
from polhode.api.mode_slopes import ModeSlopes
from polhode.api.model import Model
from polhode.api.result import Result, load
from polhode.api.simulate import simulate
from polhode.api.simulation import Simulation
from polhode.api.state import State
from polhode.api.statics import StaticPath, assemble, solve_static, static_path
from polhode.api.sweep import sweep
from polhode.api.swept import Sweep
from polhode.api.urdf import read_urdf
from polhode.api.vectors import cross, dot, norm, unit
from polhode.api.xacro import read_xacro
from polhode.elements.bodies.planar_body import PlanarBody
from polhode.elements.bodies.point_mass import PointMass
from polhode.elements.bodies.rigid_body import RigidBody
from polhode.elements.bodies.rotor import Rotor
from polhode.elements.bodies.slider import Slider
from polhode.elements.contacts.contact import Contact
from polhode.elements.contacts.convex_roll import ConvexRollContact
from polhode.elements.contacts.curve_circles import CurveCirclesContact
from polhode.elements.contacts.obstacle import Obstacle
from polhode.elements.contacts.rolling_disc import RollingDiscContact
from polhode.elements.contacts.sphere_sphere import SphereSphereContact
from polhode.elements.contacts.sphere_torus import SphereTorusContact
from polhode.elements.contacts.sphere_triangle import SphereTriangleContact
from polhode.elements.control.conditions import Event
from polhode.elements.control.sampled import Noise, Sampled
from polhode.elements.flexible.beams import Beam, Beam2D, Cable2D
from polhode.elements.flexible.section import Section
from polhode.elements.forces.actuator import Actuator
from polhode.elements.forces.axis_springs import LinearSpringDamper, TorsionalSpringDamper
from polhode.elements.forces.ball_spring import BallSpringDamper
from polhode.elements.forces.buoyancy import Buoyancy
from polhode.elements.forces.bushing import Bushing, CartesianSpringDamper
from polhode.elements.forces.distributed_load import DistributedLoad
from polhode.elements.forces.drive import Drive
from polhode.elements.forces.force_element import ForceElement
from polhode.elements.forces.gravitation import Gravitation
from polhode.elements.forces.hydraulic_actuator import HydraulicActuator
from polhode.elements.forces.joint_spring import JointSpringDamper
from polhode.elements.forces.loads import Force, Torque
from polhode.elements.forces.muscle import Muscle
from polhode.elements.forces.polynomial_coupling import PolynomialCoupling
from polhode.elements.forces.routes import Wrapping
from polhode.elements.forces.spring_damper import SpringDamper
from polhode.elements.forces.tendon import Tendon
from polhode.elements.frame import Frame
from polhode.elements.joints.axial import Cylindrical, Prismatic, Revolute
from polhode.elements.joints.constraint import Constraint
from polhode.elements.joints.coupling import Coupling, Gear
from polhode.elements.joints.distance import Distance
from polhode.elements.joints.generic import Fixed, GenericJoint, Spherical
from polhode.elements.joints.motion import Motion
from polhode.elements.joints.rolling_disc import RollingDisc
from polhode.elements.joints.screw import Screw
from polhode.elements.joints.universal import Universal
from polhode.elements.machines.gear_mesh import GearMesh
from polhode.elements.machines.rope import Rope
from polhode.elements.machines.sheaves import Drum, Pulley
from polhode.elements.marker import Marker
from polhode.elements.ode import ODE
from polhode.elements.sensors.range_finder import RangeFinder
from polhode.elements.sensors.sensor import Sensor
from polhode.elements.water import Water, Wave
from polhode.errors import (
    DerivativeError,
    Interrupted,
    ModelError,
    ModelWarning,
    SlowFunctionWarning,
    SolverError,
    UnreachableError,
)
from polhode.shapes.compound import Compound, Part
from polhode.shapes.height_field import HeightField
from polhode.shapes.plane import Plane
from polhode.shapes.polyhedra import ConvexHull, Mesh
from polhode.shapes.profile import Profile
from polhode.shapes.solids import Box, Capsule, Cylinder, Ellipsoid, Rod, Sphere
from polhode.simulation.peaks import Peak
from polhode.spatial.inertia import MassProperties
from polhode.symbolic.parameter import Parameter
from polhode.tables.table import Table
from polhode.view.camera import Camera
from polhode.view.sketch import Sketch
from polhode.view.viewer import Viewer

__version__ = "0.1.0"

__all__ = [
    "ODE",
    "Actuator",
    "BallSpringDamper",
    "Beam",
    "Beam2D",
    "Box",
    "Buoyancy",
    "Bushing",
    "Cable2D",
    "Camera",
    "Campbell",
    "Capsule",
    "CartesianSpringDamper",
    "Compound",
    "Constraint",
    "Contact",
    "ConvexHull",
    "ConvexRollContact",
    "Coupling",
    "CurveCirclesContact",
    "Cylinder",
    "Cylindrical",
    "Derivative",
    "DerivativeError",
    "Distance",
    "DistributedLoad",
    "Drive",
    "Drum",
    "Dynamics",
    "Ellipsoid",
    "Event",
    "Experiment",
    "Fit",
    "Fixed",
    "FlexibleBody",
    "Force",
    "ForceElement",
    "Frame",
    "Gear",
    "GearMesh",
    "GenericJoint",
    "Gradient",
    "Gravitation",
    "HeightField",
    "HydraulicActuator",
    "Interrupted",
    "Jacobians",
    "JointSpringDamper",
    "LinearSpringDamper",
    "Marker",
    "MassProperties",
    "Mesh",
    "Mobility",
    "ModeSlopes",
    "Model",
    "ModelError",
    "ModelWarning",
    "Modes",
    "Motion",
    "Muscle",
    "Noise",
    "Obstacle",
    "Parameter",
    "Part",
    "Peak",
    "PlanarBody",
    "Plane",
    "PointMass",
    "PolynomialCoupling",
    "Postures",
    "Prismatic",
    "Profile",
    "Pulley",
    "RangeFinder",
    "Result",
    "Revolute",
    "RigidBody",
    "Rod",
    "RollingDisc",
    "RollingDiscContact",
    "Rope",
    "Rotor",
    "Sampled",
    "Screw",
    "Section",
    "Sensor",
    "Simulation",
    "Sketch",
    "Slider",
    "SlowFunctionWarning",
    "SolverError",
    "Sphere",
    "SphereSphereContact",
    "SphereTorusContact",
    "SphereTriangleContact",
    "Spherical",
    "SpringDamper",
    "State",
    "StateSpace",
    "StaticPath",
    "Sweep",
    "Table",
    "Tendon",
    "Torque",
    "TorsionalSpringDamper",
    "Universal",
    "UnreachableError",
    "Viewer",
    "Water",
    "Wave",
    "Wrapping",
    "assemble",
    "campbell",
    "cross",
    "dot",
    "dynamics",
    "export_fmu",
    "fit",
    "gradient",
    "inverse_kinematics",
    "linearize",
    "load",
    "modes",
    "norm",
    "read_mjcf",
    "read_urdf",
    "read_xacro",
    "simulate",
    "solve_static",
    "static_path",
    "sweep",
    "unit",
]
