"""The run-time support of derivatives, written in our IR.

An opcode `x` that is defined here becomes a call of `rz.x`.
"""

from collections.abc import Callable, Sequence
from math import pi

from ..ir import F64, I1, I32, I64, PTR, Builder, Function, Region, Scalar, Value, const
from . import cells
from .context import Failure, fail, field, read, write

Body = Callable[..., Value | None]
SUPPORT: dict[str, tuple[Body, Sequence[Scalar], str]] = {}
_PAGE, _BUCKETS, HEAP_HEADER, CACHE_LINE = 4096, 4096, 64, 64


def build(name: str, body: Body, types: Sequence[Scalar], attributes: str = "") -> Function:
    b = Builder(Region(map(Value, types)))
    result = body(b, *b.region.params)
    b.region.yields = [result] if result else []
    return Function(name, b.region, attributes)


def support(name: str, *types: Scalar, attributes: str = "") -> Callable[[Body], Body]:
    def register(body: Body) -> Body:
        SUPPORT[f"rz.{name}"] = (body, types, attributes)
        return body

    return register


@support("exhausted", attributes="cold noinline noreturn")
def _exhausted(b: Builder) -> None:
    fail(b, Failure.MEMORY)


def _require_room(b: Builder, start: Value, end: Value, size: Value) -> None:
    with b.guard(b.compare("ugt", size, b.op("smax", b.sub(b.as_integer(end), b.as_integer(start)), 0))):
        b.call("rz.exhausted", [])


@support("tape.reserve", I64, attributes="alwaysinline")
def _reserve(b: Builder, size: Value) -> Value:
    _require_room(b, start := read(b, "tape"), read(b, "tape_end"), size)
    write(b, "tape", b.offset(start, size))
    return start


@support("tape.extend", I64, attributes="alwaysinline")
def _extend(b: Builder, size: Value) -> None:
    _reserve(b, size)


@support("tape.align", attributes="alwaysinline")
def _align_tape(b: Builder) -> None:
    b.op("tape.reserve", b.op("and", b.sub(0, read(b, "tape", I64)), CACHE_LINE - 1), type=PTR)


@support("tape.release", PTR, attributes="alwaysinline")
def _release_tape(b: Builder, block: Value) -> None:
    write(b, "tape", block)


@support("scratch", I64, attributes="alwaysinline")
def _scratch(b: Builder, size: Value) -> Value:
    _require_room(b, b.offset(read(b, "arena"), CACHE_LINE), top := read(b, "scratch"), size)
    write(b, "scratch", block := b.offset(top, b.op("and", b.sub(0, size), -CACHE_LINE)))
    return block


@support("allow", I64, attributes="alwaysinline")
def _allow(b: Builder, budget: Value) -> None:
    allow(b, budget, b.op("context", type=PTR))


def allow(b: Builder, budget: Value, context: Value) -> None:
    """Sets the budget, to no more than there is room for."""
    start, end, arena, tape = (
        read(b, name, I64, context) for name in ("arena_start", "arena_end", "arena", "tape_start")
    )
    write(b, "budget", budget := b.op("umin", budget, b.sub(end, start)), context)
    write(b, "tape_end", b.sub(b.add(tape, budget), b.sub(arena, start)), context)


@support("arena.allocate", I64, I64, attributes="alwaysinline")
def _allocate(b: Builder, size: Value, alignment: Value) -> Value:
    cursor, size = read(b, "arena"), b.op("umax", size, 1)
    block = b.offset(cursor, b.op("and", b.sub(0, b.as_integer(cursor)), b.sub(alignment, 1)))
    _require_room(b, read(b, "tape"), read(b, "tape_end"), size)
    _require_room(b, block, read(b, "scratch"), size)
    _release(b, b.offset(block, size))
    return block


@support("arena.zeros", I64, attributes="alwaysinline")
def _arena_zeros(b: Builder, size: Value) -> Value:
    b.zero(block := b.op("arena.allocate", size, b.select(b.compare("ult", size, 256), 16, 64), type=PTR), size)
    return block


@support("arena.release", PTR, attributes="alwaysinline")
def _release(b: Builder, block: Value) -> None:
    freed = b.sub(read(b, "arena", I64), b.as_integer(block))
    write(b, "tape_end", b.offset(read(b, "tape_end"), freed))
    write(b, "arena", block)


def _proof(b: Builder, fingerprint: Value, tag: Value) -> Value:
    return b.add(fingerprint, b.mul(b.resize(tag, I64), cells.MIXER))


