"""The run-time support of checkpointing. See `differentiate.checkpoints`.

Everything lies on the tape. The objects that may change are on a list of *watched* ones. A loop has a *record*, and
each snapshot has the loop's values, its copies of the watched objects, and its `survivors`.

A stretch may take as much memory as all the snapshots so far, which keeps the two near the square root of what the
whole tape would be, times the size of a snapshot.
"""

from collections.abc import Callable
from enum import IntEnum, auto

from ..ir import I64, PTR, Builder, Value, const
from .context import read, write
from .records import get_word, set_words, whole_words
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
    NOTES = auto()  # of the blocks that may survive this stretch


class _Snapshot(IntEnum):
    """The loop's values come after these."""

    BEFORE = 0
    COPIES = auto()
    SURVIVORS = auto()


class _Watched(IntEnum):
    NEXT = 0
    ADDRESS = auto()
    SIZE = auto()
    VISIBLE = auto()


def _mark(b: Builder, record: Value) -> None:
    set_words(b, record, {_Record.TAPE: read(b, "tape"), _Record.ARENA: read(b, "arena")})


def _drop(b: Builder, record: Value) -> None:
    b.emit("tape.release", [get_word(b, record, _Record.TAPE)])
    b.emit("arena.release", [get_word(b, record, _Record.ARENA)])


def _each_watched(
    b: Builder, record: Value, place: Value, visible: bool, move: Callable[[Value, Value, Value], None]
) -> None:
    """`move` is given each object, its place in a row of copies, and its size."""
    first = get_word(b, record, _Record.WATCHED)
    with b.when(b.compare("ne", first, 0)), b.loop(-1, first, place) as loop:
        _, item, copy = loop.body.params
        size = b.mul(get_word(b, item, _Watched.SIZE, I64), get_word(b, item, _Watched.VISIBLE, I64) if visible else 1)
        move(get_word(b, item, _Watched.ADDRESS), copy, size)
        following = get_word(b, item, _Watched.NEXT)
        loop.body.yields = [b.compare("ne", following, 0), following, b.offset(copy, whole_words(b, size))]


def _copy_out(b: Builder, record: Value, visible: bool = False) -> Value:
    def move(address: Value, copy: Value, size: Value) -> None:
        b.emit("tape.extend", [whole_words(b, size)])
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
    set_words(b, item, dict(zip(_Watched, (read(b, "watched"), address, size, visible))))
    write(b, "watched", item)


@support("checkpoint.open", I64, I64)
def _open(b: Builder, budget: Value, room: Value) -> Value:
    record = b.op("tape.reserve", b.add(room, 8 * len(_Record)), type=PTR)
    set_words(b, record, {_Record.LATEST: 0, _Record.NOTES: 0, _Record.WATCHED: read(b, "watched")})
    later = b.op("umin", b.op("udiv", budget, _LATER_SHARE), _SHORTEST)
    set_words(b, record, {_Record.ALLOWED: b.op("udiv", budget, _FIRST_SHARE), _Record.LATER: later})
    _mark(b, record)
    return record


@support("checkpoint.values", PTR, attributes="alwaysinline")
def _values(b: Builder, record: Value) -> Value:
    return b.offset(record, 8 * len(_Record))


@support("checkpoint.latest", PTR, attributes="alwaysinline")
def _latest(b: Builder, record: Value) -> Value:
    return get_word(b, record, _Record.LATEST)


@support("checkpoint.is_due", PTR, attributes="alwaysinline")
def _is_due(b: Builder, record: Value) -> Value:
    tape, arena = (
        b.sub(read(b, word.name.lower(), I64), get_word(b, record, word, I64)) for word in (_Record.TAPE, _Record.ARENA)
    )
    return b.compare("ugt", b.add(tape, arena), get_word(b, record, _Record.ALLOWED, I64))


@support("checkpoint.notes", PTR, attributes="alwaysinline")
def _notes(b: Builder, record: Value) -> Value:
    return b.offset(record, 8 * _Record.NOTES)


@support("checkpoint.survivors", PTR, attributes="alwaysinline")
def _survivors(b: Builder, session: Value) -> Value:
    return get_word(b, get_word(b, session, _Record.LATEST), _Snapshot.SURVIVORS)


@support("checkpoint.take", PTR, I64, PTR, I64, attributes="noinline")
def _take(b: Builder, record: Value, room: Value, table: Value, count: Value) -> Value:
    """Returns the place for the loop's values. The table has so many of them, which are addresses and may move."""
    before, notes = get_word(b, record, _Record.LATEST), b.op("checkpoint.notes", record)
    dropping = b.compare("ne", before, 0)
    with b.when(dropping):
        b.emit("tape.release", [get_word(b, record, _Record.TAPE)])
    snapshot = b.op("tape.reserve", b.add(room, 8 * len(_Snapshot)), type=PTR)
    survivors = b.op("survivors.save", notes, table, count)
    set_words(b, snapshot, dict(zip(_Snapshot, (before, _copy_out(b, record), survivors))))
    with b.when(dropping):
        b.emit("arena.release", [get_word(b, record, _Record.ARENA)])
    b.emit("survivors.settle", [notes, survivors, table, count, b.resize(dropping, I64)])
    moved = b.select(dropping, b.sub(read(b, "arena", I64), get_word(b, record, _Record.ARENA, I64)), 0)
    size = b.add(b.sub(read(b, "tape", I64), b.as_integer(snapshot)), moved)
    allowed = b.add(get_word(b, record, _Record.LATER, I64), size)
    set_words(b, record, {_Record.LATEST: snapshot, _Record.ALLOWED: allowed, _Record.LATER: allowed})
    _mark(b, record)
    return b.offset(snapshot, 8 * len(_Snapshot))


@support("checkpoint.end", PTR)
def _end(b: Builder, record: Value) -> None:
    """Makes sure of the room to run a stretch again, while failing still leaves the arguments as a plain call would."""
    with b.when(b.compare("ne", get_word(b, record, _Record.LATEST), 0)):
        start = read(b, "tape")
        b.emit("tape.extend", [get_word(b, record, _Record.ALLOWED, I64)])
        b.emit("tape.release", [start])


@support("checkpoint.resume", PTR)
def _resume(b: Builder, record: Value) -> Value:
    session = b.op("tape.reserve", 8 * len(_Record), type=PTR)
    set_words(b, session, {word: get_word(b, record, word) for word in (_Record.LATEST, _Record.WATCHED)})
    set_words(b, session, {_Record.FINAL: 0})
    with b.when(b.compare("ne", get_word(b, record, _Record.LATEST), 0)):
        b.call("rz.allow", [-1])
        set_words(b, session, {_Record.FINAL: _copy_out(b, session, visible=True)})
    _mark(b, session)
    return session


@support("checkpoint.go_back", PTR, attributes="noinline")
def _go_back(b: Builder, session: Value) -> Value:
    """Returns the place of the loop's values."""
    snapshot = get_word(b, get_word(b, session, _Record.LATEST), _Snapshot.BEFORE)
    set_words(b, session, {_Record.LATEST: snapshot})
    _drop(b, session)
    _copy_in(b, session, get_word(b, snapshot, _Snapshot.COPIES))
    b.emit("survivors.restore", [get_word(b, snapshot, _Snapshot.SURVIVORS)])
    return b.offset(snapshot, 8 * len(_Snapshot))


@support("checkpoint.close", PTR)
def _close(b: Builder, session: Value) -> None:
    with b.when(b.compare("ne", final := get_word(b, session, _Record.FINAL), 0)):
        _copy_in(b, session, final, visible=True)
