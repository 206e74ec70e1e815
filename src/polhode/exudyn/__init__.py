"""Run Exudyn scripts on polhode: `import polhode.exudyn as exu`. It has no solver of its own.

The names here and in the submodules are Exudyn's, and Exudyn's own manual describes them. The submodules are
`utilities`, `itemInterface`, `basicUtilities`, `advancedUtilities`, `rigidBodyUtilities`, `graphics`,
`graphicsDataUtilities`, `beams`, `FEM`, `plot`, `solver`, `symbolic` and `interactive`.

`symbolic` has the functions of numbers, such as `sign` and `IfThenElse`. `FEM` reads Abaqus's and Ansys's exports
of up to 2 GiB, NGSolve's meshes, and its own `.npz` files, which run no code. Abaqus's input files are read as
for a `FlexibleBody`, with hexahedra too. `systemData` and the sensor and solution files have Exudyn's layout.

`mbs.result` is the last solve as a `Result` or a `State`, and `mbs.model` is the system as a `Model`. The
result's ledger books as work what a user's force function does, and what a spring does beyond the gradient of its
energy.

# Names in Exudyn and in polhode

The right column is what to write in a native model. The front end keeps Exudyn's own law where that differs: its
springs leave out the couples that Exudyn's leave out, and the damping of its contacts can pull.

| Exudyn | polhode |
|---|---|
| `ObjectGround` | `model.ground` |
| `ObjectMassPoint`, `ObjectMassPoint2D` | `PointMass` |
| `ObjectMass1D`, `ObjectRotationalMass1D` | `Slider`, `Rotor` |
| `ObjectRigidBody`, on any of its three nodes | `RigidBody`, whose inertia is about the centre of mass |
| `ObjectRigidBody2D` | `PlanarBody`, likewise |
| `ObjectANCFCable2D`, `ObjectALEANCFCable2D` | `Cable2D`, with `formulation="ancf"`, `"ale"` |
| `ObjectBeamGeometricallyExact2D` | `Beam2D` |
| `ObjectBeamGeometricallyExact`, `ObjectANCFBeam` | `Beam`, with `formulation="exact"`, `"ancf"` |
| `ObjectFFRFreducedOrder`, `ObjectFFRF`; `FEMinterface` | `FlexibleBody` |
| `MarkerBodyRigid`, and the other markers of a position or a frame | `body.at(position, rotation=, transform=)` |
| `LoadForceVector`, `LoadTorqueVector`; `bodyFixed` | `Force`, `Torque`; `local=` |
| `LoadMassProportional` | `Model(gravity=)`, `DistributedLoad` |
| `SpringDamper`, `CartesianSpringDamper`, `LinearSpringDamper`, `TorsionalSpringDamper` | the same names |
| `RigidBodySpringDamper` | `Bushing` |
| `ConnectorGravity`, `HydraulicActuatorSimple` | `Gravitation`, `HydraulicActuator` |
| `RevoluteJointZ`, `RevoluteJoint2D` | `Revolute` |
| `PrismaticJointX`, `PrismaticJoint2D` | `Prismatic` |
| `SphericalJoint`, `GenericJoint` | `Spherical`, `GenericJoint` |
| `DistanceConstraint`, `RollingDiscJoint` | `Distance`, `RollingDisc` |
| `CoordinateConstraint`, `CoordinateVectorConstraint` | `Motion`, `Coupling`, `Constraint` |
| `CoordinateSpringDamper`, `LoadCoordinate` | `JointSpringDamper`, `Actuator` |
| `RollingDiscPenalty`, `ObjectContactConvexRoll` | `RollingDiscContact`, `ConvexRollContact` |
| `ObjectContactCurveCircles` | `CurveCirclesContact` |
| `ObjectContactSphereSphere`, `ObjectContactSphereTorus` | `SphereSphereContact`, `SphereTorusContact` |
| `ObjectContactSphereTriangle` | `SphereTriangleContact` |
| sensors, `Get…Output` | `result[x]`, for any element or marker, after the run |
| `SolveDynamic`, `SolveStatic` | `simulate`, `solve_static` |
| `ComputeODE2Eigenvalues`, `ComputeLinearizedSystem` | `modes`, `linearize` |
| `ComputeSystemDegreeOfFreedom` | `model.check()` |
| `SetPreStepUserFunction` | `Sampled`, or `Simulation.advance` with `inputs=` in a loop; `stop_when` to end a run |
| `activeConnector` | `Event`, with `engage=` and `release=` |
| `SolutionViewer`, `PlotSensor` | `result.show()`, `result.plot()` |

# Exudyn's integrators

- `GeneralizedAlpha`, the default, runs as "alpha", with the same step and spectral radius.
- `TrapezoidalIndex2` and `useNewmark` run as "alpha" at half the step, with the spectral radius 0.9.
- `ExplicitEuler`, `ExplicitMidpoint`, `RK33`, `RK44` and `VelocityVerlet` run as Runge–Kutta of order 4, at the
  same step.
- `RK67` runs as "rk", of order 8, at the same step.
- `ODE23`, `DOPRI5` and `DVERK6` run as adaptive "rk", at a tolerance of 1e-9 or the script's tighter one. With a
  pre-step function they have a fixed step.

With `adaptiveStep`, a step whose Newton iteration fails is halved, up to 14 times and no further than
`minimumStepSize`. A pre-step function is still called once for the whole step. Settings for Newton's method,
Newmark's parameters, the linear solver, threads and real time are accepted and have no effect. Redundant
constraints need no setting, and explicit methods also take joints.

# Pre-step and post-step functions

A pre-step function is compiled if it only sets variables that already hold numbers, loads, the values of springs,
valve openings, supply pressures and constraints' offsets. It then runs as a `Sampled` law does, with the step as
its period. What it sets is the value for the end of the coming step. A constraint's offset follows a smooth curve
through its last four values, so that the reaction has the curvature in it.

One that prints, fills a list, sets a flag, or reads a reaction or an acceleration is called as Python, as is
every post-step function. The script then runs as a live `Simulation` does, with those values as its inputs, and
Python takes most of the time. Changing any other parameter, or the coordinates, builds the model again, which is
far slower still.

# Differences from Exudyn

These defects of Exudyn 1.13.6 are not copied:

- After `SolveStatic`, its multipliers and joint forces have the opposite sign. Here they have the sign of
  dynamics.
- A force through a `MarkerBodyRigid` on an `ObjectFFRF` adds arbitrary forces to its mesh. Here it acts on the
  frame.
- Its `ObjectANCFBeam` has a singular rotary inertia, which depends on the beam's direction. Here it is ½∫ (J_zz
  ṙ_y² + J_yy ṙ_z²) dx.
- Its `ObjectContactSphereTorus` has a wrong gap outside the torus's middle plane. Here the gap is exact.
- Its `ObjectContactCurveCircles` takes the slip with a wrong lever and no spin, and `contactModel=1` can give
  NaN. Here the slip is that at the contact, and friction turns the circle.
- A sphere that strikes within its first step has no impact speed, since the data node's gap of 0 counts as
  closed. So it ignores `restitutionCoefficient`, and rebounds at full speed, or barely with a
  `minimumImpactVelocity`. Here it rebounds as at any later time, as it does in Exudyn given
  `dataInitialCoordinates=[1, 0, 0, 0]`.
- Its `MarkerBodyRigid` does not work on an `ObjectBeamGeometricallyExact2D`. Here it does.
- Its `ObjectFFRFreducedOrder` moves differently on a `NodeRigidBodyRxyz` than on Euler parameters. Here all nodes
  give the latter's motion.
- A spring on an `ObjectMassPoint` with a ground node moves its other end the wrong way, and a weight on it fails.
  Here the point is part of the ground.
- Its `TrapezoidalIndex2` ignores a `GenericJoint`'s `offsetUserFunction`, and its `AddObjectFFRF` drops
  `gravity`. Here both act.
- With `initialRotationMatrix`, its `CreateRigidBody` starts with another angular velocity than it is given. Here
  it has the one given.

Other differences:

- Gaps at joints are closed before the run, with a warning above 1e-3. Exudyn closes them by an impulse in its
  first step, or keeps them under `useIndex2Constraints`.
- Accelerations and reactions are solved afresh at each output time, so they do not ring. Initial accelerations
  are always computed.
- Contacts follow the true gap, whatever their data node says at the start. Spheres that overlap take their impact
  speed from it. The `discontinuous` settings have no effect, and `postNewtonStepUserFunction` renews its data
  once a step.
- With `minimumImpactVelocity=0`, spheres that close at no speed get no damping from `restitutionCoefficient`. In
  Exudyn that damping grows without bound as the step shrinks. Give a minimum, and the two agree.
- `SolveStatic` goes downhill to a stable equilibrium, where Exudyn may stop at an unstable one.
- A rotation matrix within 2e-3 of orthonormal becomes the nearest rotation. A worse one is refused.
- Nodal stresses of NGSolve's meshes are averaged with other weights, and differ by about 1 %.
- `SC.visualizationSettings` and `SC.renderer` accept anything, and open no window. `SolutionViewer` opens
  polhode's viewer in a terminal or a notebook, and otherwise returns at once. Texts and
  `graphicsDataUserFunction` are not drawn.
- The outputs and the data node of an inactive connector may differ. It exerts no force in either.
- An unknown entry in an item's dictionary is refused, where Exudyn ignores it. The old entries `graphicsData`,
  `color`, `drawSize`, `show` and a marker's `bodyFixed=False` are accepted.
- Euler parameters keep their length under `addConstraintEquation=False` too. Only their multiplier is left out.
- `objectIsInitialized` and a `GenericJoint`'s `offsetUserFunction_t` have no effect. Exudyn ignores the latter
  too, or fails on it under `TrapezoidalIndex2`.
- Solution files are always text, and are written when the solve ends or fails.

# Checks against Exudyn

The tests run each item on both engines, with its parameters off their defaults, and twelve random assemblies.

Sixteen short scripts from the `TestModels` and `Examples` of Exudyn's repository, picked by name, were run once
on both engines. Thirteen ran at the first try. The other three needed a mass point on a ground node, old
dictionary entries and `symbolic.sign`, and run now.

| Largest difference in the final coordinates, or eigenvalues | Scripts |
|---|---|
| under 1e-4 | 12 |
| 1e-3 to 2e-3; under 4e-4 at an eighth of the step | 3 |
| of order 1, as Exudyn's `RK67` loses an orbit; 2e-5 at an eighth of the step | 1 |

The scripts are not in polhode's repository. They were retyped in short, with the same physics. One end time was
cut, and two user functions got their `itemNumber`. For Exudyn alone, calls to its window were removed, and names
that 1.13.6 has dropped were replaced in eight scripts.
"""

