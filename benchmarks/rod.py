"""A spinning rod in a box with elastic walls: the energy error after 100 bounces, beside three peers.

Each peer gets the best of a few steps and stiffnesses. MuJoCo uses RK4, and Exudyn the trapezoidal rule.
"""

import time

import numpy as np
from timing import machine, table

import polhode as ph

G, HALF, LENGTH, INERTIA, ANGLE, VELOCITY, SPIN = 9.81, 1.0, 0.6, 0.03, 0.3, (3.0, 5.0), 9.0
RADIUS = 1e-3  # The peers' rods need a thickness. Their walls stand off by as much.
NORMALS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
BOUNCES = 100


def error(height, velocity, spin):
    """Relative to the energy above the floor, for 1 kg."""

    def energy(height, velocity, spin):
        return G * (height + HALF) + 0.5 * np.dot(velocity, velocity) + 0.5 * INERTIA * spin**2

    return abs(energy(height, velocity, spin) / energy(0, VELOCITY, SPIN) - 1)


def model_of_rod():
    model = ph.Model(gravity=(0, -G))
    for normal in NORMALS:
        model.add(ph.Obstacle(ph.Plane((*normal, 0), (*(-HALF * normal), 0))))
    model.add(ph.PlanarBody("rod", shape=ph.Rod(LENGTH), mass=1, velocity=VELOCITY, angle=ANGLE, spin=SPIN))
    model.add(ph.Contact(restitution=1))
    return model


def in_polhode(model, t_end):
    rod = ph.simulate(model, t_end, times=2).final["rod"]
    return error(rod.position[1], rod.velocity[:2], rod.spin)


def in_pymunk(t_end, step):
    import pymunk

    space, rod = pymunk.Space(), pymunk.Body(1, INERTIA)
    space.gravity, space.collision_slop = (0, -G), 1e-3
    rod.angle, rod.velocity, rod.angular_velocity = ANGLE, VELOCITY, SPIN
    shapes = [pymunk.Segment(rod, (-LENGTH / 2, 0), (LENGTH / 2, 0), RADIUS)]
    for normal in NORMALS:
        middle, along = -(HALF + RADIUS + 1) * normal, 3 * normal[::-1]
        shapes.append(pymunk.Segment(space.static_body, tuple(middle - along), tuple(middle + along), 1))
    for shape in shapes:
        shape.elasticity = 1
    space.add(rod, *shapes)
    for _ in range(round(t_end / step)):
        space.step(step)
    return error(rod.position.y, rod.velocity, rod.angular_velocity)


def in_mujoco(t_end, step, stiffness):
    import mujoco

    walls = "".join(
        f'<geom type="plane" size="0 0 1" zaxis="{x} {y} 0" pos="{-x * (HALF + RADIUS)} {-y * (HALF + RADIUS)} 0"/>'
        for x, y in NORMALS
    )
    model = mujoco.MjModel.from_xml_string(
        f"""<mujoco><option timestep="{step}" integrator="RK4" gravity="0 {-G} 0"/>
        <default><geom condim="1" solref="{-stiffness} 0" solimp="0.9999 0.9999 0.001"/></default>
        <worldbody>{walls}<body>
        <joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 1 0"/><joint axis="0 0 1"/>
        <inertial pos="0 0 0" mass="1" diaginertia="{INERTIA} {INERTIA} {INERTIA}"/>
        <geom type="capsule" size="{RADIUS}" fromto="{-LENGTH / 2} 0 0 {LENGTH / 2} 0 0"/>
        </body></worldbody></mujoco>"""
    )
    data = mujoco.MjData(model)
    data.qpos[2], data.qvel = ANGLE, (*VELOCITY, SPIN)
    mujoco.mj_step(model, data, round(t_end / step))
    while data.ncon:  # Its contacts store energy.
        mujoco.mj_step(model, data)
    return error(data.qpos[1], data.qvel[:2], data.qvel[2])


def in_exudyn(t_end, step, stiffness):
    from exudyn_peer import exu, items

    container = exu.SystemContainer()
    mbs = container.AddSystem()
    ground = mbs.AddMarker(items.MarkerBodyRigid(bodyNumber=mbs.AddObject(items.ObjectGround())))
    node = mbs.AddNode(
        items.NodeRigidBody2D(referenceCoordinates=[0, 0, ANGLE], initialVelocities=[*VELOCITY, SPIN])
    )
    rod = mbs.AddObject(items.ObjectRigidBody2D(nodeNumber=node, mass=1, inertia=INERTIA))
    weight = mbs.AddMarker(items.MarkerBodyMass(bodyNumber=rod))
    mbs.AddLoad(items.LoadMassProportional(markerNumber=weight, loadVector=[0, -G, 0]))
    thick = 0.05  # Its overlaps must stay within the spheres.
    for end in (-LENGTH / 2, LENGTH / 2):
        tip = mbs.AddMarker(items.MarkerBodyRigid(bodyNumber=rod, localPosition=[end, 0, 0]))
        for normal in NORMALS:
            middle, along = -(HALF + thick) * normal, 5 * normal[::-1]
            corners = [[*(middle - along), -1], [*(middle + along), -1], [*middle, 5]]
            memory = items.NodeGenericData(initialCoordinates=[1, 0, 0, 0], numberOfDataCoordinates=4)
            mbs.AddObject(
                items.ObjectContactSphereTriangle(
                    markerNumbers=[tip, ground],
                    nodeNumber=mbs.AddNode(memory),
                    sphereRadius=thick,
                    trianglePoints=exu.Vector3DList(corners),
                    contactStiffness=stiffness,
                )
            )
    mbs.Assemble()
    settings = exu.SimulationSettings()
    settings.timeIntegration.endTime, settings.timeIntegration.numberOfSteps = t_end, round(t_end / step)
    settings.timeIntegration.newton.useModifiedNewton = True
    settings.solution.file.write = False
    mbs.SolveDynamic(settings, solverType=exu.DynamicSolverType.TrapezoidalIndex2, showHints=False)
    state, rates = mbs.systemData.GetODE2Coordinates(), mbs.systemData.GetODE2Coordinates_t()
    return error(state[1], rates[:2], rates[2])


def row(name, run, *settings):
    """The settings that give the least error."""
    tries = []
    for own in settings:
        began = time.perf_counter()
        tries.append((run(**own), time.perf_counter() - began, own))
    least, seconds, best = min(tries, key=lambda one: one[0])
    described = ", ".join(f"{key} {value:g}" for key, value in best.items()) or "defaults"
    return name, f"{least:.0e}", f"{seconds:.2g} s", described


def main():
    print(machine())
    model = model_of_rod()
    t_end = ph.simulate(model, 60).impacts["time"][BOUNCES - 1 : BOUNCES + 1].mean()
    soft = [{"step": 1e-4, "stiffness": stiffness} for stiffness in (1e4, 1e5, 1e6)]
    table(
        ["Engine", "Relative energy error", "Time", "Best settings"],
        [
            row("polhode", lambda: in_polhode(model, t_end), {}),
            row("pymunk", lambda step: in_pymunk(t_end, step), {"step": 1e-3}, {"step": 1e-4}),
            row("MuJoCo", lambda **own: in_mujoco(t_end, **own), *soft),
            row("Exudyn", lambda **own: in_exudyn(t_end, **own), *soft),
        ],
    )


if __name__ == "__main__":
    main()
