"""Bounds the tape of a long loop, by dropping it and running stretches of the loop again.

The forward sweep tapes as ever. Whenever the current *stretch* has taken enough tape, it drops that, and takes a
snapshot of the carried values and of the objects that change. The first and the last stretch keep their tape, so a
short run loses nothing. Where the backward sweep finds the chain of frames broken, it puts the snapshot before back,
and runs that stretch again. `emit.snapshots` says how long a stretch is.
"""

from collections.abc import Iterable, Iterator

from ..analyse import Memory
from ..analyse.classes import Origin
from ..analyse.restarts import Restart
from ..ir import I64, OPCODES, PTR, Builder, Const, Effect, Function, Op, Region, Symbol, Value, const
from ..ir.nodes import TRUE
from ..loops.indices import reindex
from .allocations import Kept, size_of
from .backward import Halves

_SLOT = 16  # bytes for each value that is saved, and for each address in a table of `emit.survivors`
_READING = ("load", "copy")


class Checkpoints:
    def __init__(self, halves: Halves, restarts: list[Restart], budget: int) -> None:
        """Call this before planning, so that the plan hands each loop's record on to the backward sweep."""
        self.halves, self.state = halves, dict[Origin, None]()
        self.marks: dict[Op, tuple[Restart, Op, Op, Op]] = {}
        twins = {op.body: op for op in halves.backward.body.walk() if op.opcode == "loop"}
        for restart in restarts:
            for op in restart.output:
                op.attrs["once"] = True
            if twin := twins.get(halves.twins[restart.loop.body]):
                opening = Op("checkpoint.open", [const(I64, budget), const(I64, 0)], [PTR])
                resuming = Op("checkpoint.resume", opening.results, [PTR])
                _put_around(halves.forward.body, restart.loop, [opening], [Op("checkpoint.end", opening.results)])
                _put_around(halves.backward.body, twin, [resuming], [Op("checkpoint.close", resuming.results)])
                halves.promised += map(Kept, restart.spaces)
                self.marks[restart.loop] = restart, twin, opening, resuming

    def insert(self, links: dict[Op, int], memory: Memory, functions: list[Function]) -> list[str]:
        """Call this after taping. `links` has the position of the frame that each twin carries.

        Returns the areas whose extent the caller must give.
        """
        for restart, twin, opening, resuming in self.marks.values():
            if twin in links:
                self.restartable(restart, twin, links[twin], opening, resuming)
        for restart, twin, opening, _ in self.marks.values():
            if twin in links and not self.state.keys().isdisjoint(restart.survivors):
                self.watch_survivors(restart, opening.result)
        for op, b in _after_each(function.body for function in functions) if self.state else ():
            if op in self.state:
                b.emit("checkpoint.watch", [op.result, size_of(b, op), const(I64, 0)])
        b = Builder()
        for variable in (origin for origin in self.state if isinstance(origin, Symbol)):
            size = memory.program.module.variable_type(variable.name).stride
            b.emit("checkpoint.watch", [variable, const(I64, size), const(I64, 1)])
        self.halves.forward.body.ops[:0] = [Op("checkpoint.begin"), *b.region.ops] if self.marks else []
        return [origin for origin in self.state if isinstance(origin, str)]

    def restartable(self, restart: Restart, twin: Op, link: int, opening: Op, resuming: Op) -> None:
        loop, again = restart.loop, restart.loop.clone({})
        ops = list(again.body.walk(guards=False))
        read = {op.attrs.get("source" if op.opcode == "copy" else "space") for op in ops if op.opcode in _READING}
        calls = any(op.opcode == "call" and "once" not in op.attrs for op in ops)
        needed = {space for space in restart.state if calls or space in read}
        self.state |= {origin: None for space in restart.state if space in needed for origin in restart.state[space]}
        for region in again.body.regions():
            region.ops = [op for op in region.ops if not _is_unwanted(op, restart.state.keys() - needed)]

        local = again.body.defined()
        free = list(
            dict.fromkeys(v for _, v in again.body.uses() if v not in local and not isinstance(v, Const | Symbol))
        )
        opening.args[1] = const(I64, _SLOT * len(free))
        _save(b := Builder(), b.op("checkpoint.values", opening.result), free)
        _put_around(self.halves.forward.body, loop, b.region.ops, [])
        movable = [at for at, arg in enumerate(loop.args[:-1]) if arg.type == PTR and restart.survivors]
        if movable:
            _note_blocks(loop, opening.result)
        _take_snapshots(loop, opening.result, movable)
        _run_again(twin, link, resuming, again, free, movable)

    def watch_survivors(self, restart: Restart, record: Value) -> None:
        """Of all that the loop has allocated, a later one can change only these."""
        b = Builder()
        for address in restart.addresses:
            b.emit("survivors.watch", [b.op("checkpoint.notes", record), address])
        _put_around(self.halves.forward.body, restart.loop, [], b.region.ops)
        self.state = {origin: None for origin in self.state if origin not in restart.survivors}


