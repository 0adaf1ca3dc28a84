"""The run-time support of checkpointing. See `differentiate.checkpoints`.

Everything lies on the tape. The objects that may change are on a list of *watched* ones. A loop has a *record*, and
each snapshot is the address of the one before, that of its copies of the watched objects, the loop's values, and those.

A stretch may take as much memory as all the snapshots so far, which keeps the two near the square root of what the
whole tape would be, times the size of a snapshot.
"""

from collections.abc import Callable
from enum import IntEnum, auto

from ..ir import I64, PTR, Builder, Operand, Scalar, Value, const
from .context import read, write
from .support import support

_FIRST_SHARE, _LATER_SHARE, _SHORTEST = 8, 32, 8 << 20  # of the budget, for a stretch; and in bytes


class _Record(IntEnum):
    """The words of one. The backward sweep works on a copy."""

    LATEST = 0
    WATCHED = auto()
    TAPE = auto()  # where each stack was when the stretch began
    ARENA = auto()
    ALLOWED = auto()
    LATER = auto()  # what is allowed from the next snapshot on, less that
    FINAL = auto()  # what the caller is to find in the objects that it can see


class _Watched(IntEnum):
    NEXT = 0
    ADDRESS = auto()
    SIZE = auto()
    VISIBLE = auto()


def _get(b: Builder, block: Value, word: int, type: Scalar = PTR) -> Value:
    return b.load(type, b.offset(block, 8 * word), space="checkpoints")


def _set(b: Builder, block: Value, words: dict[int, Operand]) -> None:
    for word, value in words.items():
        b.store(b.offset(block, 8 * word), value, space="checkpoints")


def _mark(b: Builder, record: Value) -> None:
    _set(b, record, {_Record.TAPE: read(b, "tape"), _Record.ARENA: read(b, "arena")})


def _drop(b: Builder, record: Value) -> None:
    b.emit("tape.release", [_get(b, record, _Record.TAPE)])
    b.emit("arena.release", [_get(b, record, _Record.ARENA)])


def _each_watched(
    b: Builder, record: Value, place: Value, visible: bool, move: Callable[[Value, Value, Value], None]
) -> None:
    """`move` is given each object, its place in a row of copies, and its size."""
    first = _get(b, record, _Record.WATCHED)
    with b.when(b.compare("ne", first, 0)), b.loop(-1, first, place) as loop:
        _, item, copy = loop.body.params
        size = b.mul(_get(b, item, _Watched.SIZE, I64), _get(b, item, _Watched.VISIBLE, I64) if visible else 1)
        move(_get(b, item, _Watched.ADDRESS), copy, size)
        following = _get(b, item, _Watched.NEXT)
        loop.body.yields = [b.compare("ne", following, 0), following, b.offset(copy, _whole_words(b, size))]


def _whole_words(b: Builder, size: Value) -> Value:
    return b.op("and", b.add(size, 7), -8)


def _copy_out(b: Builder, record: Value, visible: bool = False) -> Value:
    def move(address: Value, copy: Value, size: Value) -> None:
        b.emit("tape.extend", [_whole_words(b, size)])
        b.emit("copy", [copy, address, size], disjoint=True)

    _each_watched(b, record, start := read(b, "tape"), visible, move)
    return start


def _copy_in(b: Builder, record: Value, start: Value, visible: bool = False) -> None:
    def move(address: Value, copy: Value, size: Value) -> None:
        b.emit("copy", [address, copy, size], disjoint=True)

    _each_watched(b, record, start, visible, move)


@support("checkpoint.begin")
def _begin(b: Builder) -> None:
    """The caller's own arrays follow the keyed ones in its table."""
    write(b, "watched", 0)
    with b.loop(read(b, "watched_count", I64)) as loop:
        row = b.offset(read(b, "ranges"), b.mul(b.add(loop.body.params[0], read(b, "range_count", I64)), 24))
        b.emit("checkpoint.watch", [b.load(PTR, row), b.load(I64, b.offset(row, 8)), const(I64, 1)])


