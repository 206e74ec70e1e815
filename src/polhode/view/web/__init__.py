"""What polhode adds to viser's page, in the browser's own languages.

The scripts reach into viser's client, whose version is bounded for that reason too.

They add the fit to the window, the keys and number boxes, and an exported page's clock.
"""

import json
from importlib.resources import files


def source(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def script(name: str, **settings: object) -> str:
    """The file in a block of its own, where it finds `settings`. No text in them can end a script element."""
    values = json.dumps(settings).replace("<", r"\u003c")
    return f"{{\nconst settings = {values};\n{source(name)}}}"
