"""Bodies for the C library's `qsort` and `bsearch`, which move or pick elements that may hold derivatives."""

from collections.abc import Callable

from ..ir import I32, I64, PTR, Builder, Value, const
from ..ir.nodes import FALSE, TRUE
from ..llvm.syntax import Prototype, Typed

Through = Callable[[Value, list[list[Value]], Prototype], list[Value]]


def _order(through: Through, compare: Value, *pointers: Value) -> Value:
    return through(compare, [[p] for p in pointers], Prototype(Typed(I32), (Typed(PTR),) * len(pointers)))[0]


def _qsort(
    b: Builder, through: Through, base: Value, count: Value, size: Value, compare: Value, *context: Value
) -> list[Value]:
    """Sorts indices, and then moves each element once and whole. It is stable, as glibc's is."""

    def allocate(bytes: Value) -> Value:
        (block,) = b.call("malloc", [bytes], [PTR])
        with b.guard(b.compare("eq", block, 0)):
            b.call("abort", [])
        return block

    def element(index: Value, array: Value = base) -> Value:
        return b.offset(array, b.mul(index, size))

    def in_order(first: Value, second: Value) -> Value:
        return b.compare("sle", _order(through, compare, element(first), element(second), *context), 0)

    with b.when(b.compare("ugt", count, 1)):
        indices, moved = allocate(b.mul(count, 2 * I64.size)), allocate(b.mul(count, size))
        ordered = _merge_sort(b, indices, count, in_order)
        with b.loop(count) as loop:
            source = element(b.load(I64, _slot(b, ordered, at := loop.body.params[0]), typed=True))
            b.emit("copy", [element(at, moved), source, size], disjoint=True)
        b.emit("copy", [base, moved, b.mul(count, size)], disjoint=True)
        for block in (moved, indices):
            b.call("free", [block])
    return []


def _slot(b: Builder, indices: Value, at: Value) -> Value:
    return b.offset(indices, b.mul(at, I64.size))


def _merge_sort(b: Builder, room: Value, count: Value, in_order: Callable[[Value, Value], Value]) -> Value:
    """Merges runs of doubling width between the two halves of `room`, and returns the half that ends up sorted."""
    with b.loop(count) as loop:
        b.store(_slot(b, room, loop.body.params[0]), loop.body.params[0], typed=True)
    with b.loop(-1, room, _slot(b, room, count), const(I64, 1)) as passes:
        _, source, target, width = passes.body.params
        double = b.mul(width, 2)

        def index(at: Value) -> Value:
            return b.load(I64, _slot(b, source, at), typed=True)

        with b.loop(count, const(I64, 0)) as merge:
            at, left = merge.body.params
            start = b.op("and", at, b.sub(0, double))
            left = b.select(b.compare("eq", at, start), start, left)
            middle, end = (b.op("umin", b.add(start, length), count) for length in (width, double))
            right = b.add(middle, b.sub(at, left))
            has_left = b.compare("ult", left, middle)
            both = b.op("and", has_left, b.compare("ult", right, end))
            (from_left,) = b.branch(both, lambda: [in_order(index(left), index(right))], lambda: [has_left])
            b.store(_slot(b, target, at), index(b.select(from_left, left, right)), typed=True)
            merge.body.yields = [TRUE, b.add(left, b.resize(from_left, I64))]
        passes.body.yields = [b.compare("ult", double, count), target, source, double]
    return passes.results[1]


def _bsearch(
    b: Builder, through: Through, key: Value, base: Value, count: Value, size: Value, compare: Value
) -> list[Value]:
    with b.loop(-1, const(I64, 0), count, const(PTR, 0)) as search:
        _, low, high, _ = search.body.params

        def halve() -> list[Value]:
            middle = b.op("lshr", b.add(low, high), 1)
            order = _order(through, compare, key, element := b.offset(base, b.mul(middle, size)))
            missed, before = b.compare("ne", order, 0), b.compare("slt", order, 0)
            bounds = b.select(before, low, b.add(middle, 1)), b.select(before, middle, high)
            return [missed, *bounds, b.select(missed, 0, element)]

        search.body.yields = b.branch(b.compare("ult", low, high), halve, lambda: [FALSE, low, high, const(PTR, 0)])
    return search.results[3:]


SORTING: dict[str, Callable[..., list[Value]]] = {"qsort": _qsort, "qsort_r": _qsort, "bsearch": _bsearch}
