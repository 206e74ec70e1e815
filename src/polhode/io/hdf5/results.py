"""Writing and reading results and states. The package's docstring has the format."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from polhode.aliases import FilePath
from polhode.arguments import Arguments
from polhode.elements.element import Element
from polhode.elements.flexible.deformable import Deformable
from polhode.errors import ModelError
from polhode.io.files import refuse_other_format, replacing
from polhode.io.hdf5.atomic import Draft
from polhode.io.hdf5.datasets import ChangedError, Source, refusing_damage
from polhode.io.hdf5.description import describe, stand_ins
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Array
from polhode.trajectory.bulk import stretches
from polhode.trajectory.history import Block, History
from polhode.trajectory.recorded import Recorded
from polhode.trajectory.restart import Restart
from polhode.trajectory.stacks import ELEMENT_BLOCKS, MODEL_BLOCKS, Stack, Stored, Stretch
from polhode.trajectory.touches import TABLES, empty_table

if TYPE_CHECKING:
    from h5py import Dataset, File, Group

VERSION = 1
_CHUNK_BYTES, _TABLE_CHUNK_ROWS, _PLAIN_CHUNK_ROWS = 1 << 17, 4096, 32
_UNCOMPRESSED_FROM = (
    100  # Elements in a stack. Compression would double the time, to save a quarter of the size.
)
_MEMBERS = "_elements"  # No quantity begins with an underscore.
_ROOTS = ("model", "forms", "history", "stats", "final", "restart", "run", "checkpoint")
_ATTEMPTS = 5  # To read a file that a run is writing.

Arrays = dict[str, Stored]  # A file's datasets by their paths.


class Facts(TypedDict):
    """Of the model as a whole."""

    gravity: list[float]
    parameters: dict[str, float]


@dataclass
class Contents:
    """A state's file has no `history` and no `stats`. The first element is the ground."""

    elements: Sequence[Element]
    facts: Facts
    history: History | None
    final: History
    restart: Restart
    stats: Mapping[str, str | float] | None


def write(path: FilePath, contents: Contents) -> None:
    refuse_other_format(path, "HDF5")
    with replacing(path) as scratch, scratch.open("wb+", buffering=0) as raw:
        draft = Draft(raw)
        with editing(draft) as file:
            write_model(file, contents.elements, contents.facts)
            write_end(file, contents.elements, contents.final, contents.restart, contents.stats)
            for stretch in stretches(contents.history, contents.elements) if contents.history else ():
                append(file.require_group("history"), stretch, len(stretch.t))
                draft.apply()
        draft.apply()


@contextmanager
def editing(draft: Draft) -> Iterator["File"]:
    """HDF5 writes to memory alone, so it never meets a full disk, from which it does not recover."""
    import h5py

    # Free space is remembered, since a run writes the end of its file again and again.
    new = {"mode": "w", "fs_strategy": "fsm", "fs_persist": True} if draft.is_blank else {"mode": "r+"}
    with h5py.File(draft, libver=("v110", "v110"), rdcc_nbytes=0, **new) as file:
        yield file


def write_model(file: "File", elements: Sequence[Element], facts: Facts) -> None:
    file.attrs.update(format=np.bytes_("polhode"), version=VERSION)
    write_json(file, "model", {**facts, "elements": describe(elements)})
    for k, element in enumerate(elements):
        if isinstance(element, Deformable):
            write_block(file, f"forms/{k}", element._stored())


def write_end(
    file: "Group",
    elements: Sequence[Element],
    final: History,
    restart: Restart,
    stats: Mapping[str, str | float] | None,
) -> None:
    (stretch,) = stretches(final, elements)
    append(file.create_group("final"), stretch, 1)
    _write_restart(file.create_group("restart"), restart)
    if stats is not None:
        write_json(file, "stats", stats)


def write_json(group: "Group", name: str, value: Any) -> None:
    write_block(group, ".", {name: np.frombuffer(json.dumps(value).encode(), np.uint8)})


def write_block(group: "Group", name: str, block: Block) -> None:
    for key, values in block.items():
        group.create_dataset(f"{name}/{key}", data=values, **_filters(values.size))