def _tape_offset(b: Builder, address: Value) -> Value:
    return b.sub(b.as_integer(address), read(b, "tape_start", I64))


@support("cell.new", I64, I64, attributes="alwaysinline")
def _new_cell(b: Builder, fingerprint: Value, size: Value) -> Value:
    proof = b.op("tape.reserve", b.add(b.op("umax", size, 8), cells.PROOF_BYTES), type=PTR)
    with b.guard(b.compare("uge", _tape_offset(b, proof), cells.MOST_TAPE)):
        b.call("rz.exhausted", [])
    cell = b.offset(proof, cells.PROOF_BYTES)
    b.store(proof, _proof(b, fingerprint, b.op("cell.tag", cell, type=I32)), space="proofs")
    return cell


@support("cell.tag", PTR, attributes="alwaysinline")
def _cell_tag(b: Builder, cell: Value) -> Value:
    return b.resize(b.op("or", b.op("lshr", b.sub(_tape_offset(b, cell), cells.PROOF_BYTES), cells.TAG_SHIFT), 1), I32)


@support("cell.find", I64, I32, I64, attributes="alwaysinline")
def _find_cell(b: Builder, fingerprint: Value, tag: Value, significant: Value) -> Value:
    offset = b.op("shl", b.resize(b.op("and", tag, -2), I64), cells.TAG_SHIFT)
    possible = b.op("and", b.resize(tag, I1), b.compare("ult", offset, _tape_offset(b, read(b, "tape"))))
    cell = b.offset(read(b, "tape_start"), b.add(b.select(possible, offset, 0), cells.PROOF_BYTES))
    changes = b.op("xor", b.op("cell.fingerprint", cell, tag, type=I64), fingerprint)
    return b.select(b.op("and", possible, b.compare("eq", b.op("and", changes, significant), 0)), cell, 0)


@support("cell.fingerprint", PTR, I32, attributes="alwaysinline")
def _cell_fingerprint(b: Builder, cell: Value, tag: Value) -> Value:
    return b.sub(b.load(I64, b.offset(cell, -cells.PROOF_BYTES), space="proofs"), _proof(b, const(I64, 0), tag))


def _each_unset(b: Builder, visit: Callable[[Value, Value], Value]) -> None:
    """`visit` is given each gradient and its size, and says whether it has been seen to."""
    before = b.add(read(b, "range_count", I64), read(b, "watched_count", I64))
    with b.loop(read(b, "unset_count", I64)) as loop:
        row = b.offset(read(b, "ranges"), b.mul(b.add(before, loop.body.params[0]), 24))
        size = b.load(I64, b.offset(row, 8))
        b.store(b.offset(row, 8), b.select(visit(b.load(PTR, b.offset(row, 16)), size), 0, size))


@support("gradients.claim", PTR, I64, attributes="noinline")
def _claim(b: Builder, start: Value, length: Value) -> None:
    def visit(gradient: Value, size: Value) -> Value:
        offset = b.sub(b.as_integer(start), b.as_integer(gradient))
        with b.when(inside := b.compare("ult", offset, size)):
            b.zero(gradient, offset)
            b.zero(b.offset(start, length), b.op("smax", b.sub(b.sub(size, offset), length), 0))
        return inside

    _each_unset(b, visit)


@support("gradients.clear", attributes="noinline")
def _clear(b: Builder) -> None:
    def visit(gradient: Value, size: Value) -> Value:
        b.zero(gradient, size)
        return const(I1, 1)

    _each_unset(b, visit)


@support("statics", attributes="alwaysinline")
def _statics(b: Builder) -> Value:
    return read(b, "statics")


# A heap block begins with the next block, and the address of the word that points to this one.
@support("heap.zeros", I64)
def _heap_zeros(b: Builder, size: Value) -> Value:
    (block,) = b.call("calloc", [1, b.op("umax", b.add(size, HEAP_HEADER), size)], [PTR])
    with b.guard(b.compare("eq", block, 0)):
        b.call("rz.exhausted", [])
    head = field(b, "heap")
    _link(b, block, b.load(PTR, head))
    _link(b, head, block)
    return b.offset(block, HEAP_HEADER)


def _link(b: Builder, word: Value, block: Value) -> None:
    b.store(word, block)
    with b.when(b.compare("ne", block, 0)):
        b.store(b.offset(block, 8), word)


