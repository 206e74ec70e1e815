"""`read_mjcf`."""

import os
from collections.abc import Collection, Sequence
from numbers import Integral
from pathlib import Path

from polhode.aliases import FilePath
from polhode.api.model import Model
from polhode.arguments import Arguments, shown

_PLURALS = {"plugins": "plugin", "flexes": "flex"}


def read_mjcf(
    path: FilePath,
    *,
    ignore: str | Collection[str] = (),
    folders: Sequence[FilePath] | FilePath = (),
    max_bytes: int = 16 << 20,
    max_bodies: int = 10_000,
) -> Model:
    """The model of an MJCF file, at rest, with each joint as near to its `ref` as its limits allow.

    `model.controls` has a number for each actuator in the file's order, and `model.keyframes` the file's states
    by name. Each of those brings its `ctrl` and its mocap poses, which overrule the model's own.

    ignore: what to do without. It takes the features that are otherwise refused, which are listed below; and
        "limits", "damping", "friction" (in joints and tendons), "contact", "equality" and "sensors". "margin"
        drops all margins. An actuator that is ignored keeps its control, and exerts nothing.
    folders: where else files may be opened, beside the file's own folder, the one above it, and a Python or ROS
        package that holds it.
    max_bytes, max_bodies: a larger model is refused: by default over 16 MB or 10,000 bodies. The bytes of
        included files count too, and there may be ten times as many geoms and sites as bodies. Nesting deeper
        than 64 and a cycle of includes are always refused.

    **What the file becomes.**

    - A `body` becomes a `RigidBody`, on a `Fixed` joint if it has no joint. One that never moves is a marker on
      the ground. A mocap body with no geom gets a `Force` of zero, which holds its parameters.
    - A `joint` becomes a `Revolute`, a `Prismatic` or a `Spherical`, whose coordinate is `qpos`. Between two
      joints of one body lies a massless body, `<body>/<joint>`.
    - A free joint becomes no joint; or, with an armature or friction, three slides and a ball.
    - `stiffness` and `damping` become `<joint>_spring` or `<joint>_damping`, and `gravcomp` a `Force`.
    - A `geom` becomes a part of its body's `shape`, and in groups 0 to 2 of its `visual`. It is an `Obstacle` if
      it never moves. A mesh collides as its hull.
    - `contype`, `conaffinity`, `condim`, `friction`, `priority`, `pair` and `exclude` become `Contact` rules. A
      rule holds for a whole body, so geoms that need another ride on a massless body, named after the first of
      them.
    - A `margin` narrows a joint's limits, or moves each face of a shape out. A box or a cylinder keeps sharp
      edges, so a corner stands out by up to 0.73 margins more than in MuJoCo. Without friction, a body whose
      joints keep its height over a plane does not meet that plane.
    - A `site` becomes a marker, and a `tendon` a `Tendon`.
    - `connect` becomes a `Spherical`, and `weld` a `Fixed`. A `joint` or `tendon` equality becomes a `Gear`, a
      `Motion`, a `Coupling` or a `PolynomialCoupling`.
    - `general`, `motor`, `position`, `velocity`, `intvelocity`, `damper`, `cylinder` and `muscle` become a
      `Drive`, whose `drive_force` is MuJoCo's `actuator_force`. A muscle with no `lengthrange` gets the lengths
      that its joints' limits allow. MuJoCo finds slightly more, because its limits give.
    - `actuatorfrcrange` becomes the joint's `rated_effort`.
    - A `sensor` becomes a `Sensor`, with a `value`. A `rangefinder` sees only geoms that collide or never move,
      and a plane has no edge.

    **Passed over.** Contact, limits, joint friction and equalities are rigid here, so what only tunes MuJoCo's
    solver has no effect: `solref`, `solimp`, `gap`, the time step, the integrator, `actearly` and the kind of
    friction cone. Nor do cameras, lights, textures, skins, a sensor's `noise`, `size` and `custom`.

    **Refused.** All else that changes the physics is refused, by one of these names, unless `ignore` has it:

    - In the model: `fluid`, `flex`, `plugin`, `attach`, `replicate` and `composite`; and `unknown`, for a name
      that MJCF does not have.
    - In actuators: `adhesion`, `dcmotor`, `orientation`, `pid`, `user` and `delay`; `dampratio` on a site; and
      `wrench`, for a force and a torque together on a free joint.
    - In the actuators' sum: `actuatorfrcrange` through a tendon or a site, or lopsided and on several; and
      `actuatorgravcomp` within such a range, or with actuation off.
    - In joints and tendons: `polynomial` stiffness or damping, `springyield`, `tensionref` and `capstan`; and
      `align` with keyframes.
    - In geoms: `anisotropy` of friction, `surfacevel`, `sdf`, `builtin` meshes and `fitaabb`; and `margin` on a
      mesh or a height field, beside a `rangefinder`, or in a `pair` if it is not the sum of its geoms' margins.

    **Warnings.** A `ModelWarning` names a mesh that is missing, unless its mass is needed, which is an error. It
    also names the sensors that are left out: those of cameras, distances, single contacts and a limit's depth,
    `insidesite`, `tactile`, `user` and `plugin`.
    """
    from polhode.io.mjcf.document import Document
    from polhode.io.mjcf.reading import contents_of
    from polhode.io.mjcf.schema import FEATURES, OPTIONAL

    given, known = Arguments("read_mjcf"), (*OPTIONAL, *FEATURES)
    if not isinstance(path, (str, os.PathLike)) or str(path).lstrip().startswith("<"):
        given.refuse(f"the path is {shown(path)}. Give the path of an MJCF file.")
    ignore = [ignore] if isinstance(ignore, str) else ignore
    if not isinstance(ignore, (list, tuple, set, frozenset)) or any(
        x not in (*known, *_PLURALS) for x in ignore
    ):
        given.refuse(f"ignore is {shown(ignore)}. Give any of {', '.join(map(repr, known))}.")
    listed = [folders] if isinstance(folders, str) or not isinstance(folders, Sequence) else folders
    for folder in listed:
        if not isinstance(folder, (str, os.PathLike)) or not os.path.isdir(os.path.expanduser(folder)):
            given.refuse(f"folders holds {shown(folder)}, which is no folder. Give folders.")
    for name, limit in (("max_bytes", max_bytes), ("max_bodies", max_bodies)):
        if not isinstance(limit, Integral) or limit < 1:
            given.refuse(f"{name} is {shown(limit)}. Give a whole number above zero.")
    allowed, ignored = (
        [Path(x).expanduser().absolute() for x in listed],
        {_PLURALS.get(x) or x for x in ignore},
    )
    document, model = Document(given.file(path, "an MJCF file"), allowed, ignored, max_bytes), Model()
    contents = contents_of(document, model.ground, max_bodies)
    model.gravity, model.controls, model.mocap = contents.gravity, contents.controls, contents.mocap
    model._keys = contents.keys
    for element, active in contents.elements:
        model.add(element, active=active)
    document.source.warn()
    return model