def _filters(size: int) -> dict[str, str | int]:
    packing: dict[str, str | int] = (
        {"compression": "gzip", "compression_opts": 1, "shuffle": True} if size > 256 else {}
    )
    return {"fletcher32": size > 0, "track_times": False, **packing}


def append(group: "Group", stretch: Stretch, chunk_rows: int) -> None:
    """Every stretch of a history has the same stacks, in the same order."""
    _extend(group, "t", stretch.t, chunk_rows)
    numbers: Counter[str] = Counter()
    for stack in stretch.stacks:
        path = stack.name
        if stack.members is not None:
            path += f"/{numbers[stack.name]}"
            numbers[stack.name] += 1
            if path not in group:
                write_block(group, path, {_MEMBERS: np.array(stack.members, dtype=np.uint32)})
        for key, values in stack.arrays.items():
            _extend(group, f"{path}/{key}", values[:], _TABLE_CHUNK_ROWS if path in TABLES else chunk_rows)


def _create(group: "Group", path: str, like: Array, chunk_rows: int) -> None:
    shape = like.shape[1:]
    plain = bool(shape) and shape[0] >= _UNCOMPRESSED_FROM
    chunk = [min(chunk_rows, _PLAIN_CHUNK_ROWS) if plain else chunk_rows, *(max(size, 1) for size in shape)]
    if shape:  # So that one element can be read without all the others.
        parts = math.ceil(8 * math.prod(chunk) / _CHUNK_BYTES)
        chunk[1] = math.ceil(chunk[1] / parts)
    filters = _filters(1 if plain else math.prod(chunk))
    largest = (None, *(size or None for size in shape))
    group.create_dataset(path, (0, *shape), like.dtype, maxshape=largest, chunks=tuple(chunk), **filters)


def _extend(group: "Group", path: str, values: Array, chunk_rows: int) -> None:
    if path not in group:
        _create(group, path, values, chunk_rows)
    dataset = group[path]
    dataset.resize((first := len(dataset)) + len(values), axis=0)
    if values.size:
        dataset[first:] = values


def shorten(history: "Group", count: int, points: int) -> None:
    """Keep the first `count` samples, which have so many contact `points`, and all impacts and events."""
    import h5py

    paths: list[str] = []
    history.visit(paths.append)
    for path in paths:
        kept = path.startswith(("impacts/", "events/")) or path.endswith(_MEMBERS)
        if not kept and isinstance(item := history[path], h5py.Dataset) and item.chunks:
            item.resize(points if path.startswith("contact_points/") else count, axis=0)


def _write_restart(group: "Group", restart: Restart) -> None:
    memory = {} if restart.memory is None else restart.memory()
    arrays = {name: x for name, x in memory.items() if isinstance(x, np.ndarray)}
    write_block(group, ".", {"x": restart.x})
    write_block(group, "memory", arrays)
    others = {name: x for name, x in memory.items() if name not in arrays}
    places = {key: x.tolist() for key, x in restart.places.items()}
    write_json(group, "notes", {"places": places, "memory": others, "changed": restart.changed})


