"""Vector operations that move lanes under a mask or an index, for LLVM's own intrinsics and for x86's."""

from collections.abc import Sequence
from itertools import accumulate

from ..ir import I64, Builder, Scalar, Value, const

Lanes = Sequence[Value]


def choose(b: Builder, lanes: Lanes, index: Value) -> Value:
    """The lane that the low bits of `index` name. The number of lanes is a power of two."""
    bit = 1
    while len(lanes) > 1:
        odd = b.compare("ne", b.op("and", index, bit), 0)
        lanes, bit = [b.select(odd, high, low) for low, high in zip(lanes[::2], lanes[1::2])], 2 * bit
    return lanes[0]


def consecutive(b: Builder, start: Value, type: Scalar, count: int) -> list[Value]:
    return [b.offset(start, lane * type.size) for lane in range(count)]


def packed(b: Builder, start: Value, type: Scalar, mask: Lanes) -> list[Value]:
    """Addresses at which only the lanes that are on take room."""
    return [b.offset(start, b.mul(rank, type.size)) for rank in _ranks(b, mask)]


def load_where(b: Builder, addresses: Lanes, mask: Lanes, others: Lanes) -> list[Value]:
    def load(address: Value, on: Value, other: Value) -> Value:
        return b.branch(on, lambda: [b.load(other.type, address, align=1)], lambda: [other])[0]

    return list(map(load, addresses, mask, others))


def store_where(b: Builder, addresses: Lanes, mask: Lanes, values: Lanes) -> list[Value]:
    for address, on, value in zip(addresses, mask, values):
        with b.when(on):
            b.store(address, value, align=1)
    return []


def expand_lanes(b: Builder, values: Lanes, mask: Lanes, others: Lanes) -> list[Value]:
    return [b.select(on, choose(b, values, rank), other) for on, rank, other in zip(mask, _ranks(b, mask), others)]


def compress_lanes(b: Builder, values: Lanes, mask: Lanes, others: Lanes) -> list[Value]:
    result = list(others)
    for source, (value, on, rank) in enumerate(zip(values, mask, _ranks(b, mask))):
        for lane in range(source + 1):
            result[lane] = b.select(b.op("and", on, b.compare("eq", rank, lane)), value, result[lane])
    return result


def _ranks(b: Builder, mask: Lanes) -> list[Value]:
    """For each lane, how many before it are on."""
    none: Value = const(I64, 0)
    return list(accumulate((b.resize(on, I64) for on in mask[:-1]), b.add, initial=none))
