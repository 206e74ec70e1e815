"""Where a URDF's mesh files are: beside it, or in packages, which are found as ROS finds them."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import unquote

from polhode.arguments import shown
from polhode.errors import ModelError

_ADDRESS = re.compile(r"(package|model|file)://(.*)|\$\(find ([^)]*)\)(.*)|\w\w+://.*", re.DOTALL)
_NAME_OR_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)|<name>\s*([^<\s]+)", re.DOTALL)
_MANIFEST_BYTES = 1 << 16  # The name comes first in it.
_MOST_FOLDERS = 20_000  # A workspace has some hundreds outside its packages; a whole disk would take minutes.


def _package_in(folder: Path) -> str | None:
    """The name of the package that this folder is, if it is one."""
    if os.path.isfile(manifest := folder / "package.xml") and os.access(manifest, os.R_OK):
        with manifest.open("rb") as file:
            names = filter(None, _NAME_OR_COMMENT.findall(file.read(_MANIFEST_BYTES)))
        return next(names, b"").decode(errors="replace") or folder.name
    return folder.name if os.path.isfile(folder / "manifest.xml") else None


def _packages_under(top: Path) -> dict[str, Path]:
    """At any depth and through links, but not within a package, nor in a folder that is hidden or marked."""
    found: dict[str, Path] = {}
    waiting, met = deque([top]), set[str]()
    while waiting and len(met) < _MOST_FOLDERS:
        folder = waiting.popleft()
        if (real := os.path.realpath(folder)) in met:
            continue
        met.add(real)
        _, folders, files = next(os.walk(folder), ("", [], []))
        if "CATKIN_IGNORE" in files:
            continue
        if name := _package_in(folder):
            found.setdefault(name, folder)
        elif "rospack_nosubdirs" not in files:
            waiting += (folder / name for name in sorted(folders) if not name.startswith("."))
    return found


def _listed(variable: str) -> list[Path]:
    return [Path(entry).absolute() for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _lies_in(path: Path, folders: list[Path]) -> bool:
    """A link may lead out to a file of its own name, as in a workspace that is installed by links."""
    real, written = path.resolve(), Path(os.path.normpath(path))
    return any(real.is_relative_to(folder.resolve()) for folder in folders) or (
        real.name == path.name
        and written.resolve() == real
        and any(written.is_relative_to(os.path.normpath(folder)) for folder in folders)
    )


class MeshFinder:
    """Finds only files that lie in the robot's own folders or packages, or in folders that the caller names."""

    def __init__(self, path: Path, packages: Mapping[str, Path], folders: Iterable[Path]) -> None:
        self._packages, self._folders = dict(packages), list(folders)
        # If the file is a link, its meshes may lie at either end.
        self._own = list(dict.fromkeys([path.resolve().parent, Path(os.path.abspath(path)).parent]))
        self._above = [above for folder in self._own for above in (folder, *folder.parents)]
        self._under = cache(_packages_under)

    @cached_property
    def _enclosing(self) -> list[tuple[str, Path]]:
        """The packages that the file lies in, by the name in their manifest."""
        return [(name, folder) for folder in self._above if (name := _package_in(folder))]

    def _places_of(self, package: str) -> Iterator[Path]:
        def within(folders: list[Path]) -> Iterator[Path]:
            for folder in folders:
                yield folder if folder.name == package else folder / package
                if package in self._under(folder):
                    yield self._under(folder)[package]

        if package in self._packages:
            yield self._packages[package]
        yield from within(self._folders)
        yield from (folder for folder in self._above if folder.name == package)
        yield from (folder for name, folder in self._enclosing if name == package)
        yield from (folder.parent / package for _, folder in self._enclosing)
        yield from within(_listed("ROS_PACKAGE_PATH"))
        yield from (prefix / "share" / package for prefix in _listed("AMENT_PREFIX_PATH"))

    def package(self, name: str) -> Path:
        """Its folder, whose files may be opened from now on."""
        for folder in filter(os.path.isdir, self._places_of(name)):
            self._packages[name] = folder
            return folder
        raise ModelError(
            f"no folder is known for the package {shown(name)}. Give it in packages=, or in ROS_PACKAGE_PATH."
        )

    def find(self, address: str) -> Path:
        """The file, or a `FileNotFoundError` that says why not."""
        match = _ADDRESS.fullmatch(address := address.replace("\\", "/"))
        scheme, rest = (match[1], match[2]) if match else ("file", address)
        if match and match[3] is not None:
            scheme, rest = "package", match[3] + match[4]
        if scheme is None:
            raise FileNotFoundError("is a network address, and nothing is fetched")
        if scheme == "file":
            # The folder above counts as the robot's own: urdf/ and meshes/ lie side by side.
            near = [*self._own, *(own.parent for own in self._own if len(own.parents) > 1)]
            enclosing = [folder for _, folder in self._enclosing]
            return _first(rest, near, [*near, *enclosing, *self._packages.values(), *self._folders], "")
        package, _, rest = rest.lstrip("/").partition("/")
        places = () if package in ("", ".", "..") else self._places_of(package)
        return _first(rest.lstrip("/"), filter(os.path.isdir, places), [], package)


def _first(name: str, starts: Iterable[Path], also_allowed: list[Path], package: str) -> Path:
    tried: dict[Path, None] = {}
    for start in starts:
        tried[start] = None
        for path in filter(os.path.isfile, (start / name, start / unquote(name))):
            if not _lies_in(path, [*tried, *also_allowed]):
                raise FileNotFoundError("lies outside the robot's folders, and is not opened")
            return path
    if not tried:
        raise FileNotFoundError(f"was not found: no folder is known for the package {shown(package)}")
    raise FileNotFoundError(f"was not found; looked in {', '.join(map(str, tried))}")
