"""Inverse kinematics of 1,000 poses that are drawn within a robot's limits, each from the pose as loaded.

It runs on one core. A pose counts as found if Pinocchio puts the tool within 1e-9 of it, and the joints are
within their limits.
"""

import time

import numpy as np
import pinocchio
from robot_peers import FILES, ROBOTS, read
from timing import machine, table

import polhode as ph

POSES = 1000
TOOLS = {"Panda": "panda_hand_tcp", "UR5": "tool0"}


def poses_by_pinocchio(twin, frame, coordinates):
    data, number = twin.createData(), twin.getFrameId(frame)
    found = []
    for q in coordinates:
        pinocchio.framesForwardKinematics(twin, data, q)
        found.append(data.oMf[number].homogeneous)
    return np.array(found)


def least_time(action, rounds=5):
    def timed():
        began = time.process_time()
        action()
        return time.process_time() - began

    return min(timed() for _ in range(rounds))


def row(name):
    path, tool = FILES[ROBOTS[name]], TOOLS[name]
    model, twin = read(path), pinocchio.buildModelFromUrdf(str(path))
    low, high = twin.lowerPositionLimit, twin.upperPositionLimit
    goals = poses_by_pinocchio(twin, tool, np.random.default_rng(1).uniform(low, high, (POSES, twin.nq)))

    def solve(goals):
        try:
            return ph.inverse_kinematics(model, {tool: (goals[..., :3, 3], goals[..., :3, :3])}, threads=1)
        except ph.UnreachableError as error:
            return error.result

    found = solve(goals)
    q = np.column_stack([found[model.joints[joint]].coordinate for joint in list(twin.names)[1:]])
    errors = np.abs(poses_by_pinocchio(twin, tool, q) - goals).max(axis=(1, 2))
    is_right = (errors <= 1e-9) & ((q >= low - 1e-12) & (q <= high + 1e-12)).all(axis=1)
    batch = least_time(lambda: solve(goals)) / POSES
    alone = least_time(lambda: [solve(goal) for goal in goals[:100]]) / 100
    return (
        name,
        f"{is_right.mean():.1%}",
        f"{errors[is_right].max():.0e}",
        f"{batch * 1e6:.0f}",
        f"{alone * 1e6:,.0f}",
    )


if __name__ == "__main__":
    print(f"{machine()}, Pinocchio {pinocchio.__version__}")
    table(("Robot", "Found", "Largest error", "In a batch, µs each", "One call, µs"), map(row, TOOLS))
