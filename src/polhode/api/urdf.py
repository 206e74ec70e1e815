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

    Links that are fixed to each other become one body, named after the first; the others are markers on it.

    floating: whether the root link is free. Otherwise it is fixed to the ground.
    packages: where meshes are: `{package: folder}`, or one or more folders that hold packages or meshes.
    gravity: in m/s².
    position, rotation, quaternion_wxyz: the root link's pose, as a `RigidBody`'s.
    ignore: what to leave out, of "limits", "damping", "friction", "mimic" and "effort" (the joints' `rated_effort`).
    keep: the names of fixed joints that stay `Fixed` joints between two bodies, so that their loads can be read.
    repair_inertia: take the nearest possible moments of inertia for impossible ones, and list the changes.
    convex: whether meshes collide as their convex hulls, which is faster, and not as their own surfaces.
    max_bytes, max_links: a larger file is refused.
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
