"""A xacro template, expanded by the ROS project's own package. That runs the expressions in it."""

import threading
import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NoReturn

from polhode.arguments import shown
from polhode.errors import ModelError, ModelWarning
from polhode.io.urdf.packages import MeshFinder
from polhode.io.urdf.tags import Source, Tag, _Parser, nearest

_expanding = threading.Lock()  # xacro keeps its state in its module.


class _Arguments(dict[str, str]):
    """It remembers which names the template declares or reads."""

    def __init__(self, given: Mapping[str, str]) -> None:
        super().__init__(given)
        self.asked: set[str] = set()

    def __contains__(self, name: object) -> bool:
        self.asked.add(str(name))
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked.add(name)
        return super().__getitem__(name)


class Template(Source):
    """Its lines are those of the expansion."""

    def __init__(self, path: Path, arguments: Mapping[str, str]) -> None:
        super().__init__(path)
        self._arguments, self._lines = arguments, list[str]()

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__

    def refuse(self, line: int, message: str) -> NoReturn:
        text = "".join(self._lines[line - 1 : line]).strip()
        raise ModelError(f"{self.path}, line {line} of its expansion, {shown(text)}: {message}")

    def tags(self, finder: MeshFinder, max_bytes: int) -> Tag:
        self._refuse_past(self.path.stat().st_size, max_bytes)
        arguments = _Arguments(self._arguments)
        text = self._expanded(finder, arguments)
        for name in sorted(self._arguments.keys() - arguments.asked):
            message = f"{self.path}: it does not use the argument {name!r}.{nearest(name, arguments.asked)}"
            warnings.warn(message, ModelWarning, stacklevel=4)
        self._lines = text.split("\n")
        self._refuse_past(len(content := text.encode()), max_bytes)
        return _Parser(self).parse(content)

    def _refuse_past(self, size: int, max_bytes: int) -> None:
        if size > max_bytes:
            raise ModelError(
                f"{self.path} comes to {size:,} bytes, and the limit is {max_bytes:,}. "
                "If it is meant so, raise max_bytes=."
            )

    def _expanded(self, finder: MeshFinder, arguments: _Arguments) -> str:
        from unittest.mock import patch

        try:
            import xacro
            from xacro import substitution_args
        except ImportError:
            raise ModelError("read_xacro needs the package xacro: pip install 'polhode[xacro]'") from None

        def find(package: str) -> str:
            return str(finder.package(package))

        # By itself it finds packages only in an installation of ROS 2, and has no hook for another way.
        with (
            _expanding,
            patch.object(substitution_args, "_eval_find", find),
            patch.dict(substitution_args._eval_dict, find=find),
            patch.object(
                xacro, "open", partial(open, mode="rb"), create=True
            ),  # Or it decodes by the locale.
        ):
            try:
                document = xacro.process_file(str(self.path.absolute()), mappings=arguments)
                return document.toprettyxml(indent="  ")
            except Exception as error:  # An expression may raise anything.
                files = [f" in {name}" for name in xacro.filestack[1:][-1:]]
                macros = [f" in the macro {x.body.getAttribute('name')!r}" for x in xacro.macrostack[-1:]]
                raise ModelError(
                    f"{self.path}: xacro cannot expand it{''.join(files + macros)}: {_cause(error)}"
                ) from error


def _cause(error: BaseException) -> str:
    inner = error
    while isinstance(wrapped := getattr(inner, "exc", None), BaseException):
        inner = wrapped
    if isinstance(inner, RecursionError):
        return "a macro or an include calls itself without end. Give it a condition that stops it."
    if isinstance(inner, ModelError):
        return str(inner)
    remedy = " Give it in arguments=, or a default in <xacro:arg>." * (type(inner).__name__ == "ArgException")
    return " ".join(str(error).split()).rstrip(".") + "." + remedy