import importlib
from typing import Any

from polhode.errors import ModelError, SolverError
from polhode.exudyn._containers import HT, ArrayList, BeamSection, BeamSectionGeometry, MatrixContainer
from polhode.exudyn._files import SHARED, config
from polhode.exudyn._modules import SUBMODULES, refuse_missing
from polhode.exudyn._names import (
    INVALID,
    ConfigurationType,
    CrossSectionType,
    DynamicSolverType,
    ItemType,
    JointType,
    LinearSolverType,
    LoadIndex,
    MarkerIndex,
    NodeIndex,
    NodeType,
    NotImplementedFeatureError,
    ObjectIndex,
    OutputVariableType,
    SensorIndex,
)
from polhode.exudyn._settings import Ignored, SimulationSettings
from polhode.exudyn._system import MainSystem, Print
from polhode.exudyn._system_container import SystemContainer
from polhode.exudyn.solver import (
    ComputeLinearizedSystem,
    ComputeODE2Eigenvalues,
    ComputeSystemDegreeOfFreedom,
    SolveDynamic,
    SolverSuccess,
    SolveStatic,
)

__version__ = "1.13.6"  # The version of Exudyn whose behaviour this follows.

sys, variables = SHARED
Vector2DList = Vector3DList = Vector6DList = Matrix3DList = Matrix6DList = ArrayList
VisualizationSettings = Ignored
StartRenderer = StopRenderer = DoRendererIdleTasks = IsRendererActive = Ignored()
RequireVersion = SetOutputPrecision = SetLinalgOutputFormatPython = SetPrintDelayMilliSeconds = Ignored()
SetWriteToFile = SuppressWarnings = InfoStat = Ignored()
experimental, special = Ignored(), Ignored()


