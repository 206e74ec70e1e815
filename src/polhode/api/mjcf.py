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

    `model.controls` has a number for each actuator, and `model.keyframes` the file's states by name.
    Contact, limits, joint friction and equalities are rigid, so what only tunes MuJoCo's solver is passed over.

    ignore: what to do without. It takes the features that are otherwise refused, such as "fluid", "flex" and
        "plugin"; and "limits", "damping", "friction", "contact", "equality" and "sensors".
    folders: where else files may be opened, beside the file's own folder, the one above it and its package.
    max_bytes, max_bodies: a larger model is refused. The bytes of included files count too.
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
