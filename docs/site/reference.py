"""A MkDocs hook: fills reference.md from `polhode.__all__`, so that a new name needs no entry here."""

import runpy
from pathlib import Path

import polhode as ph

# The first heading whose module, or a package of it, defines a name takes it. The rest are analyses.
HEADINGS = {
    "Models": ("api.model", "elements.marker", "symbolic", "tables"),
    "Shapes": ("shapes", "spatial"),
    "Bodies": ("elements.bodies",),
    "Flexible bodies": ("elements.flexible", "api.flexible_body"),
    "Your own mathematics": (
        *("elements.forces.force_element", "elements.joints.constraint"),
        *("elements.frame", "elements.ode", "api.vectors"),
    ),
    "Joints": ("elements.joints",),
    "Forces": ("elements.forces", "elements.water"),
    "Ropes and gears": ("elements.machines",),
    "Contact": ("elements.contacts",),
    "Sensors": ("elements.sensors",),
    "Control": ("elements.control",),
    "Robots": ("api.urdf", "api.xacro", "api.mjcf", "api.dynamics", "api.kinematics"),
    "Runs": ("api.simulate", "api.simulation", "api.sweep"),
    "Results": ("api.result", "api.state", "api.swept"),
    "Analyses": (),
    "Derivatives and fitting": (
        *("api.derivative", "api.experiment", "api.fit", "api.gradient"),
        *("api.jacobians", "api.mode_slopes", "simulation.peaks"),
    ),
    "Export": ("api.fmu",),
    "Pictures": ("view",),
    "Errors": ("errors",),
}
# These modules are shown by their own docstrings alone.
MODULES = {"Exudyn's scripts": "polhode.exudyn", "The HDF5 format": "polhode.io.hdf5"}
_TEXT_ALONE = "{members: false, show_root_heading: false, show_root_toc_entry: false}"
HANDED_OUT = runpy.run_path(str(Path(__file__).parents[2] / "tests" / "interface.py"))["HANDED_OUT"]


def _heading(thing):
    module = thing.__module__.removeprefix("polhode.") + "."
    found = (title for title, homes in HEADINGS.items() if module.startswith(tuple(f"{x}." for x in homes)))
    return next(found, "Analyses")


def _entry(module, thing):
    without_arguments = "\n    options: {merge_init_into_class: false}" if thing in HANDED_OUT else ""
    return f"::: {module}.{thing.__name__}{without_arguments}"


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri != "reference.md":
        return markdown
    blocks, public = [markdown], [getattr(ph, name) for name in ph.__all__]
    for heading in HEADINGS:
        blocks += [f"## {heading}", *(_entry("polhode", x) for x in public if _heading(x) == heading)]
    blocks += ["## Parts of results", *(_entry(x.__module__, x) for x in HANDED_OUT if x not in public)]
    blocks += [
        "## Gymnasium",
        "These are in `polhode.gym`.",
        "::: polhode.gym.Env",
        "::: polhode.gym.VectorEnv",
    ]
    for heading, module in MODULES.items():
        blocks += [f"## {heading}", f"::: {module}\n    options: {_TEXT_ALONE}"]
    return "\n\n".join(blocks)
