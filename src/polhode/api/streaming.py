"""`simulate(..., file=)`."""

from pathlib import Path

from polhode.aliases import FilePath
from polhode.api.reader import Snapshot
from polhode.api.result import Result, read_from
from polhode.elements.bodies.body import Body
from polhode.errors import Interrupted, ModelError, SolverError
from polhode.formulations.contact.notes import has_contact
from polhode.io.hdf5 import results as hdf5
from polhode.io.hdf5.datasets import refusing_damage
from polhode.io.hdf5.run_file import RunFile
from polhode.simulation.integrator import Report
from polhode.simulation.options import Options
from polhode.simulation.stream import Stream
from polhode.symbolic.scalar import Array
from polhode.system.system import System
from polhode.trajectory.bulk import stretch_length
from polhode.trajectory.restart import Restart


def streamed(
    ground: Body,
    system: System,
    options: Options,
    times: Array,
    t_end: float,
    start: Restart | None,
    *,
    stops: bool,
    report: Report | None,
    path: FilePath,
    resume: bool,
) -> Result:
    snapshot = Snapshot.of(ground, system)
    identity: dict[str, list[str | Array]] = {
        "model": _equations(system),
        "options": [repr(options)],
        "times": [times, repr(float(t_end))],
        "start": [] if start is None else [start.x],
    }
    rows = min(stretch_length(system), len(times))
    with RunFile(path, snapshot.elements, snapshot.facts, identity, rows) as file:
        place, arrays = file.earlier(resume=resume) or (file.partial, {})
        checkpoint, begun = file.checkpoint(arrays), bool(arrays)
        del arrays
        if checkpoint or not begun:
            stream = Stream(system, options, times, t_end, stops=stops)
            if checkpoint is None:
                stream.begin(start)
            elif not stream.resume(*checkpoint):
                raise ModelError(
                    f"{place} was begun by another version of polhode. Finish it with that one; or load it, "
                    "and pass its `final` as `start` to a run with another file."
                )
            if not stream.run(file.take, report):
                result = _read(place, snapshot)[0]
                raise Interrupted(
                    f"Interrupted at t = {result.final.t:.9g} s. The run so far is in {place}: "
                    "go on with resume=True, or --resume.",
                    result,
                )
        if place == file.partial:
            file.finish()
    result, failure = _read(file.target, snapshot)
    if failure:
        raise SolverError(failure, result)
    return result


def _equations(system: System) -> list[str | Array]:
    if not has_contact(system):
        return [system.fingerprint]
    from polhode.formulations.contact.blueprint import blueprint_of

    return [system.fingerprint, blueprint_of(system).digest]


def _read(path: Path, snapshot: Snapshot) -> tuple[Result, str | None]:
    """A result that answers to the model's own elements, and why the run failed if it did."""
    arrays = hdf5.arrays_of(path)
    with refusing_damage(path):
        contents = hdf5.contents_of(arrays, snapshot.elements, snapshot.parameters)
        return read_from(snapshot, contents), hdf5.json_in(arrays, "run")["failure"]
