"""Built-in models. Each module has a `build()` and a `T_END`, and uses the public interface alone."""

from types import ModuleType

from polhode.demos import double_pendulum, flip, linkage, spring, top

DEMOS: dict[str, ModuleType] = {
    "double-pendulum": double_pendulum,
    "top": top,
    "flip": flip,
    "linkage": linkage,
    "spring": spring,
}
