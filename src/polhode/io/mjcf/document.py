"""An MJCF file and those that it includes, as one tree of checked tags."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, NoReturn, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from polhode.arguments import shown
from polhode.errors import ModelError
from polhode.io.mjcf.schema import FEATURE_OF_TAG, FEATURES, KNOWN
from polhode.io.urdf.packages import MeshFinder
from polhode.io.urdf.tags import MOST_DEPTH, Source, Tag, nearest, read_tags
from polhode.symbolic.scalar import Array

T = TypeVar("T")
_LARGEST = 1e15  # Far above any mass, length or gain, and low enough that no product of them overflows.


class _File(Source):
    """An included one leaves its warnings with the first."""

    format = "MJCF"

    def __init__(self, path: Path, first: Source | None = None) -> None:
        super().__init__(path)
        self._first = first

    def note(self, kind: str, case: str) -> None:
        if self._first is None:
            super().note(kind, case)
        else:
            self._first.note(kind, f"{case} in {self.path.name}")


class Item(Tag):
    """A tag, with the kinds of attribute that MJCF has."""

    __slots__ = ()

    @property
    def items(self) -> list["Item"]:
        return cast(list[Item], self.children)

    def each(self, name: str) -> list["Item"]:
        return cast(list[Item], self.all(name))

    def having(self, attributes: dict[str, str]) -> "Item":
        return Item(self.name, attributes, self.line, self.source, self.owner, self.children)

    def has(self, attribute: str) -> bool:
        return attribute in self.attributes

    def word(self, attribute: str, default: str = "") -> str:
        return self.attributes.get(attribute, default)

    def choice(self, attribute: str, choices: str) -> str:
        """The first is the default."""
        known = choices.split()
        if (word := self.word(attribute, known[0]).strip()) not in known:
            self.refuse(f"{attribute} is {shown(word)}. Give one of {', '.join(known)}.")
        return word

    def flag(self, attribute: str, default: bool = False) -> bool:
        return self.choice(attribute, "true false" if default else "false true") == "true"

    def numbers(
        self, attribute: str, count: int, default: ArrayLike | None = None, *, finite: bool = True
    ) -> Array:
        values = Tag.numbers(self, attribute, count, default)
        if (most := np.abs(values).max(initial=0.0)) > _LARGEST:
            self.refuse(
                f"{attribute} holds {most:g}, past the limit of {_LARGEST:g}. Check it, or change units."
            )
        return np.where(np.abs(values) < _LARGEST**-3, 0.0, values)

    def row(self, attribute: str) -> Array:
        """However many numbers it has."""
        return self.numbers(attribute, len(self.word(attribute).split()), ())

    def leading(self, attribute: str, defaults: Sequence[float] | Array) -> Array:
        """Those that it gives take the place of the first defaults."""
        if len(own := self.row(attribute)) > len(defaults):
            self.refuse(f"{attribute} has {len(own)} numbers. Give at most {len(defaults)}.")
        return np.concatenate([own, defaults[len(own) :]])

    def whole(self, attribute: str, default: int) -> int:
        if (value := self.number(attribute, default)) % 1:
            self.refuse(f"{attribute} is {value:g}. Give a whole number.")
        return int(value)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """What an element refuses is given this file and line."""
        try:
            yield
        except ModelError as error:
            if ", line " in str(error):
                raise
            self.source.refuse(self.line, str(error))


class Named(Generic[T]):
    """The things of one kind that have names."""

    def __init__(self, kind: str) -> None:
        self._kind, self.by_name = kind, dict[str, T]()

    def add(self, item: Item, thing: T, name: str = "") -> T:
        if name := name or item.word("name"):
            if name in self.by_name:
                item.refuse(f"there is already a {self._kind} named {shown(name)}. Rename one of them.")
            self.by_name[name] = thing
        return thing

    def get(self, item: Item, attribute: str) -> T:
        if not item.has(attribute):
            item.text(attribute)  # It refuses.
        if (name := item.word(attribute)) not in self.by_name:
            hint = nearest(name[:100], list(self.by_name)[:1000]) or f" Give the name of a {self._kind}."
            item.refuse(f"{attribute} is {shown(name)}, but no {self._kind} has that name.{hint}")
        return self.by_name[name]


class Document:
    """It gathers the features that are not read, so that one error names them all."""

    def __init__(self, path: Path, folders: Sequence[Path], ignored: Collection[str], max_bytes: int) -> None:
        self.source, self.ignored = _File(path), ignored
        packages = [folder for folder in path.resolve().parents if os.path.isfile(folder / "__init__.py")]
        self._finder, self._max_bytes, self._bytes = MeshFinder(path, {}, [*folders, *packages]), max_bytes, 0
        self._unread: dict[str, str] = {}
        self._included: set[Path] = set()
        root = self._read(self.source)
        if root.name != "mujoco":
            other = " Read it with read_urdf." if root.name == "robot" else " Give an MJCF file."
            root.refuse(f"its root is <{root.name}>, and not <mujoco>.{other}")
        self.root = self._item(root, "", (path.resolve(),), 0)
        for item in self.section("extension"):
            if not item.word("plugin").startswith("mujoco.sensor."):  # A sensor changes no physics.
                self.unread(item, "plugin", f"the plugin {shown(item.word('plugin'))}")

    def section(self, name: str) -> list[Item]:
        """What all the sections of this name hold."""
        return [item for section in self.root.each(name) for item in section.items]

    def merged(self, items: Sequence[Item]) -> Item:
        """Later attributes replace earlier ones."""
        return (items or [self.root])[-1].having({k: v for item in items for k, v in item.attributes.items()})

    def find(self, item: Item, name: str, folder: str = "") -> Path:
        """From the first file's folder, or else from that of the file that names it."""
        first, own = (source.path.absolute().parent for source in (self.source, item.source))
        name = name.replace("\\", "/")
        if "://" in name or "://" in folder:
            raise FileNotFoundError("is a network address, and nothing is fetched")
        places, faults = dict.fromkeys([first / folder / name, own / folder / name, own / name]), []
        for place in places:
            try:
                return self._finder.find(str(place))
            except (OSError, ValueError) as error:
                faults.append(str(error))
        outside = [
            f"{fault}. folders= tells read_mjcf where else it may look"
            for fault in faults
            if "outside" in fault
        ]
        raise FileNotFoundError(outside[0] if outside else f"was not found; looked for {next(iter(places))}")

    def unread(self, item: Tag, feature: str, detail: str = "") -> None:
        if feature not in self.ignored:
            place = f"{item.source.path}, line {item.line}: {item.owner or f'<{item.name}>'}"
            self._unread.setdefault(feature, f"{place} has {detail or FEATURES[feature]}")

    def refuse_unread(self) -> None:
        if self._unread:
            raise ModelError(
                f"{'; '.join(self._unread.values())}. That changes the physics, and is not read. To do without "
                f"it, give ignore={list(self._unread)}."
            )

    def _read(self, source: Source) -> Tag:
        self._bytes += source.path.stat().st_size
        if source is not self.source and self._bytes > self._max_bytes:
            raise ModelError(
                f"{self.source.path} has {self._bytes:,} bytes with {source.path.name}, and the limit is "
                f"{self._max_bytes:,}. If it is meant so, raise max_bytes=."
            )
        return read_tags(source, self._max_bytes)

    def _item(self, tag: Tag, parent: str, files: tuple[Path, ...], depth: int) -> Item:
        attributes = {name: text for name, text in tag.attributes.items() if text.strip()}
        owner = f"{tag.name} {shown(attributes['name'])}" if "name" in attributes else ""
        item = Item(tag.name, attributes, tag.line, tag.source, owner)
        known = KNOWN.get(f"{parent}/{tag.name}" if depth else "mujoco")
        known = known if parent in ("", "sensor") else known or KNOWN.get(tag.name)
        for name in attributes:
            if known and name not in known[0] and not name.startswith(("xmlns", "xsi:")):
                self._unknown(item, f"the attribute {name!r}", name, known[0])
        for child, own_files, own_depth in self._children(tag, files, depth + 1):
            if known is None or child.name in known[1]:
                inner = tag.name if known or tag.name == "sensor" else ""
                item.children.append(self._item(child, inner, own_files, own_depth))
            elif child.name in FEATURE_OF_TAG:
                self.unread(child, FEATURE_OF_TAG[child.name])
            else:
                self._unknown(child, f"no place in <{tag.name}>", child.name, known[1])
        return item

    def _unknown(self, tag: Tag, fault: str, name: str, known: Collection[str]) -> None:
        if "unknown" not in self.ignored:
            hint = nearest(name[:40].lower(), known) or " Correct it."
            tag.refuse(
                f"<{tag.name}> has {fault}, by MJCF's rules.{hint} ignore=['unknown'] skips such names."
            )

    def _children(
        self, tag: Tag, files: tuple[Path, ...], depth: int
    ) -> Iterator[tuple[Tag, tuple[Path, ...], int]]:
        """With each include's content in its place. `files` are those that lead to a tag."""
        for child in tag.children:
            if max(depth + 1, len(files)) > MOST_DEPTH:
                child.refuse(
                    f"tags or includes are nested deeper than the limit of {MOST_DEPTH}. Flatten them."
                )
            if child.name == "include":
                path = self._include(Item(child.name, child.attributes, child.line, child.source, ""), files)
                root = self._read(_File(path, self.source))
                yield from self._children(root, (*files, path.resolve()), depth)
            else:
                yield child, files, depth

    def _include(self, item: Item, files: tuple[Path, ...]) -> Path:
        def refuse(fault: str) -> NoReturn:
            item.refuse(f"the included file {shown(item.text('file'))} {fault}.")

        try:
            path = self.find(item, item.text("file"))
        except FileNotFoundError as error:
            refuse(str(error))
        if (real := path.resolve()) in files:
            cycle = " > ".join(file.name for file in (*files[files.index(real) :], real))
            refuse(f"includes itself, in the cycle {cycle}. Remove one of these includes")
        if real in self._included:
            refuse("is included twice. Keep one")
        self._included.add(real)
        return path


class Names:
    """MJCF has a name space for each tag, and a model one for each kind of element."""

    def __init__(self, reserved: Mapping[str, Collection[str]]) -> None:
        self._taken = {kind: set(names) for kind, names in reserved.items()}
        self._counts: dict[tuple[str, str], int] = {}

    def free(self, kind: str, wanted: str) -> str:
        """That name, or the first of "name (2)" and so on that is neither taken nor reserved."""
        taken, name = self._taken.setdefault(kind, set()), wanted
        while name in taken:
            self._counts[kind, wanted] = count = self._counts.get((kind, wanted), 1) + 1
            name = f"{wanted} ({count})"
        taken.add(name)
        return name
