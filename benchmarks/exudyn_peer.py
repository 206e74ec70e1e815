"""The benchmark models in Exudyn, used as a black box through its public interface.

Exudyn runs its fast build with modified Newton, and reuses its sparse pattern. Each benchmark gives it the
best of its node types and linear solvers for the case.
"""

import contextlib
import io
import sys

import numpy as np

sys.exudynFast = True  # Selects its build without range checks; it must come before the import.
with contextlib.redirect_stdout(io.StringIO()):
    import exudyn as exu
    from exudyn import itemInterface as items
    from exudyn import rigidBodyUtilities as rigid


class Twin:
    """The same bodies and joints as a polhode model of rigid or planar bodies, hinges and ball joints."""

    def __init__(self, model, node="lie"):
        self.container = exu.SystemContainer()
        self.mbs = mbs = self.container.AddSystem()
        self.numbers = {model.ground: mbs.AddObject(items.ObjectGround())}
        self.planar = all(type(body).__name__ == "PlanarBody" for body in model.bodies)
        for body in model.bodies:
            assert not body.center_of_mass.any()
            self.numbers[body] = self._planar_body(body) if self.planar else self._rigid_body(body, node)
            mass = mbs.AddMarker(items.MarkerBodyMass(bodyNumber=self.numbers[body]))
            mbs.AddLoad(items.LoadMassProportional(markerNumber=mass, loadVector=list(model.gravity)))
        for joint in model.joints:
            self._joint(joint)
        mbs.Assemble()

    def _planar_body(self, body):
        node = items.NodeRigidBody2D(
            referenceCoordinates=[*body.position[:2], body.angle],
            initialVelocities=[*body.velocity[:2], body.spin],
        )
        return self.mbs.AddObject(
            items.ObjectRigidBody2D(
                nodeNumber=self.mbs.AddNode(node), mass=body.mass, inertia=body.inertia[2, 2]
            )
        )

    def _rigid_body(self, body, kind):
        R, spin = np.array(body.rotation), body.angular_velocity
        if kind == "lie":
            turn, rates = rigid.RotationMatrix2RotationVector(R), body.local_angular_velocity
            node = items.NodeRigidBodyRotVecLG
        else:
            turn = rigid.RotationMatrix2EulerParameters(R)
            node, rates = items.NodeRigidBodyEP, rigid.AngularVelocity2EulerParameters_t(spin, turn)
        number = self.mbs.AddNode(
            node(referenceCoordinates=[*body.position, *turn], initialVelocities=[*body.velocity, *rates])
        )
        # It cannot take a thin rod's zero, which plays no part in these motions.
        moments = np.maximum(np.diag(body.inertia), 1e-2 * body.inertia.max())
        return self.mbs.AddObject(
            items.ObjectRigidBody(nodeNumber=number, mass=body.mass, inertia=[*moments, 0, 0, 0])
        )

    def _joint(self, joint):
        ends = (joint.a, joint.b)
        if self.planar or type(joint).__name__ == "Spherical":
            markers = [
                items.MarkerBodyPosition(
                    bodyNumber=self.numbers[m.body], localPosition=list(m.local_position)
                )
                for m in ends
            ]
            kind = items.ObjectJointRevolute2D if self.planar else items.ObjectJointSpherical
        else:
            x = np.cross(joint.axis, np.eye(3)[np.abs(joint.axis).argmin()])
            x /= np.linalg.norm(x)
            basis = np.column_stack([x, np.cross(joint.axis, x), joint.axis])
            poses = [
                exu.HT(rotation=m.local_rotation @ basis, translation=list(m.local_position)) for m in ends
            ]
            markers = [
                items.MarkerBodyRigid(bodyNumber=self.numbers[m.body], localHT=pose)
                for m, pose in zip(ends, poses, strict=True)
            ]
            kind = items.ObjectJointRevoluteZ
        self.mbs.AddObject(kind(markerNumbers=[self.mbs.AddMarker(marker) for marker in markers]))

    def solve(
        self,
        t_end,
        steps,
        *,
        solver="EigenSparse",
        redundant=False,
        radius=0.9,
        trapezoidal=False,
        newton=1e-8,
    ):
        settings = exu.SimulationSettings()
        integration = settings.timeIntegration
        integration.endTime, integration.numberOfSteps = t_end, steps
        integration.newton.useModifiedNewton = True
        integration.newton.relativeTolerance = newton
        integration.generalizedAlpha.spectralRadius = radius
        settings.solution.file.write = False
        settings.linearSolver.solverType = getattr(exu.LinearSolverType, solver)
        settings.linearSolver.reuseAnalyzedPattern = True
        settings.linearSolver.ignoreSingularJacobian = redundant
        method = (
            exu.DynamicSolverType.TrapezoidalIndex2 if trapezoidal else exu.DynamicSolverType.GeneralizedAlpha
        )
        self.mbs.SolveDynamic(settings, solverType=method, showHints=False)

    def position(self, marker):
        kind = exu.OutputVariableType.Position
        return np.array(
            self.mbs.GetObjectOutputBody(self.numbers[marker.body], kind, list(marker.local_position))
        )
