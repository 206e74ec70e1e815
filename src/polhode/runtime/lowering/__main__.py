"""The process that compiles the runtime. Run it by its path, so that the rest of polhode is not imported.

With no arguments, it answers each line "module name" with a length and that function's bitcode, or minus a length and
an error. With "k n", it builds the k-th of n parts of the runtime into the package.
"""

import importlib
import os
import sys
import traceback
import types
from pathlib import Path

package = sys.modules["polhode"] = types.ModuleType("polhode")
package.__path__ = [str(Path(__file__).parents[2])]
os.environ.pop("NUMBA_DISABLE_JIT", None)

from polhode.runtime.lowering.functions import bitcode_of  # noqa: E402  # Its presence tells `jit` to use Numba.

# isort: split
from polhode.compiler import targets  # noqa: E402
from polhode.runtime.core import built, jit  # noqa: E402

_OUTSIDE = ("polhode.view.triangle_fill",)  # Compiled code that is not in the runtime.


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Nothing else may write there.
    for line in sys.stdin:
        module, name = line.split()
        try:
            answer, sign = bitcode_of(getattr(importlib.import_module(module), name).function), 1
        except Exception:
            answer, sign = traceback.format_exc().encode(), -1
        answers.write(b"%d\n" % (sign * len(answer)) + answer)
        answers.flush()


def build(part: int, parts: int) -> None:
    """Each takes the next that no other has begun. They start apart, since neighbours share their ingredients."""
    root = Path(package.__path__[0])
    for path in sorted((root / "runtime").rglob("*.py")):
        if "lowering" not in path.parts:
            importlib.import_module(".".join(path.relative_to(root.parent).with_suffix("").parts))
    for module in _OUTSIDE:
        importlib.import_module(module)
    natives, target = sorted(jit.NATIVES, key=lambda own: own.key), targets.baseline()
    for path in built.FOLDER.iterdir() if not part else ():
        if not any(path.name.startswith(own.key) for own in natives):
            path.unlink()
    first = part * len(natives) // parts
    for native in natives[first:] + natives[:first][::-1]:
        if not built.path_of(native.key, target).exists() and built.claim(native.key):
            built.store(
                native.key, code := bitcode_of(native.function), target, targets.optimized(code, target)
            )


if sys.argv[1:]:
    build(*map(int, sys.argv[1:]))
else:
    serve()