@support("heap.release", PTR)
def _heap_release(b: Builder, shadow: Value) -> None:
    block = b.offset(shadow, -HEAP_HEADER)
    with b.when(b.compare("ne", word := b.load(PTR, b.offset(block, 8)), 0)):  # the caller's own have a blank header
        _link(b, word, b.load(PTR, block))
        b.call("free", [block])


def release_heap(b: Builder, context: Value) -> None:
    head = field(b, "heap", context)
    with b.when(b.compare("ne", first := b.load(PTR, head), 0)), b.loop(-1, first) as loop:
        following = b.load(PTR, loop.body.params[1])
        b.call("free", [loop.body.params[1]])
        b.store(head, following)
        loop.body.yields = [b.compare("ne", following, 0), following]


@support("keyed", PTR)
def _keyed(b: Builder, address: Value) -> Value:
    """The shadow of an address: in a block that Python owns, or else in a hash table of pages on the tape."""
    number = b.as_integer(address)
    with b.loop(read(b, "range_count", I64), const(PTR, 0)) as search:
        start, size, shadow = (
            b.offset(read(b, "ranges"), b.add(b.mul(search.body.params[0], 24), at)) for at in (0, 8, 16)
        )
        distance = b.sub(number, b.load(I64, start))
        outside = b.compare("uge", distance, b.load(I64, size))
        search.body.yields = [outside, b.select(outside, 0, b.offset(b.load(PTR, shadow), distance))]
    found = search.results[1]
    return b.branch(b.compare("ne", found, 0), lambda: [found], lambda: [_paged(b, number)])[0]


def _paged(b: Builder, address: Value) -> Value:
    def fresh(size: int) -> Value:
        b.zero(block := b.op("tape.reserve", size, type=PTR), size)
        return block

    with b.when(b.compare("eq", read(b, "pages"), 0)):
        write(b, "pages", fresh(8 * _BUCKETS))
    key = b.op("udiv", address, _PAGE)
    with b.loop(-1, b.offset(read(b, "pages"), b.mul(b.op("urem", key, _BUCKETS), 8))) as chain:
        word = chain.body.params[1]  # a page begins with the next one in its bucket, and its key
        with b.when(b.compare("eq", b.load(PTR, word), 0)):
            b.store(word, page := fresh(16 + _PAGE + 16))
            b.store(b.offset(page, 8), key)
        page = b.load(PTR, word)
        chain.body.yields = [b.compare("ne", b.load(I64, b.offset(page, 8)), key), page]
    return b.offset(chain.results[1], b.add(b.op("urem", address, _PAGE), 16))


@support("keyed.clear", PTR, I64)
def _keyed_clear(b: Builder, address: Value, size: Value) -> None:
    with b.loop(b.op("udiv", size, 4)) as loop:
        word = b.offset(address, b.mul(loop.body.params[0], 4))
        # A packed value that starts at the end of a page runs on into the page's margin.
        last = b.compare("uge", b.op("urem", b.as_integer(word), _PAGE), _PAGE - 4)
        b.zero(b.op("keyed", word), 4)
        with b.when(last):
            b.zero(b.offset(_paged(b, b.as_integer(word)), 4), 12)


@support("digamma", F64, attributes="memory(none) nounwind willreturn")
def _digamma(b: Builder, x: Value) -> Value:
    """Reflects to positive arguments, climbs past 10 by the recurrence, and ends with the asymptotic series."""
    negative = b.compare("ole", x, 0)

    def reflection() -> list[Value]:
        return [b.op("fdiv", -pi, b.op("tan", b.op("fmul", b.op("fsub", x, b.op("roundeven", x)), pi)))]

    (correction,) = b.branch(negative, reflection, lambda: [const(F64, 0)])
    with b.loop(-1, b.select(negative, b.op("fsub", 1, x), x), correction) as climb:
        _, z, total = climb.body.params
        climb.body.yields = [b.compare("olt", z, 9), b.op("fadd", z, 1), b.op("fsub", total, b.op("fdiv", 1, z))]
    _, z, total = climb.results
    square, series = b.op("fdiv", 1, b.op("fmul", z, z)), const(F64, 0)
    for bernoulli_term in (1 / 12, -691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12):
        series = b.op("fmul", b.op("fadd", series, bernoulli_term), square)  # type: ignore[assignment]
    return b.op("fadd", total, b.op("fsub", b.op("fsub", b.op("log", z), b.op("fdiv", 0.5, z)), series))