def InvalidIndex() -> int:
    """The index of no item."""
    return INVALID


def GetVersionString(addDetails: bool = False) -> str:
    """The version of Exudyn whose behaviour this follows."""
    return __version__ + " (polhode)" * addDetails


def SetWriteToConsole(flag: bool) -> None:
    """Whether `Print` prints."""
    config.printToConsole = flag


config.Version = GetVersionString


def __getattr__(name: str) -> Any:
    if name not in SUBMODULES:
        refuse_missing(name, globals())
    return importlib.import_module(f"{__name__}.{name}")


__all__ = [
    "HT",
    "BeamSection",
    "BeamSectionGeometry",
    "ComputeLinearizedSystem",
    "ComputeODE2Eigenvalues",
    "ComputeSystemDegreeOfFreedom",
    "ConfigurationType",
    "CrossSectionType",
    "DynamicSolverType",
    "InvalidIndex",
    "ItemType",
    "JointType",
    "LinearSolverType",
    "LoadIndex",
    "MainSystem",
    "MarkerIndex",
    "Matrix3DList",
    "Matrix6DList",
    "MatrixContainer",
    "ModelError",
    "NodeIndex",
    "NodeType",
    "NotImplementedFeatureError",
    "ObjectIndex",
    "OutputVariableType",
    "Print",
    "SensorIndex",
    "SimulationSettings",
    "SolveDynamic",
    "SolveStatic",
    "SolverError",
    "SolverSuccess",
    "SystemContainer",
    "Vector2DList",
    "Vector3DList",
    "Vector6DList",
    "config",
]
