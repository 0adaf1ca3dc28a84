"""The blocks that a checkpointed loop hands from one stretch to the next, as in `u = step(u)`.

Each block that the loop allocates is followed by a *note*, which also keeps its end from being another's start. At a
snapshot, the blocks that the carried addresses point into are saved on the tape, and move out of the stretch that is
dropped. Once that stretch has run again, what the backward sweep has left in them moves back.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum, auto

from ..ir import I64, PTR, Builder, Value, const
from .records import each_linked, get_word, set_words, whole_words
from .support import support

_MOST_ALIGNED = 4096


class _Note(IntEnum):
    NEXT = 0
    ADDRESS = auto()
    SIZE = auto()
    SAVED = auto()


class _Saved(IntEnum):
    """The block's bytes come after these."""

    NEXT = 0
    ADDRESS = auto()
    SIZE = auto()
    MOVED = auto()  # by so many bytes
    PLACE = auto()  # of a carried address in it, among those
    OFFSET = auto()  # of that address


@support("survivors.note", PTR, PTR, I64)
def _note(b: Builder, notes: Value, address: Value, size: Value) -> None:
    """`notes` holds the latest."""
    note = b.op("arena.allocate", 8 * len(_Note), 8, type=PTR)
    set_words(b, note, dict(zip(_Note, (get_word(b, notes, 0), address, size, 0))))
    set_words(b, notes, {0: note})


@support("survivors.find", PTR, PTR)
def _find(b: Builder, notes: Value, address: Value) -> Value:
    """The note of the block that an address is in or at the end of, or null."""

    def search() -> list[Value]:
        with b.loop(-1, latest, const(PTR, 0)) as loop:
            note = loop.body.params[1]
            offset = b.sub(b.as_integer(address), get_word(b, note, _Note.ADDRESS, I64))
            inside, earlier = b.compare("ule", offset, get_word(b, note, _Note.SIZE, I64)), get_word(b, note, 0)
            loop.body.yields = [b.select(inside, 0, b.compare("ne", earlier, 0)), earlier, b.select(inside, note, 0)]
        return loop.results[2:]

    latest = get_word(b, notes, 0)
    return b.branch(b.compare("ne", latest, 0), search, lambda: [latest])[0]


@contextmanager
def _each_place(b: Builder, count: Value) -> Iterator[Value]:
    """A table of carried addresses has two words for each: the address, and the saved block that it is in."""
    with b.loop(count) as loop:
        yield b.mul(loop.body.params[0], 16)


@support("survivors.save", PTR, PTR, I64, attributes="noinline")
def _save(b: Builder, notes: Value, table: Value, count: Value) -> Value:
    set_words(b, latest := b.alloca(8), {0: 0})
    with _each_place(b, count) as place:
        set_words(b, row := b.offset(table, place), {1: 0})
        note = b.op("survivors.find", notes, address := get_word(b, row, 0))
        with b.when(b.compare("ne", note, 0)):
            with b.when(b.compare("eq", get_word(b, note, _Note.SAVED), 0)):
                start, size = get_word(b, note, _Note.ADDRESS), get_word(b, note, _Note.SIZE, I64)
                saved = b.op("tape.reserve", b.add(whole_words(b, size), 8 * len(_Saved)), type=PTR)
                offset = b.sub(b.as_integer(address), b.as_integer(start))
                set_words(b, saved, dict(zip(_Saved, (get_word(b, latest, 0), start, size, 0, place, offset))))
                b.emit("copy", [_bytes(b, saved), start, size], disjoint=True)
                set_words(b, note, {_Note.SAVED: saved})
                set_words(b, latest, {0: saved})
            set_words(b, row, {1: get_word(b, note, _Note.SAVED)})
    return get_word(b, latest, 0)


@support("survivors.settle", PTR, PTR, PTR, I64, I64, attributes="noinline")
def _settle(b: Builder, notes: Value, survivors: Value, table: Value, count: Value, dropped: Value) -> None:
    """Notes them afresh, in new blocks if the old have been `dropped`, and brings the table up to date."""
    set_words(b, notes, {0: 0})
    with each_linked(b, survivors) as saved:
        old, size = get_word(b, saved, _Saved.ADDRESS, I64), get_word(b, saved, _Saved.SIZE, I64)
        with b.when(b.compare("ne", dropped, 0)):
            alignment = b.op("umin", b.op("and", old, b.sub(0, old)), _MOST_ALIGNED)
            b.emit("copy", [new := b.op("arena.allocate", size, alignment, type=PTR), _bytes(b, saved), size])
            set_words(b, saved, {_Saved.ADDRESS: new, _Saved.MOVED: b.sub(b.as_integer(new), old)})
        b.emit("survivors.note", [notes, get_word(b, saved, _Saved.ADDRESS), size])
    with _each_place(b, count) as place:
        saved = get_word(b, row := b.offset(table, place), 1)
        with b.when(b.compare("ne", saved, 0)):
            set_words(b, row, {0: b.add(get_word(b, row, 0, I64), get_word(b, saved, _Saved.MOVED, I64))})


@support("survivors.restore", PTR, attributes="noinline")
def _restore(b: Builder, survivors: Value) -> None:
    with each_linked(b, survivors) as saved:
        b.emit("copy", [get_word(b, saved, _Saved.ADDRESS), _bytes(b, saved), get_word(b, saved, _Saved.SIZE, I64)])


@support("survivors.hand_back", PTR, PTR, attributes="noinline")
def _hand_back(b: Builder, survivors: Value, table: Value) -> None:
    """The table has the addresses with which the stretch before them has now ended."""
    with each_linked(b, survivors) as saved:
        address = get_word(b, b.offset(table, get_word(b, saved, _Saved.PLACE, I64)), 0)
        start = b.offset(address, b.sub(0, get_word(b, saved, _Saved.OFFSET, I64)))
        b.emit("copy", [start, get_word(b, saved, _Saved.ADDRESS), get_word(b, saved, _Saved.SIZE, I64)])


@support("survivors.watch", PTR, PTR)
def _watch(b: Builder, notes: Value, address: Value) -> None:
    """For a later loop to put back the block that an address is in."""
    note = b.op("survivors.find", notes, address)
    with b.when(b.compare("ne", note, 0)), b.when(b.compare("eq", get_word(b, note, _Note.SAVED), 0)):
        set_words(b, note, {_Note.SAVED: note})
        block = [get_word(b, note, _Note.ADDRESS), get_word(b, note, _Note.SIZE, I64)]
        b.emit("checkpoint.watch", [*block, const(I64, 0)])


def _bytes(b: Builder, saved: Value) -> Value:
    return b.offset(saved, 8 * len(_Saved))
