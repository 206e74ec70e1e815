"""A model from a file that the command line names: a script, or a robot. Errors speak of its options."""

import re
import runpy
import sys
import traceback
from pathlib import Path

import polhode as ph


def is_urdf(path: Path) -> bool:
    return path.suffix.lower() in (".urdf", ".xacro")


def is_mjcf(path: Path) -> bool:
    return path.suffix.lower() in (".xml", ".mjcf")


def _xacro_arguments(words: list[str]) -> dict[str, str]:
    for word in (word for word in words if ":=" not in word):
        raise ph.ModelError(f"--argument is {word!r}. Write it as name:=value.")
    return dict(word.split(":=", 1) for word in words)


def model_of(
    script: Path,
    xacro: bool,
    arguments: list[str] | None,
    ignore: list[str] | None = None,
    keyframe: str | None = None,
) -> tuple[ph.Model, ph.State | None]:
    """And the script's `start`, if that is a state: the name may as well be a point's or a time's."""
    if (ignore or keyframe) and (xacro or not is_mjcf(script)):
        raise ph.ModelError("--ignore and --keyframe are for an MJCF file. Leave them out.")
    if xacro:
        return ph.read_xacro(script, arguments=_xacro_arguments(arguments or [])), None
    if arguments:
        raise ph.ModelError("--argument is for a xacro template. Give --xacro too, or leave it out.")
    if is_urdf(script):
        return ph.read_urdf(script), None
    if is_mjcf(script):
        return _mjcf_model(script, ignore or [], keyframe)
    names = executed(script, "model_script", "that defines `model`")
    model, start = names.get("model"), names.get("start")
    if not isinstance(model, ph.Model):
        raise ph.ModelError(
            f"{script} defines no model. Give it a line such as `model = ph.Model()` at its top level."
        )
    return model, start if isinstance(start, ph.State) else None


def _mjcf_model(path: Path, ignore: list[str], keyframe: str | None) -> tuple[ph.Model, ph.State | None]:
    try:
        model = ph.read_mjcf(path, ignore=ignore)
    except ph.ModelError as error:  # Its remedy is put in the words of the command line.
        message = re.sub(r"ignore=\[(.*?)\]", lambda found: _as_options(found[1]), str(error))
        raise ph.ModelError(message) from error
    return model, None if keyframe is None else model.keyframes[keyframe]


def _as_options(features: str) -> str:
    return " ".join(f"--ignore {word}" for word in re.findall(r"\w+", features))


def executed(script: Path, name: str, wanted: str) -> dict[str, object]:
    if not script.is_file():
        raise ph.ModelError(f"There is no file {script}. Give a Python script {wanted}.")
    start = script.read_bytes()[:4096]
    if b"\0" in start:
        fault = (
            "is saved as UTF-16. Save it as UTF-8"
            if start[:2] in (b"\xff\xfe", b"\xfe\xff")
            else "is not text. Give a Python script"
        )
        raise ph.ModelError(f"{script} {fault}.")
    sys.path.insert(0, str(script.resolve().parent))
    sys.argv = [str(script)]
    try:
        return runpy.run_path(str(script), run_name=name)
    except Exception as error:
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if not _is_ours(frame.filename)]
        print("".join(traceback.format_list(own)), end="", file=sys.stderr)
        if isinstance(error, (ph.ModelError, ph.SolverError)):
            raise
        raise ph.ModelError(
            f"{script} failed:\n" + "".join(traceback.format_exception_only(error)).rstrip()
        ) from error


def _is_ours(file: str) -> bool:
    return file.startswith(("<frozen", "<string", str(Path(__file__).parent), runpy.__file__))