def read(path: Path) -> Contents:
    """With stand-ins for the elements."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(ChangedError):
            return _read(path)
    return _read(path)


def _read(path: Path) -> Contents:
    arrays = arrays_of(path)
    with refusing_damage(path):
        described = json_in(arrays, "model")["elements"]
        return contents_of(arrays, stand_ins(described, lambda k: block_in(arrays, f"forms/{k}/")), {})


def arrays_of(path: Path) -> Arrays:
    source = Source(Arguments("load").file(path, "one that result.save or state.save wrote"))
    with source.reading():
        if _attribute(source.file, "format") != b"polhode":
            raise ModelError(f"{path} is an HDF5 file, but not polhode's. Give one that result.save wrote.")
        if (version := _attribute(source.file, "version")) > VERSION:
            raise ModelError(
                f"{path} has format version {version}, and this polhode reads up to {VERSION}. Upgrade polhode."
            )
    return source.arrays(_ROOTS, _may_be_ours)


def _may_be_ours(dataset: "Dataset") -> bool:
    """Others are a user's, or a later release's. Samples are chunked, unless an edit put new ones in their place."""
    if dataset.dtype.kind not in "fcu" or not dataset.shape:
        return False
    if (
        dataset.chunks
        or not dataset.name.startswith(("/history/", "/final/"))
        or dataset.name.count("/") == 2
    ):
        return True
    import h5py

    group = dataset.parent
    shared = 2 if _MEMBERS in group else 1  # The axes of the times and of the elements.
    beside = (
        group[x] for x in group if x != _MEMBERS and isinstance(group.get(x, getlink=True), h5py.HardLink)
    )
    return any(getattr(x, "chunks", None) and x.shape[:shared] == dataset.shape[:shared] for x in beside)


def _attribute(file: "File", name: str) -> Any:
    """Only one of fixed size. Others lie in a heap with no checksum, where damage can make HDF5 loop for ever."""
    return file.attrs[name] if name in file.attrs and file.attrs.get_id(name).dtype.kind in "Siu" else None


def json_in(arrays: Arrays, name: str) -> Any:
    return json.loads(arrays[name][:].tobytes())


def block_in(arrays: Arrays, path: str) -> Block:
    return {name.removeprefix(path): x[:] for name, x in arrays.items() if name.startswith(path)}


def contents_of(arrays: Arrays, elements: Sequence[Element], parameters: dict[Parameter, float]) -> Contents:
    facts = json_in(arrays, "model")
    del facts["elements"]

    def recorded(group: str) -> Recorded:
        # The files of release 0.1 state gravity once, and not at each time, and have no events.
        gravity = np.broadcast_to(np.array(facts["gravity"], dtype=float), (len(arrays[f"{group}/t"]), 3))
        none = {f"{group}/events/{key}": x for key, x in empty_table("events").items()}
        whole: Arrays = {f"{group}/gravity/acceleration": gravity, **none, **arrays}
        return Recorded(*_stacks(whole, group, len(elements)), elements, parameters)

    final = recorded("final")
    if "history/t" not in arrays and "stats" not in arrays:
        return Contents(elements, facts, None, final, restart_in(arrays), None)
    return Contents(elements, facts, recorded("history"), final, restart_in(arrays), json_in(arrays, "stats"))


def restart_in(arrays: Arrays) -> Restart:
    notes = json_in(arrays, "restart/notes")
    x, places = arrays["restart/x"][:], {key: np.array(x, dtype=int) for key, x in notes["places"].items()}
    if not all(np.isfinite(x[own]).all() for own in places.values()):
        raise ValueError("its state is not finite")
    memory = notes["memory"] | block_in(arrays, "restart/memory/")
    changed = {str(name): float(value) for name, value in notes.get("changed", {}).items()}
    if not np.isfinite([*changed.values()]).all():
        raise ValueError("its parameters are not finite")
    return Restart(x, places, memory.copy if memory else None, changed)


def _stacks(arrays: Arrays, group: str, elements: int) -> tuple[Array, list[Stack]]:
    """Blocks that this version does not know are passed over."""
    t, stacks = arrays[f"{group}/t"][:], dict[str, Stack]()
    for path, values in arrays.items():
        top, name, *rest = [*path.split("/", 2), ""]
        if top != group or name not in (*MODEL_BLOCKS, *ELEMENT_BLOCKS):
            continue
        number, _, key = rest[0].partition("/") if name in ELEMENT_BLOCKS else ("", "", rest[0])
        if name in ELEMENT_BLOCKS and not (number.isdigit() and key):
            continue
        if (own := f"{group}/{name}/{number}") not in stacks:
            stacks[own] = Stack(name, arrays[f"{own}/{_MEMBERS}"][:].tolist() if number else None, {})
        if key != _MEMBERS:
            stacks[own].arrays = {**stacks[own].arrays, key: values}
    for own, stack in stacks.items():
        rows = len(next(iter(stack.arrays.values()))) if stack.name in TABLES else len(t)
        wanted = (rows,) if stack.members is None else (rows, len(stack.members))
        if any(x.shape[: len(wanted)] != wanted for x in stack.arrays.values()):
            raise ValueError(f"{own} does not have one row for each time and element")
        if max(stack.members or [0]) >= elements:
            raise ValueError(f"{own} is of an element that the model lacks")
    if missing := [name for name in MODEL_BLOCKS if f"{group}/{name}/" not in stacks]:
        raise ValueError(f"it has no {group}/{missing[0]}")
    return t, list(stacks.values())
