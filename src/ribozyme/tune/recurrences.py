"""Shortens the wait from one trip of a backward loop to the next.

The adjoints that a trip hands on are linear in those that it is handed. The coefficients wait for no earlier trip,
so they can be worked out meanwhile, or in lanes. Only one product and sum for each is left in the way.
"""

from ..differentiate.links import PRODUCT, SUM, total
from ..ir import Builder, Float, Function, Op, Value, const
from ..loops.reductions import Carried

_MOST_CARRIED, _LARGEST, _LEAST_SAVED = 3, 200, 2  # values, operations, and operations in a row

Linear = dict[Value | None, Value]  # the coefficient of each carried value, and under `None` what is added


def shorten_recurrences(function: Function) -> None:
    for loop in [op for op in function.body.walk(guards=False) if op.counted and not op.attrs.get("cold")]:
        if len(loop.body.ops) <= _LARGEST and not any(op.regions for op in loop.body.ops):
            positions = [at for at in Carried(loop).serial if isinstance(loop.args[at].type, Float)]
            if 0 < len(positions) <= _MOST_CARRIED:
                _shorten(loop, positions)


def _shorten(loop: Op, positions: list[int]) -> None:
    body, b = loop.body, Builder(location=loop.location)
    forms: dict[Value, Linear | None] = {v: {v: const(v.type, 1)} for v in map(body.params.__getitem__, positions)}
    depth = dict.fromkeys(forms, 0.0)
    for op in (op for op in body.ops if op.results and not forms.keys().isdisjoint(op.args)):
        forms |= dict.fromkeys(op.results, _form(b, op, forms))
        depth[op.result] = max(depth.get(arg, 0) for arg in op.args) + (op.opcode != "fneg")
    following = {at: form for at in positions if (form := forms.get(body.yields[at]))}
    if len(following) < len(positions):
        return
    if max(depth[body.yields[at]] - len(form) for at, form in following.items()) >= _LEAST_SAVED:
        for at, form in following.items():
            value = form.get(None, const(body.yields[at].type, 0))
            for param in sorted(filter(None, form), key=lambda param: param is body.params[at]):  # its own comes last
                value = b.op("fadd", value, b.op("scale", param, form[param], flags=PRODUCT), flags=PRODUCT)
            body.yields[at] = value
        body.ops += b.region.ops


def _form(b: Builder, op: Op, forms: dict[Value, Linear | None]) -> Linear | None:
    """`None` unless it is linear."""
    flags, places = op.attrs.get("flags"), [at for at, arg in enumerate(op.args) if arg in forms]
    if any(forms[op.args[at]] is None for at in places):
        return None
    x, y = (forms.get(arg) or {None: arg} for arg in (op.args * 2)[op.opcode == "select" :][:2])
    if op.opcode == "fadd" and flags == SUM:
        return x | {key: total(b, x.get(key), value) for key, value in y.items()}
    if op.opcode == "select" and 0 not in places:
        zero = const(op.result.type, 0)
        return {key: b.select(op.args[0], x.get(key, zero), y.get(key, zero)) for key in x | y}
    if places == [0] and (op.opcode == "fneg" or (flags == PRODUCT and op.opcode != "fadd")):
        return {key: b.op(op.opcode, value, *op.args[1:], **op.attrs) for key, value in x.items()}
    return None
