"""The command line."""

import re
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import typer

import polhode as ph
from polhode.compiler import cache
from polhode.demos import DEMOS
from polhode.io.files import checked_ending, checked_target, refuse_other_format
from polhode.model_files import executed, is_mjcf, is_urdf, model_of
from polhode.view.plot import check_plot_ending
from polhode.view.progress import announcing
from polhode.view.render import ENDINGS

app = typer.Typer(
    help="Multibody dynamics, with an energy ledger for every run.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

T = TypeVar("T")
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="Save the result: as a table if this ends in .csv, else as HDF5."),
]
Plot = Annotated[Path | None, typer.Option(help="Save a plot of the motion and the energy, such as run.png.")]
Script = Annotated[
    Path,
    typer.Argument(
        help="A Python script that defines `model` and perhaps `start`, or a file of URDF or MJCF."
    ),
]
Xacro = Annotated[
    bool, typer.Option("--xacro", help="Expand the file with xacro, which runs the expressions in it.")
]
XacroArguments = Annotated[
    list[str] | None,
    typer.Option("--argument", help="With --xacro: name:=value. It may be given several times."),
]
Ignore = Annotated[
    list[str] | None,
    typer.Option(help="For MJCF: a feature to do without, such as fluid. It may be given several times."),
]
Keyframe = Annotated[str | None, typer.Option(help="For MJCF: the keyframe to start from.")]
Seed = Annotated[int | None, typer.Option(min=0, help="Makes a demo's random events repeat.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The first port to try; 0 for any.")]
Browser = Annotated[bool, typer.Option(help="Open the page in the browser.")]
Speed = Annotated[float | None, typer.Option(help="A multiple of real time.")]
Render = Annotated[Path | None, typer.Option(help="Save the scene: as .png, as .gif, or as a page, .html.")]


class Files(NamedTuple):
    output: Path | None
    plot: Path | None
    render: Path | None
    picture: Callable[[ph.Result], dict[str, Any]] | None = None  # It gives options for `render`.
    streamed: bool = False  # Whether the run itself writes the output.

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.output, self.plot, self.render) if path is not None]

    def check(self) -> None:
        """Before the run, so that a mistyped name costs nothing."""
        for path in self.paths:
            checked_target(path)
        if len({path.resolve() for path in self.paths}) < len(self.paths):
            raise ph.ModelError(
                f"Two of {', '.join(map(str, self.paths))} are one file. Give each its own name."
            )
        if self.output is not None and not _is_table(self.output):
            refuse_other_format(self.output, "HDF5")
        if self.plot is not None:
            check_plot_ending(self.plot)
        if self.render is not None:
            checked_ending("render", self.render, ENDINGS)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"polhode {ph.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version, and exit."
        ),
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    name: Annotated[str, typer.Argument(help=f"One of {', '.join(DEMOS)}.")] = next(iter(DEMOS)),
    list_: Annotated[bool, typer.Option("--list", help="Name the demos, and exit.")] = False,
    time: Annotated[float | None, typer.Option("--time", "-t", help="The end time in s.")] = None,
    output: Output = None,
    plot: Plot = None,
    render: Render = None,
    seed: Seed = 0,
) -> None:
    """Simulate a built-in model, and print its summary with the energy ledger."""
    if list_:
        print("\n".join(f"{key:<17}{module.__doc__}" for key, module in DEMOS.items()))
        return
    if name not in DEMOS:
        raise ph.ModelError(f"There is no demo {name!r}. Choose one of {', '.join(DEMOS)}.")
    print(DEMOS[name].__doc__, end="\n\n", flush=True)
    model, t_end = DEMOS[name].build(), DEMOS[name].T_END if time is None else time
    own = getattr(DEMOS[name], "run", lambda t_end, seed: ph.simulate(model, t_end))
    _simulate(
        model, lambda: own(t_end, seed), Files(output, plot, render, getattr(DEMOS[name], "picture", None))
    )


