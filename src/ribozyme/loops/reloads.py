"""Loads a value once where a trip loads it again after a store, having tested that the store goes elsewhere.

In `out[i][k] = dot(m[k], in[i])`, LLVM must load `in[i]` anew for each `k`. Each of those would go on the tape.
"""

from ..ir import OPCODES, Effect, Float, Function, Op, Value
from ..ir.simplify import simplify
from .polynomials import Tests
from .ranges import Nest, both
from .sites import Site
from .versions import specialise

_FEWEST_SAVED, _LARGEST, _MOST_PAIRS = 4, 400, 200  # loads, operations in the loop, and pairs of accesses


def drop_reloads(function: Function) -> None:
    loops = [(op, site) for op, site in Site(function.body).walk() if op.counted and not op.attrs.get("cold")]
    if [loop for loop, site in loops if _is_straight(loop) and _drop(loop, site)]:
        simplify(function)


def _is_straight(loop: Op) -> bool:
    accesses = [op for op in loop.body.ops if OPCODES[op.opcode].effect is not Effect.PURE]
    plain = (op.opcode in ("load", "store") and not op.observed for op in accesses)
    return len(loop.body.ops) <= _LARGEST and all(plain)


def _drop(loop: Op, site: Site) -> bool:
    (body,), same, first = site.inside(loop), dict[Value, Value](), dict[object, Op]()
    nest, stores = Nest(body), [op for op in loop.body.ops if op.opcode == "store"]
    written = [nest.form(op.args[0], body).polynomial.pointers for op in stores]
    for load in (op for op in loop.body.ops if op.opcode == "load" and isinstance(op.result.type, Float)):
        original = first.setdefault((load.args[0], load.result.type), load)
        if original is not load and nest.form(load.args[0], body).polynomial.pointers not in written:
            same[load.result] = original.result
    kept = [value.op for value in dict.fromkeys(same.values()) if value.op]
    if len(same) < _FEWEST_SAVED or len(kept) * len(stores) > _MOST_PAIRS:
        return False
    proofs: list[Tests | None] = []
    for load in kept:
        if not (found := nest.reach(load, body)):
            return False
        proofs += [found[2], *(nest.misses(store, body, *found[:2]) for store in stores)]
    if (tests := both(*proofs)) is None:
        return False
    specialise(site.region, loop, tests)
    loop.body.substitute(same)
    return True
