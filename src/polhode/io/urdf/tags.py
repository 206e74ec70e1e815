"""A URDF file as tags that know their line, and the complaints about it."""

import difflib
import math
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn, TypeAlias
from xml.parsers import expat

import numpy as np
from numpy.typing import ArrayLike

from polhode.arguments import shown
from polhode.errors import ModelError, ModelWarning
from polhode.symbolic.scalar import Array

MOST_DEPTH = 64
_COMMENT = re.compile(rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|(<!--.*?-->)|<!--.*", re.DOTALL)
_LATE_DECLARATION = re.compile(rb"\A(\xef\xbb\xbf)?(\s+)(<\?xml\s[^>]*>)")
_NUMBER = re.compile(r"[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity|nan)", re.I)
_XACRO = "this is a xacro template. Expand it first, if you trust it: use read_xacro, or the option --xacro."

_Content: TypeAlias = tuple[str, dict[str, str], list["_Content"]]  # A tag's name, attributes and children.


class Source:
    """The file being read. Its warnings are gathered, so that each kind is given once."""

    format = "URDF"

    def __init__(self, path: Path) -> None:
        self.path = path
        self._noted: dict[str, dict[str, None]] = {}

    def refuse(self, line: int, message: str) -> NoReturn:
        raise ModelError(f"{self.path}, line {line}: {message}")

    def note(self, kind: str, case: str) -> None:
        """`kind` is a sentence with {} where the cases go."""
        self._noted.setdefault(kind, {})[case] = None

    def warn(self, *, in_full: str = "") -> None:
        for kind, cases in self._noted.items():
            most = len(cases) if kind == in_full else 3
            more = f"; and {len(cases) - most} more" if len(cases) > most else ""
            message = kind.replace("{}", "; ".join(list(cases)[:most]) + more)
            warnings.warn(f"{self.path}: {message}", ModelWarning, stacklevel=3)


def nearest(name: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean {near!r}?" for near in difflib.get_close_matches(name, list(known), 1))


@dataclass(slots=True)
class Tag:
    """`owner` names the link or joint that it is, or is part of."""

    name: str
    attributes: dict[str, str]
    line: int
    source: Source
    owner: str
    children: list["Tag"] = field(default_factory=list)

    @property
    def place(self) -> str:
        return f"{self.owner or f'<{self.name}>'} (line {self.line})"

    def refuse(self, message: str) -> NoReturn:
        self.source.refuse(self.line, f"{self.owner}: {message}" if self.owner else message)

    def note(self, kind: str, detail: str = "") -> None:
        self.source.note(kind, self.place + (f": {detail}" if detail else ""))

    def all(self, name: str) -> list["Tag"]:
        return [child for child in self.children if child.name == name]

    def optional(self, name: str) -> "Tag | None":
        found = self.all(name)
        for other in found[1:]:
            if other._content() != found[0]._content():
                other.refuse(f"<{name}> is given twice, first on line {found[0].line}. Keep one.")
        return found[0] if found else None

    def _content(self) -> _Content:
        return self.name, self.attributes, [child._content() for child in self.children]

    def required(self, name: str) -> "Tag":
        if (child := self.optional(name)) is None:
            found = difflib.get_close_matches(name, [child.name for child in self.children], 1)
            remedy = f"Correct <{found[0]}>." if found else "Add it."
            self.refuse(f"<{self.name}> lacks <{name}>. {remedy}")
        return child

    def expects(self, children: str = "", attributes: str = "") -> None:
        """Unknown names are other programs' business, unless they look like slips of the pen."""
        for known, names in (
            (children.split(), [(child, child.name) for child in self.children]),
            (attributes.split(), [(self, name) for name in self.attributes]),
        ):
            for tag, name in names[:1000]:
                unknown = () if name in known else known
                for near in difflib.get_close_matches(
                    name[:40].lower(), unknown, 1, 0.8 - 0.15 * (len(name) < 5)
                ):
                    tag.note(
                        "these names are not URDF's, and are skipped: {}.", f"{name!r}, perhaps for {near!r}"
                    )

    def text(self, attribute: str) -> str:
        text = self.attributes.get(attribute, "").strip()
        if not text and attribute in self.attributes:
            self.refuse(f"<{self.name}> has an empty {attribute}. Fill it in.")
        if not text:
            self.refuse(f'<{self.name}> lacks {attribute}. Add {attribute}="...".')
        if "${" in text:
            self.refuse(f"{attribute} is {shown(text)}, so {_XACRO}")
        return text

    def numbers(
        self, attribute: str, count: int, default: ArrayLike | None = None, *, finite: bool = True
    ) -> Array:
        if default is not None and attribute not in self.attributes:
            return np.array(default, dtype=float)
        what = self.name if attribute == "value" else f"{self.name} {attribute}"
        words = (text := self.text(attribute)).split()
        if "$(" in text:
            self.refuse(f"{what} is {shown(text)}, so {_XACRO}")
        if not all(map(_NUMBER.fullmatch, words)):
            self.refuse(
                f"{what} {shown(text)} is not {'a number' if count == 1 else f'{count} numbers'}. Write a "
                "decimal point, no unit, and spaces between numbers."
            )
        if len(words) != count:
            self.refuse(f"{what} needs {count} number{'s' * (count > 1)}, got {len(words)}: {shown(text)}.")
        values = [float(word) for word in words]
        if any(math.isnan(x) or (finite and not abs(x) < 1e100) for x in values):
            self.refuse(f"{what} must be finite, got {shown(text)}. Correct it.")
        return np.array(values)

    def number(self, attribute: str, default: float | None = None, *, finite: bool = True) -> float:
        return self.numbers(attribute, 1, None if default is None else [default], finite=finite).item()

    def not_negative(self, attribute: str, default: float | None = None) -> float:
        if (value := self.number(attribute, default)) < 0:
            what = self.name if attribute == "value" else attribute
            self.refuse(f"{what} must be finite and not negative, got {value:g}. Correct it.")
        return value


def read_tags(source: Source, max_bytes: int) -> Tag:
    path = source.path
    if (size := path.stat().st_size) > max_bytes:
        raise ModelError(
            f"{path} has {size:,} bytes, and the limit is {max_bytes:,}. If it is meant so, raise max_bytes=."
        )
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror}.") from error
    return _Parser(source).parse(_as_xml(source, content))


def _as_xml(source: Source, content: bytes) -> bytes:
    """Forgive what other readers do: anything in a comment, and a late declaration. Lines keep their numbers."""
    bare = _COMMENT.sub(lambda found: b" " + b"\n" * found[1].count(b"\n") if found[1] else found[0], content)
    if _LATE_DECLARATION.match(bare) and b"<!--" in content[: content.index(b"<?xml")]:
        source.note("a comment stands before {}, which other programs refuse.", "the XML declaration")
    return _LATE_DECLARATION.sub(rb"\1\3\2", bare)


class _Parser:
    def __init__(self, source: Source) -> None:
        self._source, self._open = source, [Tag("", {}, 0, source, "")]
        self._expat = parser = expat.ParserCreate()
        parser.StartElementHandler = self._start
        parser.EndElementHandler = lambda _: self._open.pop()
        parser.StartDoctypeDeclHandler = self._doctype

    def parse(self, content: bytes) -> Tag:
        if not content.strip():
            self._source.refuse(1, f"the file is empty. Give a file of {self._source.format}.")
        try:
            self._expat.Parse(content, True)
        except (expat.ExpatError, LookupError, ValueError) as error:
            if isinstance(error, ModelError):
                raise
            last = self._open[-1]
            within = f", inside the <{last.name}> of line {last.line}" if last.line else ""
            fault = expat.ErrorString(error.code) if isinstance(error, expat.ExpatError) else error
            self._source.refuse(
                self._expat.ErrorLineNumber,
                f"this is not well-formed XML: {fault} at column {self._expat.ErrorColumnNumber + 1}{within}. "
                "Check the quotes and closing tags there, and that the file is saved as UTF-8.",
            )
        return self._open[0].children[0]

    def _doctype(self, name: str, system_id: str | None, public_id: str | None, has_subset: bool) -> None:
        if system_id or public_id or has_subset:
            self._source.refuse(
                self._expat.CurrentLineNumber,
                f"{self._source.format} files may not declare entities, or point outside the file. Remove the DOCTYPE.",
            )

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        line, parent = self._expat.CurrentLineNumber, self._open[-1]
        if len(self._open) > MOST_DEPTH:
            self._source.refuse(line, f"tags are nested deeper than the limit of {MOST_DEPTH}. Flatten them.")
        if name.startswith("xacro:") and not any(tag.name == "gazebo" for tag in self._open):
            self._source.refuse(line, f"it has <{name}>, so {_XACRO}")
        named = len(self._open) == 2 and "name" in attributes
        owner = f"{name} {shown(attributes['name'].strip())}" if named else parent.owner
        parent.children.append(tag := Tag(name, attributes, line, self._source, owner))
        self._open.append(tag)
