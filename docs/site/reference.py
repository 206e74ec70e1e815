"""A MkDocs hook: fills reference.md from `polhode.__all__`, so that a new name needs no entry here."""

import runpy
from pathlib import Path

import polhode as ph

# The first heading whose module, or a package of it, defines a name takes it. The rest are analyses.
HEADINGS = {
    "Models": ("api.model", "api.urdf", "api.mjcf", "elements.marker", "symbolic", "tables"),
    "Shapes": ("shapes", "spatial"),
    "Flexible bodies": ("elements.flexible", "api.flexible_body"),
    "Bodies": ("elements.bodies",),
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
    "Runs": ("api.simulate", "api.simulation", "api.sweep"),
    "Results": ("api.result", "api.state", "api.swept"),
    "Analyses": (),
    "Pictures": ("view",),
    "Errors": ("errors",),
}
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
    return "\n\n".join(blocks)
