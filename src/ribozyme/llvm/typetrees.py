"""Enzyme's notation for what a value holds, such as `{[-1]:Pointer, [-1,0]:Float@double, [-1,8]:Integer}`.

The first index is a byte offset in the value. Each later one follows a pointer, and -1 stands for every offset.
"""

import re
from collections.abc import Iterable

from ..ir.types import FLOATS, I8, PTR, Float, Int, Scalar

EVERY = -1
Path = tuple[int, ...]
TypeTree = dict[Path, Scalar | None]  # `None` is `Anything`, and any integer is `Integer`

_SPELLINGS = {"bfloat": "bf16", "x86_fp80": "fp80"}
_LEAVES: dict[str, Scalar | None] = {"Integer": I8, "Pointer": PTR, "Anything": None}
_LEAVES |= {f"Float@{_SPELLINGS.get(name, name)}": type for name, type in FLOATS.items()}
_ENTRY = re.compile(r"\[(-?\d+(?:,\s*-?\d+)*)\]\s*:\s*([\w@]+)")


def annotation(text: str) -> TypeTree:
    """The tree of the first `enzyme_type` attribute in some text. Leaves that are `Unknown` are left out."""
    found = re.search(r'"enzyme_type"\s*=\s*"([^"]*)"', text)
    entries = _ENTRY.findall(found[1]) if found else []
    return {tuple(map(int, path.split(","))): _LEAVES[leaf] for path, leaf in entries if leaf in _LEAVES}


def behind(tree: TypeTree) -> dict[int, Scalar]:
    """What a pointer's tree says is at each offset behind it."""
    return {path[1]: leaf for path, leaf in tree.items() if len(path) == 2 and leaf}


def gather(entries: Iterable[tuple[Path, Scalar]]) -> TypeTree:
    """Where entries disagree, the leaf is `Anything`."""
    tree: TypeTree = {}
    for path, type in entries:
        leaf = I8 if isinstance(type, Int) else type if isinstance(type, Float) else PTR
        tree[path] = leaf if tree.get(path, leaf) == leaf else None
    return tree


def spell(tree: TypeTree) -> str:
    names = {leaf: name for name, leaf in _LEAVES.items()}
    return "{" + ", ".join(f"[{','.join(map(str, path))}]:{names[tree[path]]}" for path in sorted(tree)) + "}"
