"""A file's keyframes, and what it takes to make a state of one."""

from dataclasses import dataclass

import numpy as np

from polhode.io.mjcf.document import Item, Named, Names
from polhode.io.mjcf.skeleton import Skeleton
from polhode.io.mjcf.tree import Tree
from polhode.symbolic.scalar import Array


@dataclass
class Key:
    """Each array has the first numbers of its kind. The rest are as in the file."""

    time: float
    numbers: dict[str, Array]  # By "qpos", "qvel", "act", "ctrl", "mpos" and "mquat".

    def filled(self, name: str, defaults: Array) -> Array:
        own = self.numbers.get(name, defaults[:0])
        return np.concatenate([own, defaults[len(own) :]])


@dataclass
class Keys:
    """Elements are known by their lineage, so that it serves a model's copies and survives its edits."""

    by_name: dict[str, Key]
    skeleton: Skeleton
    bodies: list[tuple[bytes, int, int]]  # With the link and the stage whose frame each has.
    hinges: list[tuple[bytes, int]]  # With their places in qpos.
    lagging: list[bytes]  # The drives that have an activation.
    mocap: list[int]  # The links.


def read_keys(tree: Tree, activations: int, controls: int) -> dict[str, Key]:
    skeleton, mocaps = tree.skeleton, sum(body.is_mocap for body in tree.bodies)
    sizes = {"qpos": len(skeleton.qpos0), "qvel": skeleton.size, "act": activations, "ctrl": controls}
    sizes |= {"mpos": 3 * mocaps, "mquat": 4 * mocaps}
    items, named = tree.document.section("keyframe"), Named[Key]("keyframe")
    names = Names({"key": [item.word("name") for item in items]})
    for number, item in enumerate(items):
        key = Key(item.number("time", 0), {name: item.row(name) for name in filter(item.has, sizes)})
        for name, own in key.numbers.items():
            if len(own) > sizes[name]:
                item.refuse(f"{name} has {len(own)} numbers, and the model has {sizes[name]}. Correct it.")
        named.add(item, key, item.word("name") or names.free("key", f"key{number}"))
    if any(item.has("qpos") or item.has("qvel") for item in items):
        for joint in (joint for joint in tree.joints if joint.is_free and _is_aligned(joint.item, tree)):
            body = tree.bodies[joint.hinge.link]
            if body.last == body.number:
                tree.document.unread(joint.item, "align")
    return named.by_name


def _is_aligned(joint: Item, tree: Tree) -> bool:
    """MuJoCo then moves the frame of a lone body to its principal axes, whose signs are its own choice."""
    own = joint.choice("align", "auto true false")
    return own == "true" or (own == "auto" and tree.settings.compiler.flag("alignfree"))
