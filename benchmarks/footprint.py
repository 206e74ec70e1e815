"""The disk space of polhode and of all that it needs: python benchmarks/footprint.py [PYTHON]

PYTHON is that of another environment with polhode, such as a fresh one. Each package that polhode asks for is counted
with those that it brings along.
"""

import subprocess
import sys
from importlib.metadata import distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from timing import table

SMALL_MB = 10  # Packages below this share a row.


def megabytes(package):
    paths = (file.locate() for file in package.files)
    return sum(path.stat().st_size for path in paths if path.exists()) / 1e6


def needs(package):
    listed = map(Requirement, package.requires or ())
    return [canonicalize_name(x.name) for x in listed if not x.marker or x.marker.evaluate({"extra": ""})]


def rows(python):
    ask = "import sysconfig; print(sysconfig.get_path('purelib'))"
    folder = subprocess.check_output([python, "-c", ask], text=True).strip()
    installed = {canonicalize_name(own.name): own for own in distributions(path=[folder])}
    direct = needs(installed["polhode"])
    counted = {*direct}

    def share(name):
        """What several bring along is counted for the first."""
        brought = [own for own in needs(installed[name]) if own not in counted]
        counted.update(brought)
        return megabytes(installed[name]) + sum(map(share, brought))

    shares = {name: share(name) for name in ("polhode", *direct)}
    for name in sorted(shares, key=shares.get, reverse=True):
        if shares[name] >= SMALL_MB:
            yield name, f"{shares[name]:.0f}"
    small = [name for name in shares if shares[name] < SMALL_MB]
    yield ", ".join(small), f"{sum(map(shares.get, small)):.0f}"
    yield "All", f"{sum(shares.values()):.0f}"


if __name__ == "__main__":
    table(("Package, with what it brings", "MB"), rows(sys.argv[1] if sys.argv[1:] else sys.executable))