@app.command()
def run(
    script: Script,
    time: Annotated[float | None, typer.Option("--time", "-t", help="The end time in s.")] = None,
    output: Output = None,
    plot: Plot = None,
    render: Render = None,
    tolerance: Annotated[
        float | None, typer.Option(help="The relative error to aim for; 1e-9 by default.")
    ] = None,
    step: Annotated[float | None, typer.Option(help="A fixed step in s.")] = None,
    method: Annotated[
        str | None, typer.Option(help="rk, rk4, radau, alpha, symplectic or moreau; chosen by default.")
    ] = None,
    samples: Annotated[int | None, typer.Option(help="The number of output times; 1001 by default.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the unfinished run for --output, if there is one.")
    ] = False,
    exudyn: Annotated[
        bool, typer.Option("--exudyn", help="Run a script written for Exudyn, with its own settings.")
    ] = False,
    xacro: Xacro = False,
    arguments: XacroArguments = None,
    ignore: Ignore = None,
    keyframe: Keyframe = None,
) -> None:
    """Simulate the `model` of a script. An HDF5 output is written as the run goes."""
    files = Files(output, plot, render)
    if any(path.resolve() == script.resolve() for path in files.paths):
        raise ph.ModelError(f"The output would replace the script {script}. Give it another name.")
    options: dict[str, Any] = {"tolerance": tolerance, "step": step, "method": method, "times": samples}
    streams = output is not None and not _is_table(output) and not exudyn
    if resume and not streams:
        raise ph.ModelError(
            "--resume needs the HDF5 file of a run, as in -o out.h5. A CSV file and --exudyn cannot be resumed."
        )
    if exudyn:
        if xacro or any(x is not None for x in (time, arguments, ignore, keyframe, *options.values())):
            raise ph.ModelError(
                "With --exudyn the script's SimulationSettings hold. Leave out --time, --tolerance, --step, "
                "--method, --samples, --xacro, --ignore and --keyframe."
            )
        _run_exudyn(script, files)
    elif time is None:
        raise ph.ModelError("The end time is missing. Give --time; or --exudyn, for a script of Exudyn's.")
    else:
        model, start = model_of(script, xacro, arguments, ignore, keyframe)
        options |= {"file": output, "resume": resume} if streams else {}

        def simulate(start: ph.State | None) -> ph.Result:
            return ph.simulate(model, time, start=start, **options)

        run = partial(_assembling, simulate, model) if is_mjcf(script) else simulate
        _simulate(model, lambda: run(start), files._replace(streamed=streams))


def _run_exudyn(script: Path, files: Files) -> None:
    """The files get the result of its last dynamic solve."""
    from polhode.exudyn._modules import as_exudyn

    files.check()
    with as_exudyn() as session:
        executed(script, "__main__", "written for Exudyn")
    if files.paths:
        if session.last_result is None:
            raise ph.ModelError(
                f"{script} calls no SolveDynamic, so there is no run to save in {files.paths[0]}."
            )
        _report(session.last_result(), files)


@app.command()
def play(
    name: Annotated[
        str, typer.Argument(help="A demo's name, a script that defines `model`, or a file of URDF or MJCF.")
    ],
    seed: Seed = None,
    speed: Speed = None,
    port: Port = 8080,
    browser: Browser = True,
    xacro: Xacro = False,
    arguments: XacroArguments = None,
    ignore: Ignore = None,
    keyframe: Keyframe = None,
) -> None:
    """Run a model live in the browser, where you can push it and change its parameters."""
    page: dict[str, Any] = {"port": port, "open_browser": browser}
    if name not in DEMOS and not Path(name).suffix and not Path(name).is_file():
        raise ph.ModelError(f"There is no demo {name!r}. Give a file, or one of {', '.join(DEMOS)}.")
    if name in DEMOS and (xacro or arguments or ignore or keyframe):
        raise ph.ModelError(
            f"{name} is a demo, and no file. Leave --xacro, --argument, --ignore and --keyframe out."
        )
    if hasattr(DEMOS.get(name), "viewer"):
        if speed is not None:
            raise ph.ModelError(
                f"The demo {name} sets its own speed. Leave --speed out, and change it on the page."
            )
        DEMOS[name].viewer(seed).show(**page)
        return
    model, start = (
        (DEMOS[name].build(), None)
        if name in DEMOS
        else model_of(Path(name), xacro, arguments, ignore, keyframe)
    )
    if xacro or is_urdf(Path(name)):
        from polhode.posing import PosingViewer

        PosingViewer(model, title=Path(name).name, speed=speed).show(**page)
    elif is_mjcf(Path(name)):
        from polhode.posing import ControlViewer

        viewer = _assembling(partial(ControlViewer, model, title=Path(name).name, speed=speed), model, start)
        viewer.show(**page)
    else:
        _simulation_of(model, start).show(title=Path(name).name, speed=speed, **page)


