"""Recognises `a[j] += x`, where the sum is used for nothing else. Such additions may come in any order."""

from collections import Counter

from ..ir import Builder, Op, Region, Value
from ..loops.ranges import Nest, are_apart
from .shapes import ACCESSES

_ADDED_TO = {"store": (1,), "fadd": (0, 1), "fsub": (0,), "fmuladd": (2,)}


def find_additions(nest: Nest, anywhere: bool = False) -> None:
    """Unless they are wanted `anywhere`, only in a space to which nothing else is done.

    Any other must be shown to be each trip's own.
    """
    ops = list(nest.root.walk())
    uses = Counter(value for _, value in nest.root.region.uses())
    additions = {op: found for op, site in ops if op.opcode == "store" and (found := _steps(op, site.region, uses))}
    parts = {*additions, *(steps[0] for steps in additions.values())}
    spoilt = {op.space for op, _ in ops if op.opcode in ACCESSES and op not in parts and not anywhere}
    for op, site in ops:
        if op in additions and op.space not in spoilt:
            (load, step, *_), b = additions[op], Builder(location=op.location)
            x, y = step.args[:2]
            term = b.op("fmul", x, y, flags="contract") if step.opcode == "fmuladd" else y if x is load.result else x
            term = b.op("fneg", term) if step.opcode == "fsub" else term
            site.region.ops[(at := site.region.ops.index(step)) : at + 1] = b.region.ops
            site.region.ops.remove(load)
            site.region.substitute({step.result: term})
            op.opcode = "accumulate"


def _steps(store: Op, region: Region, uses: Counter[Value]) -> list[Op] | None:
    """The load that a store adds to and the additions after it, if nothing in between can have changed what it read."""
    paths = [[store]]
    for path in paths:
        for value in (path[0].args[at] for at in _ADDED_TO[path[0].opcode]):
            if not (op := value.made_by("load", "fadd", "fsub", "fmuladd")) or uses[value] != 1 or op not in region.ops:
                continue
            if op.opcode != "load":
                paths += [[op, *path]] * (len(path) == 1 or "reassoc" in path[0].attrs.get("flags", ""))
            elif op.args[0] is store.args[0] and len(path) > 1:
                between = Region([], region.ops[region.ops.index(op) : region.ops.index(store)]).walk()
                writes = (each for each in between if each.opcode in ("store", "accumulate"))
                if all(each.space != store.space or are_apart(each, store) for each in writes):
                    return [op, *path]
    return None