def _is_unwanted(op: Op, unread: set[str]) -> bool:
    return "once" in op.attrs or (OPCODES[op.opcode].effect is Effect.WRITE and op.attrs.get("space") in unread)


def _put_around(body: Region, op: Op, before: list[Op], after: list[Op]) -> None:
    region = next(region for region in body.regions() if op in region.ops)
    region.ops[(at := region.ops.index(op)) : at + 1] = [*before, op, *after]


def _after_each(bodies: Iterable[Region]) -> Iterator[tuple[Op, Builder]]:
    """Each operation, with a builder that adds just after it. Run this to its end, since it rebuilds the regions."""
    for region in [*body.regions() for body in bodies]:
        ops, region.ops, b = region.ops, [], Builder(region)
        for op in ops:
            region.ops.append(op)
            yield op, b


def _save(b: Builder, place: Value, values: list[Value]) -> None:
    for position, value in enumerate(values):
        b.store(b.offset(place, _SLOT * position), value, align=1)


def _saved(b: Builder, place: Value, like: list[Value]) -> Iterator[Value]:
    return (b.load(value.type, b.offset(place, _SLOT * at), align=1) for at, value in enumerate(like))


def _note_blocks(loop: Op, record: Value) -> None:
    for op, b in _after_each([loop.body]):
        if op.opcode in ("arena.allocate", "arena.zeros"):
            b.emit("survivors.note", [b.op("checkpoint.notes", record), op.result, op.args[0]])


def _take_snapshots(loop: Op, record: Value, movable: list[int]) -> None:
    """The loop's last carried value is the frame of the trip before. Those that are `movable` may be in survivors."""
    body, b = loop.body, Builder(location=loop.location)
    link, addresses = body.params[-1], [body.params[at] for at in movable]

    def take() -> list[Value]:
        kept = b.select(b.compare("eq", b.op("checkpoint.latest", record), 0), link, 0)
        _save(b, table := b.alloca(_SLOT * len(movable)), addresses)
        room, count = const(I64, _SLOT * len(body.params)), const(I64, len(movable))
        place = b.op("checkpoint.take", record, room, table, count)
        same = dict(zip(addresses, _saved(b, table, addresses))) | {link: kept}
        _save(b, place, [same.get(value, value) for value in body.params])
        return list(same.values())

    changed = b.branch(b.op("checkpoint.is_due", record, type=TRUE.type), take, lambda: [*addresses, link])
    body.substitute(dict(zip([*addresses, link], changed)))
    body.ops[:0] = b.region.ops


def _run_again(twin: Op, link: int, resuming: Op, again: Op, free: list[Value], movable: list[int]) -> None:
    body, b = twin.body, Builder(location=twin.location)
    frame, record, session = body.params[link], resuming.args[0], resuming.result

    def restart() -> list[Value]:
        survivors = b.op("checkpoint.survivors", session)
        start, *initials = _saved(b, b.op("checkpoint.go_back", session), again.body.params)
        same = dict(zip(free, _saved(b, b.op("checkpoint.values", record), free)))
        again.body.substitute(same)
        reindex(again, lambda inside, index: inside.add(index, start))
        again.args, again.body.yields[0] = [b.sub(b.add(body.params[0], 1), start), *initials], TRUE
        b.region.ops.append(again)
        _save(b, table := b.alloca(_SLOT * len(movable)), [again.results[at] for at in movable])
        b.emit("survivors.hand_back", [survivors, table])
        return again.results[-1:]

    (found,) = b.branch(b.compare("eq", frame, 0), restart, lambda: [frame])
    body.substitute({frame: found})
    body.ops[:0] = b.region.ops