def _simulation_of(model: ph.Model, start: ph.State | None) -> ph.Simulation:
    return _assembling(lambda start: ph.Simulation(model, start=start), model, start)


def _assembling(begin: Callable[[ph.State | None], T], model: ph.Model, start: ph.State | None) -> T:
    """A model that is only placed roughly is assembled. Any other fault is still there after that."""
    try:
        return begin(start)
    except ph.ModelError:
        begun = begin(ph.assemble(model, start=start))
    print("polhode: the model had gaps or overlaps, so it starts from ph.assemble(model).", file=sys.stderr)
    return begun


@app.command()
def view(
    file: Annotated[Path, typer.Argument(help="A result or a state, as `run -o` or `save` wrote it.")],
    render: Render = None,
    time: Annotated[
        str | None,
        typer.Option(
            "--time", "-t", help="With --render: a picture's time in s, or the part to play, as 2:5."
        ),
    ] = None,
    size: Annotated[str | None, typer.Option(help="With --render: an image's pixels, as 640x480.")] = None,
    speed: Speed = None,
    port: Port = 8080,
    browser: Browser = True,
) -> None:
    """Replay a saved result in the browser; or with --render, save it as a picture."""
    if file.suffix.lower() == ".py" or is_urdf(file) or is_mjcf(file):
        raise ph.ModelError(f"{file} is a model, and view takes a saved run. Use: polhode play {file}")
    if render is None and (time is not None or size is not None):
        raise ph.ModelError("--time and --size are for a file. Give --render too, or leave them out.")
    options = {
        "time": _numbers("--time", time, ":", "2 or 2:5"),
        "size": _numbers("--size", size, "x", "640x480"),
    }
    result = ph.load(file)
    if render is None:
        result.show(title=file.name, speed=speed, port=port, open_browser=browser)
    else:
        _render(result, render, options | {"speed": speed})


def _numbers(option: str, text: str | None, separator: str, example: str) -> float | list[float] | None:
    if text is None:
        return None
    try:
        numbers = [float(part) for part in text.lower().split(separator)]
    except ValueError:
        raise ph.ModelError(f"{option} is {text!r}. Write it as {example}.") from None
    return numbers if len(numbers) > 1 else numbers[0]


def _render(result: ph.Result | ph.State, path: Path, options: dict[str, Any], postscript: str = "") -> None:
    """Advice about the arguments of `render` is put in the words of `polhode view`."""
    try:
        result.render(path, **options)
    except ph.ModelError as error:
        message = str(error).replace("time=(start, end)", "--time START:END")
        message = re.sub(r"\b(speed|size)=", r"--\1", message)
        raise ph.ModelError(message + postscript * (message != str(error))) from error
    print(f"Saved {path}")


