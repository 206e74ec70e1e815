"""`read_urdf`."""

import os
from collections.abc import Collection, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import TypeAlias

from polhode.aliases import FilePath, RotationLike, Vector
from polhode.api.model import Model
from polhode.arguments import Arguments, shown
from polhode.spatial.rotations import checked_rotation

Packages: TypeAlias = Mapping[str, FilePath] | Sequence[FilePath] | FilePath
_IGNORABLE = ("limits", "damping", "friction", "mimic", "effort")


def read_urdf(
    path: FilePath,
    floating: bool = False,
    *,
    packages: Packages | None = None,
    gravity: Vector = (0.0, 0.0, -9.81),
    position: Vector = (0.0, 0.0, 0.0),
    rotation: RotationLike | None = None,
    quaternion_wxyz: Vector | None = None,
    ignore: str | Collection[str] = (),
    keep: str | Collection[str] = (),
    repair_inertia: bool = False,
    convex: bool = False,
    max_bytes: int = 16 << 20,
    max_links: int = 10_000,
) -> Model:
    """The robot of a URDF file, at rest, with each joint as near to zero as its limits allow.

    floating: whether the root link is free. Otherwise a joint named "mount" fixes it to the ground. A bare link
        named "world" is the ground itself.
    packages: where meshes are: `{package: folder}`, or one or more folders that hold packages or meshes.
    gravity: in m/s².
    position, rotation, quaternion_wxyz: the root link's pose, as a `RigidBody`'s.
    ignore: what to leave out, of "limits", "damping", "friction", "mimic" and "effort" (the joints'
        `rated_effort`).
    keep: the names of fixed joints that stay `Fixed` joints between two bodies, so that their loads can be read.
    repair_inertia: take the nearest possible moments of inertia for impossible ones, and list the changes.
    convex: whether meshes collide as their convex hulls, as in MuJoCo. Their own surfaces take up to about twice
        as long.
    max_bytes, max_links: a larger file is refused: by default over 16 MB or 10,000 links.

    **What the file becomes.** Where a link and a joint share a name, use `model.bodies[name]` and
    `model.joints[name]`.

    - Links joined by `fixed` joints become one `RigidBody`, named after the first. The others are markers on it,
      under their own names.
    - `revolute`, `continuous` and `prismatic` joints become a `Revolute` or a `Prismatic`, with rigid `limits`
      and dry `friction`. `result[joint]` has their `limit_effort` and `friction_effort`, and `result.impacts`
      lists each blow on a stop.
    - A `planar` joint becomes a `GenericJoint`, and a `floating` one no joint.
    - `damping` becomes a `JointSpringDamper` named `<joint>_damping`.
    - `mimic` becomes a `Gear` named `<joint>_mimic`, which feeds forces back.
    - `collision` becomes the body's `shape`. `visual` and `material` become its `visual`, with colours.
    - A limit's `effort` and `velocity` become the joint's `rated_effort` and `rated_speed`. They are infinite if
      left out, 0 or negative.
    - `transmission`, `gazebo`, `sensor` and the like are passed over.

    **Ratings.** The actuators and inputs on a joint are scaled by one factor, so that their sum keeps to its
    `rated_effort`. Their `effort` and their work in the ledger are the clipped ones. Nothing else is clipped, so
    an actuator on a leader drives the joints that mimic it within the leader's rating alone. `rated_speed` is
    only checked at the output times, when a result is printed.

    **Collisions.** Links that share a joint collide only under a `Contact` with `jointed=True`, or one whose
    `between` names just those two. Links that overlap in the pose that is returned here collide only under the
    latter, whatever a run's `start`. `Contact(exclude=[(model.bodies, model.bodies)])` leaves only the obstacles.

    **Meshes.** A `package://` path is looked for in `packages`, in a folder of that name above the file, in the
    package that holds the file and in its neighbours, and then in `ROS_PACKAGE_PATH` and `AMENT_PREFIX_PATH`. The
    folders of `packages` and `ROS_PACKAGE_PATH` are searched at any depth for a `package.xml` with that name, as
    ROS searches them. Only files in those folders, in the file's own and in the one above it are opened, and only
    for drawing or contact. A symbolic link may lead out of them to a file of its own name, as after
    `colcon build --symlink-install`. Nothing is fetched from a network.

    **Warnings.** Each of these oddities gives one `ModelWarning`, with the first few names and lines:

    - A mesh that is missing or of an unknown format is left out, and refused only if contact needs it. So is a
      `visual`, a `collision` or a colour with a fault in it.
    - A moving joint with no mass beyond it is locked.
    - A `revolute` or `prismatic` joint with no range, or with both limits 0, is unlimited.
    - A joint that mimics no moving joint is left free.
    - A link's impossible inertia is kept, if its body is possible as a whole.
    - A misspelt tag or attribute is skipped.

    **Errors.** A `ModelError` with the file and the line refuses a cycle, several roots, an unknown or repeated
    name, a malformed or infinite number in a mass or a joint, a negative mass, a body's impossible inertia, a
    zero axis, an unexpanded xacro file, a declaration of XML entities, and nesting deeper than 64.
    """
    from polhode.io.urdf.elements import Assembly
    from polhode.io.urdf.geometry import Geometry
    from polhode.io.urdf.masses import REPAIRED
    from polhode.io.urdf.packages import MeshFinder
    from polhode.io.urdf.robot import Pose, robot_of
    from polhode.io.urdf.tags import Source, nearest, read_tags
    from polhode.io.urdf.template import Template

    given = Arguments("read_urdf")
    if not isinstance(path, (str, os.PathLike)) or str(path).lstrip().startswith("<"):
        given.refuse(f"the path is {shown(path)}. Give the path of a URDF file.")
    ignore = [ignore] if isinstance(ignore, str) else ignore
    if not isinstance(ignore, (list, tuple, set, frozenset)) or any(x not in _IGNORABLE for x in ignore):
        given.refuse(f"ignore is {shown(ignore)}. Give any of {', '.join(map(repr, _IGNORABLE))}.")
    keep = [keep] if isinstance(keep, str) else keep
    if not isinstance(keep, Collection) or not all(isinstance(name, str) for name in keep):
        given.refuse(f"keep is {shown(keep)}. Give the names of fixed joints.")
    for name, flag in (("floating", floating), ("repair_inertia", repair_inertia), ("convex", convex)):
        if flag not in (True, False):
            given.refuse(f"{name} is {shown(flag)}. Give True or False.")
    for name, limit in (("max_bytes", max_bytes), ("max_links", max_links)):
        if not isinstance(limit, Integral) or limit < 1:
            given.refuse(f"{name} is {shown(limit)}. Give a whole number above zero.")
    base = Pose(given.vector("position", position), checked_rotation(given, rotation, quaternion_wxyz))
    source = path if isinstance(path, Template) else Source(given.file(path, "a URDF file"))
    model, finder = Model(gravity), MeshFinder(source.path, *_folders(given, packages))
    tags = source.tags(finder, max_bytes) if isinstance(source, Template) else read_tags(source, max_bytes)
    robot = robot_of(tags, max_links, ignore)
    for name in (name for name in keep if name not in robot.joints):
        inboard = [f" That link's joint is {x.name!r}." for x in robot.joints.values() if x.child == name]
        hint = "".join(inboard) or nearest(name, robot.joints) or " Give the names of fixed joints."
        given.refuse(f"keep holds {shown(name)}, which is no joint of {source.path.name}.{hint}")
    geometry = Geometry(robot.tag, finder, convex=bool(convex))
    assembly = Assembly(
        robot, geometry, model.ground, base, floating=floating, repair=repair_inertia, kept=keep
    )
    for element in assembly.elements():
        model.add(element)
    source.warn(in_full=REPAIRED)
    return model


def _folders(given: Arguments, packages: Packages | None) -> tuple[dict[str, Path], list[Path]]:
    def folder(value: FilePath | Sequence[FilePath]) -> Path:
        if not isinstance(value, (str, os.PathLike)) or not os.path.isdir(os.path.expanduser(value)):
            given.refuse(
                f"packages holds {shown(value)}, which is no folder. Give {{package: folder}}, or folders."
            )
        return Path(value).expanduser().absolute()

    if isinstance(packages, Mapping):
        return {name: folder(value) for name, value in packages.items()}, []
    listed = packages if isinstance(packages, (list, tuple)) else [] if packages is None else [packages]
    return {}, list(map(folder, listed))
