"""Skips the additions that come to nothing when a branch on floats is not taken, as for a pair beyond a cut-off."""

from ..ir import OPCODES, Builder, Effect, Float, Function, Op, Region, Value
from ..ir.fold import is_zero
from ..loops.sites import Site

_FEWEST = 2  # additions


def skip_idle_additions(function: Function) -> None:
    for branch, site in list(Site(function.body).walk()):
        depth = sum(bool(around.loop) for around in site.outwards())
        if branch.opcode == "if" and branch.args[0].made_by("fcmp") and depth > 1:
            for idle in (arm for arm in branch.regions if not arm.ops):
                _put_off(branch, idle, site.region)


def _put_off(branch: Op, idle: Region, region: Region) -> None:
    """To the end of the region, under the same condition. What only they need will sink there too."""
    zeros = {r for r, value in zip(branch.results, idle.yields) if isinstance(r.type, Float) and is_zero(value)}
    later, additions = region.ops[region.ops.index(branch) + 1 :], list[Op]()
    for op in later:
        if _keeps_zero(op, zeros):
            zeros.add(op.result)
        elif op.opcode == "accumulate" and op.args[1] in zeros:
            additions.append(op)
        else:
            seen = {each.space for each in Region([], [op]).walk() if each.opcode in ("load", "store")}
            unknown = op.opcode not in ("load", "store", "accumulate") and not _is_pure(op)
            additions = [] if unknown else [each for each in additions if each.space not in seen]
    if len(additions) >= _FEWEST:
        region.ops = [op for op in region.ops if op not in additions]
        arms = [Region() if arm is idle else Region([], additions) for arm in branch.regions]
        Builder(region, branch.location).structured("if", branch.args, [], *arms)


def _is_pure(op: Op) -> bool:
    return OPCODES[op.opcode].effect is Effect.PURE


def _keeps_zero(op: Op, zeros: set[Value]) -> bool:
    if op.opcode == "fadd":
        return zeros.issuperset(op.args)
    return op.opcode in ("scale", "fneg") and op.args[0] in zeros