@app.command()
def export(
    script: Script,
    output: Annotated[Path, typer.Option("--output", "-o", help="The FMU to write, such as arm.fmu.")],
    inputs: Annotated[
        list[str] | None, typer.Option("--input", help="A joint's or a parameter's name.")
    ] = None,
    outputs: Annotated[
        list[str] | None, typer.Option("--read", help="An output, such as hinge.coordinate.")
    ] = None,
    parameters: Annotated[
        list[str] | None, typer.Option("--parameter", help="One that can be tuned.")
    ] = None,
    version: Annotated[int, typer.Option("--fmi", help="The version of the standard: 2 or 3.")] = 2,
    platforms: Annotated[
        list[str] | None, typer.Option("--platform", help="Such as x86_64-windows; all by default.")
    ] = None,
    step: Annotated[float | None, typer.Option(help="A fixed step in s.")] = None,
    method: Annotated[str | None, typer.Option(help="rk, or radau for a stiff model.")] = None,
    xacro: Xacro = False,
    arguments: XacroArguments = None,
    ignore: Ignore = None,
    keyframe: Keyframe = None,
) -> None:
    """Write the `model` of a script, or a robot, as an FMU for co-simulation."""
    from polhode.symbolic.parameter import named_among

    model, start = model_of(script, xacro, arguments, ignore, keyframe)
    known = model._system().parameters
    ph.export_fmu(
        model,
        output,
        inputs=[named_among(known, name) for name in inputs or ()],
        outputs=[
            (item, quantity) if item else quantity
            for item, _, quantity in (x.rpartition(".") for x in outputs or ())
        ],
        parameters=parameters or (),
        version=version,
        platforms=platforms,
        start=start,
        step=step,
        method=method,
    )
    print(f"Wrote {output}")


@app.command()
def check(
    script: Script, xacro: Xacro = False, arguments: XacroArguments = None, ignore: Ignore = None
) -> None:
    """Report the freedoms, redundant joints and gaps of a script's `model`."""
    model, _ = model_of(script, xacro, arguments, ignore)
    print(model, model.check(), sep="\n")


cache_app = typer.Typer()
app.add_typer(cache_app, name="cache")


@cache_app.callback(invoke_without_command=True)
def cache_summary(context: typer.Context) -> None:
    """Show where compiled code is kept, and how much. `polhode cache clear` deletes it."""
    if context.invoked_subcommand is None:
        sizes = [entry.size for entry in cache.entries()]
        taken = f"{sum(sizes) / 1e6:.1f} of {cache.size_limit() / 1e6:g} MB"
        print(f"{cache.cache_folder()}: {len(sizes)} entries, {taken}")


@cache_app.command()
def clear() -> None:
    """Delete all compiled code. It is compiled again when needed, and running programs go on."""
    before = set(cache.entries())
    cache.shrink(0)
    if left := before.intersection(cache.entries()):
        raise ph.ModelError(
            f"{len(left)} entries in {cache.cache_folder()} cannot be deleted. Make it writable."
        )
    print(f"Deleted {len(before)} entries from {cache.cache_folder()}")


def _is_table(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def _simulate(model: ph.Model, simulate: Callable[[], ph.Result], files: Files) -> None:
    files.check()
    print(model, end="\n\n", flush=True)
    try:
        result = simulate()
    except (ph.SolverError, ph.Interrupted) as error:
        if error.result is not None:
            unfinished = files.streamed and isinstance(error, ph.Interrupted)  # Its message names the file.
            _report(error.result, files._replace(output=None) if unfinished else files)
        if isinstance(error, ph.Interrupted):
            print(error, file=sys.stderr)
        raise
    _report(result, files)


def _report(result: ph.Result, files: Files) -> None:
    output, plot, render, picture, streamed = files
    print(result, flush=True)
    if output is not None:
        if not streamed:
            (result.to_csv if _is_table(output) else result.save)(output)
        print(f"Saved {output}")
    if plot is not None:
        result.plot(path=plot)
        print(f"Saved {plot}")
    if render is not None:
        postscript = " These are options of `polhode view`, for a run that is saved with -o."
        _render(result, render, picture(result) if picture else {}, postscript)


def main() -> None:
    """Errors that are the user's to mend appear as a message, with no traceback."""
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        with announcing(True):
            app()
    except (ph.ModelError, ph.SolverError, OSError) as error:
        sys.exit(f"error: {error}")