@support("checkpoint.watch", PTR, I64, I64)
def _watch(b: Builder, address: Value, size: Value, visible: Value) -> None:
    item = b.op("tape.reserve", 8 * len(_Watched), type=PTR)
    _set(b, item, dict(zip(_Watched, (read(b, "watched"), address, size, visible))))
    write(b, "watched", item)


@support("checkpoint.open", I64, I64)
def _open(b: Builder, budget: Value, room: Value) -> Value:
    record = b.op("tape.reserve", b.add(room, 8 * len(_Record)), type=PTR)
    _set(b, record, {_Record.LATEST: 0, _Record.WATCHED: read(b, "watched")})
    later = b.op("umin", b.op("udiv", budget, _LATER_SHARE), _SHORTEST)
    _set(b, record, {_Record.ALLOWED: b.op("udiv", budget, _FIRST_SHARE), _Record.LATER: later})
    _mark(b, record)
    return record


@support("checkpoint.values", PTR, attributes="alwaysinline")
def _values(b: Builder, record: Value) -> Value:
    return b.offset(record, 8 * len(_Record))


@support("checkpoint.latest", PTR, attributes="alwaysinline")
def _latest(b: Builder, record: Value) -> Value:
    return _get(b, record, _Record.LATEST)


@support("checkpoint.is_due", PTR, attributes="alwaysinline")
def _is_due(b: Builder, record: Value) -> Value:
    tape, arena = (
        b.sub(read(b, word.name.lower(), I64), _get(b, record, word, I64)) for word in (_Record.TAPE, _Record.ARENA)
    )
    return b.compare("ugt", b.add(tape, arena), _get(b, record, _Record.ALLOWED, I64))


@support("checkpoint.take", PTR, I64, attributes="noinline")
def _take(b: Builder, record: Value, room: Value) -> Value:
    """Returns the place for the loop's values."""
    with b.when(b.compare("ne", before := _get(b, record, _Record.LATEST), 0)):
        _drop(b, record)
    snapshot = b.op("tape.reserve", b.add(room, 16), type=PTR)
    _set(b, snapshot, {0: before, 1: _copy_out(b, record)})
    allowed = b.add(_get(b, record, _Record.LATER, I64), b.sub(read(b, "tape", I64), b.as_integer(snapshot)))
    _set(b, record, {_Record.LATEST: snapshot, _Record.ALLOWED: allowed, _Record.LATER: allowed})
    _mark(b, record)
    return b.offset(snapshot, 16)


@support("checkpoint.end", PTR)
def _end(b: Builder, record: Value) -> None:
    """Makes sure of the room to run a stretch again, while failing still leaves the arguments as a plain call would."""
    with b.when(b.compare("ne", _get(b, record, _Record.LATEST), 0)):
        start = read(b, "tape")
        b.emit("tape.extend", [_get(b, record, _Record.ALLOWED, I64)])
        b.emit("tape.release", [start])


@support("checkpoint.resume", PTR)
def _resume(b: Builder, record: Value) -> Value:
    session = b.op("tape.reserve", 8 * len(_Record), type=PTR)
    _set(b, session, {word: _get(b, record, word) for word in (_Record.LATEST, _Record.WATCHED)})
    _set(b, session, {_Record.FINAL: 0})
    with b.when(b.compare("ne", _get(b, record, _Record.LATEST), 0)):
        b.call("rz.allow", [-1])
        _set(b, session, {_Record.FINAL: _copy_out(b, session, visible=True)})
    _mark(b, session)
    return session


@support("checkpoint.go_back", PTR, attributes="noinline")
def _go_back(b: Builder, session: Value) -> Value:
    """Returns the place of the loop's values."""
    snapshot = _get(b, _get(b, session, _Record.LATEST), 0)
    _set(b, session, {_Record.LATEST: snapshot})
    _drop(b, session)
    _copy_in(b, session, _get(b, snapshot, 1))
    return b.offset(snapshot, 16)


@support("checkpoint.close", PTR)
def _close(b: Builder, session: Value) -> None:
    with b.when(b.compare("ne", final := _get(b, session, _Record.FINAL), 0)):
        _copy_in(b, session, final, visible=True)
