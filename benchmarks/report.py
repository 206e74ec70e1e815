"""Regenerate docs/performance.md: python benchmarks/report.py [SCRIPT ...]. All of it takes about 20 minutes.

The page names each command in a comment. The tables that it prints replace the text up to the closing comment.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from timing import machine

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "performance.md"
BLOCK = re.compile(r"<!-- (\w+\.py.*?) -->\n.*?<!-- end -->", re.DOTALL)


def tables(command):
    script, *arguments = command.split()
    output = subprocess.check_output(
        [sys.executable, HERE / script, *arguments], env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}, text=True
    )
    found = re.findall(r"(?:^\|.*\n)+", output, re.MULTILINE)
    if not found:
        raise SystemExit(f"{command} printed no table:\n{output}")
    # A peer may print into the middle of a table. Only a part with a heading begins a new one.
    return "".join("\n" * bool(k and "\n|-" in part) + part for k, part in enumerate(found))


def regenerate(page, scripts=(), measure=tables):
    """The page is saved after each command, so a failure loses no earlier figure."""
    commands = BLOCK.findall(page.read_text(encoding="utf-8"))
    known = {Path(command.split()[0]).stem: None for command in commands}
    wanted = {Path(script).stem for script in scripts}
    if unknown := wanted - set(known):
        raise SystemExit(f"The page has no {', '.join(sorted(unknown))}. Choose from {', '.join(known)}.")
    if wanted and machine() not in page.read_text(encoding="utf-8"):
        raise SystemExit(
            "The page was measured on another machine. Name no script, to measure all of it here."
        )
    for command in commands:
        if not wanted or Path(command.split()[0]).stem in wanted:
            print(command, flush=True)
            block = f"<!-- {command} -->\n\n{measure(command)}\n<!-- end -->"
            text = page.read_text(encoding="utf-8")
            old = next(found[0] for found in BLOCK.finditer(text) if found[1] == command)
            page.write_text(text.replace(old, block), encoding="utf-8")


if __name__ == "__main__":
    regenerate(PAGE, sys.argv[1:])
