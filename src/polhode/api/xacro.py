"""`read_xacro`."""

from collections.abc import Collection, Mapping
from numbers import Real
from os import PathLike
from typing import TypedDict, Unpack

import numpy as np

from polhode.aliases import FilePath, RotationLike, Vector
from polhode.api.model import Model
from polhode.api.urdf import Packages, read_urdf
from polhode.arguments import Arguments, shown


class _UrdfOptions(TypedDict, total=False):
    packages: Packages | None
    gravity: Vector
    position: Vector
    rotation: RotationLike | None
    quaternion_wxyz: Vector | None
    ignore: str | Collection[str]
    keep: str | Collection[str]
    repair_inertia: bool
    convex: bool
    max_bytes: int
    max_links: int


def read_xacro(
    path: FilePath,
    floating: bool = False,
    *,
    arguments: Mapping[str, str | float | FilePath] | None = None,
    **options: Unpack[_UrdfOptions],
) -> Model:
    """The robot of a xacro template, as `read_urdf` gives that of its expansion. It needs the extra `xacro`.

    A template is a program: its expressions run as Python, and it can read files and the environment. Read only
    those that you trust.

    arguments: the values of its `$(arg name)`: text, numbers, booleans or paths.
    options: those of `read_urdf`. `packages=` also serves `$(find package)`.

    ROS's own `xacro` package expands it, and needs no ROS. An argument that the template does not use gives a
    warning. The lines that messages name are those of the expansion.
    """
    from polhode.io.urdf.template import Template

    given = Arguments("read_xacro")
    if arguments is not None and not isinstance(arguments, Mapping):
        given.refuse(f"arguments is {shown(arguments)}. Give a dictionary {{name: value}}.")
    texts = {}
    for name, value in (arguments or {}).items():
        if not isinstance(name, str) or not isinstance(value, (str, Real, np.bool_, PathLike)):
            given.refuse(
                f"arguments holds {shown(name)}: {shown(value)}. Give names with text, numbers or booleans."
            )
        texts[name] = str(value).lower() if isinstance(value, (bool, np.bool_)) else str(value)
    return read_urdf(Template(given.file(path, "a xacro file"), texts), floating, **options)
