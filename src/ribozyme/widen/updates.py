"""Recognises `a[j] += x`, where the sum is used for nothing else. Such additions may come in any order."""

from collections import Counter

from ..ir import Builder, Op, Region, Value
from ..loops.ranges import Nest, are_apart
from .shapes import ACCESSES


def find_additions(nest: Nest) -> None:
    """Only a space to which nothing else is done is worth it: any other must be shown to be each trip's own."""
    ops = list(nest.root.walk())
    uses = Counter(value for _, value in nest.root.region.uses())
    additions = {op: load for op, site in ops if op.opcode == "store" and (load := _loaded(op, site.region, uses))}
    parts = {*additions, *additions.values()}
    spoilt = {op.attrs.get("space") for op, _ in ops if op.opcode in ACCESSES and op not in parts}
    for op, site in ops:
        if op in additions and op.attrs.get("space") not in spoilt:
            step, old, b = op.args[1].op, additions[op].result, Builder(location=op.location)
            assert step
            x, y = step.args[:2]
            term = b.op("fmul", x, y, flags="contract") if step.opcode == "fmuladd" else y if x is old else x
            b.emit("accumulate", [op.args[0], b.op("fneg", term) if step.opcode == "fsub" else term], **op.attrs)
            site.region.ops[(at := site.region.ops.index(op)) : at + 1] = b.region.ops
            site.region.ops = [other for other in site.region.ops if other not in (step, additions[op])]


def _loaded(store: Op, region: Region, uses: Counter[Value]) -> Op | None:
    """The load that a store adds to, if nothing in between can have changed that."""
    if not (step := store.args[1].made_by("fadd", "fsub", "fmuladd")) or uses[step.result] != 1:
        return None
    for old in {"fadd": step.args, "fsub": step.args[:1], "fmuladd": step.args[2:]}[step.opcode]:
        load = old.made_by("load")
        if load and load.args[0] is store.args[0] and uses[old] == 1 and load in region.ops and step in region.ops:
            between = Region([], region.ops[region.ops.index(load) : region.ops.index(store)]).walk()
            writes = (
                op for op in between if op.opcode == "store" and op.attrs.get("space") == store.attrs.get("space")
            )
            if all(are_apart(op, store) for op in writes):
                return load
    return None
