"""Reverses each trip of a loop at once.

The forward sweep keeps a *plain* copy of the loop, which stores nothing and is dropped if nobody needs its results.
Each trip of the twin first *replays* the forward trip, so the tape is only one trip long and never leaves the cache.
That is sound if what the replay loads is still in memory then, and if it writes only to its own scratch.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from ..graphs import reachable
from ..ir import OPCODES, PTR, Builder, Effect, Function, Op, Region, Value
from ..ir.nodes import clone_region
from ..ir.simplify import alive, base, eliminate_dead, keep_only
from ..loops.reductions import Carried
from .backward import Halves
from .plan import Options, Plan, frequencies, plan, steers_reliably
from .tape import Taping

_IN_LANES = 0.15  # what is left of the cost of replaying, since a fused loop can most often be widened
_HARMLESS = {"load", "store", "fill", "copy", "scratch", "if", "loop", "guard"}


@dataclass
class _Replay:
    loop: Op
    live: set[Op | Value]  # what it runs
    given: list[Value]  # what it takes from the forward sweep instead
    local: set[Hashable]  # the needs of its loads that concern only its own scratch
    needs: list[Hashable]  # the others
    barred: set[Hashable]  # writes that cannot be undone, since the replay may branch otherwise than the plain loop did


def fuse(halves: Halves, options: Options) -> None:
    """Fuses the outermost loops for which that is cheaper than the plan that there would be otherwise."""
    if not (loops := list(_candidates(halves.forward.body, options, halves))):
        return
    twins = {op.body: op for op in halves.backward.body.walk() if op.opcode == "loop"}
    unfused, trips = plan(halves, options), frequencies(halves.forward.body)
    inside = {value for loop in loops for value in loop.body.defined()}
    anyway = alive(halves.forward, (value for value in unfused.stored if value not in inside))
    for loop in loops:
        twin = twins.get(halves.twins[loop.body])
        replay = twin and _replay(loop, twin, halves, options)
        allowed = replay and replay.barred.isdisjoint([*unfused.met, *halves.promised])
        if twin and replay and allowed and _pays(replay, unfused, trips, anyway):
            _fuse(replay, twin, halves, options)
        else:
            loops += _candidates(loop.body, options, halves)


def _candidates(region: Region, options: Options, halves: Halves) -> Iterator[Op]:
    """Without a region or scratch inside, the plan can do as well by itself."""

    def harmless(op: Op) -> bool:
        pure = OPCODES[op.opcode].effect is Effect.PURE and op.opcode != "keyed"
        known = op.opcode in _HARMLESS or op in options.late or op in halves.undoing
        return pure or (known and not op.observed and "escapes" not in op.attrs)

    for op in (op for op in region.ops if op.opcode in ("if", "loop") and not op.attrs.get("cold")):
        inner = list(op.body.walk(guards=False)) if op.counted else []
        nested = any(each.opcode in ("if", "loop", "scratch") for each in inner)
        if nested and all(map(harmless, inner)) and not Carried(op).serial:
            yield op
        else:
            yield from (found for arm in op.regions for found in _candidates(arm, options, halves))


def _replay(loop: Op, twin: Op, halves: Halves, options: Options) -> _Replay | None:
    body, undoing = loop.body, halves.undoing
    ops, defined = list(body.walk(guards=False)), body.defined()
    scratch = {op.result for op in ops if op.opcode == "scratch"}
    undoers = [op for op in [*ops, *twin.body.walk()] if op in undoing]
    local: set[Hashable] = {op.attrs["keepable"] for op in ops if op.opcode == "scratch"}
    local |= {undoing[op] for op in undoers if any(base(arg) in scratch for arg in op.args)}
    written = {undoing[op] for op in undoers} - local  # the twin undoes these, with what the plain loop saves

    def is_repeatable(read: Op) -> bool:
        own = base(read.args[read.opcode == "copy"]) in scratch
        return own or (read in options.loads and written.isdisjoint(options.loads[read]))

    overwritten = (op for op in body.ops if op.opcode == "load" and op not in undoing and not is_repeatable(op))
    given = body.params[1:] + [op.result for op in overwritten]
    passed = (op for op in ops if op.opcode == "guard" and _is_sure(op.args[0], defined))
    dropped: set[Op | Value] = {*given, *(inner for guard in passed for inner in guard.body.walk())}
    for op in ops:
        is_visible = OPCODES[op.opcode].effect is Effect.WRITE and base(op.args[0]) not in scratch
        if undoing[op] in written if op in undoing else is_visible:
            dropped.add(op)
    wanted = [value for op, value in twin.body.uses() if value in defined and not (op and undoing.get(op) in written)]
    wanted += [*op.results for op in ops if undoing.get(op) in local]
    live = alive(Function("", Region(body.params, body.ops)), wanted, dropped)

    reads = [op for op in ops if op.opcode in ("load", "copy") and op in live and op not in undoing]
    if not all(map(is_repeatable, reads)):
        return None
    needs = list(dict.fromkeys(need for op in reads for need in options.loads.get(op, ()) if need not in local))
    is_steady = all(_is_sure(steering, defined) for op in ops for steering in _steering(op))
    nested = {undoing[op] for op in undoers if op not in body.ops and op not in twin.body.ops} - local
    return _Replay(loop, live, given, local, needs, set() if is_steady else {*nested})


def _steering(op: Op) -> list[Value]:
    return [op.args[0], *op.body.yields[: op.opcode == "loop"]] if op.opcode in ("if", "loop") else []


def _is_sure(value: Value, defined: set[Value]) -> bool:
    """Whether the replay must arrive at the same integer as the forward sweep, however it rounds."""
    sources = reachable([value], lambda v: v.op.args if v.op and v in defined else ())
    ops = [source.op for source in sources if source.op and source in defined]
    return all(steers_reliably(op) and not op.regions for op in ops)


def _pays(replay: _Replay, unfused: Plan, trips: dict[Region, float], anyway: set[Op | Value]) -> bool:
    regions = [region for region in replay.loop.body.regions() if region in trips]
    values = (value for region in regions for value in region.own_values() if value not in replay.given)
    saved = sum(unfused.stored.get(value, 0) for value in values)
    saved += sum(unfused.prices.get(need, 0) for need in replay.local if need in unfused.met)
    again = (op for region in regions for op in region.ops if op in replay.live and op in anyway)
    home = {op: trips[region] for region in regions for op in region.ops}
    spent = _IN_LANES * sum(home[op] * OPCODES[op.opcode].cost for op in again if op not in unfused.recomputed)
    return saved > spent + sum(unfused.prices.get(need, 0) for need in replay.needs if need not in unfused.met)


def _fuse(replay: _Replay, twin: Op, halves: Halves, options: Options) -> None:
    loop, body, undoing = replay.loop, replay.loop.body, halves.undoing
    plain = _copy(body, copies := dict[Value, Value](), replay, halves, options)
    loop.regions = [plain]
    halves.promised += replay.needs
    for load in [load for load, needs in options.loads.items() if not replay.barred.isdisjoint(needs)]:
        del options.loads[load]

    for op in (op for op in twin.body.walk() if op in undoing and undoing[op] not in replay.local):
        op.args = [copies.get(arg, arg) for arg in op.args]
    trip = Region([], body.ops)
    keep_only(trip, replay.live)
    outside = {value: copies[value] for value in [body.params[0], *replay.given]}
    trip.substitute(outside)
    twin.body.substitute(outside)

    name = f"{halves.forward.name}.{body.params[0].serial}"
    inner = Halves(Function(name, trip), Function(name, twin.body), halves.twins | {trip: twin.body}, fused=True)
    inner.undoing = {op: need for op, need in undoing.items() if need in replay.local}
    for op in inner.undoing:  # it is no longer for the outer plan to drop them
        del undoing[op]
    loads = {op: [n for n in options.loads[op] if n in replay.local] for op in trip.walk() if op in options.loads}
    fuse(inner, own := replace(options, loads=loads))
    Taping(inner, plan(inner, own)).run()
    twin.body.ops[:0] = trip.ops
    eliminate_dead(inner.backward)
    _release_at_the_end(twin.body)


def _copy(body: Region, copies: dict[Value, Value], replay: _Replay, halves: Halves, options: Options) -> Region:
    """The plain loop's body. What is known of the original holds for it too, except that its scratch is not kept."""
    plain = clone_region(body, copies)
    halves.twins |= {
        copy: halves.twins[own] for own, copy in zip(body.regions(), plain.regions()) if own in halves.twins
    }
    unwanted = set()
    for op, copy in zip(body.walk(), plain.walk()):
        if halves.undoing.get(op) in replay.local:
            unwanted.add(copy)
        elif op in halves.undoing:
            halves.undoing[copy] = halves.undoing[op]
        if op in options.loads and replay.local.isdisjoint(options.loads[op]):
            options.loads[copy] = options.loads[op]
        for known in (known for known in (options.partials, options.late) if op in known):
            known.add(copy)
    options.unborn.update(copy for value, copy in copies.items() if value in options.unborn)
    for region in plain.regions():
        region.ops = [op for op in region.ops if op not in unwanted]
    return plain


def _release_at_the_end(region: Region) -> None:
    opcodes = {op.opcode for op in region.walk()}
    for stack, taking, args in (("tape", "tape.reserve", [0]), ("arena", "arena.allocate", [0, 1])):
        if taking in opcodes:
            mark = (b := Builder()).op(taking, *args, type=PTR)
            region.ops = [*b.region.ops, *region.ops, Op(f"{stack}.release", [mark])]
