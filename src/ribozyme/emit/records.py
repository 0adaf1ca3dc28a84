"""The rows of words in which checkpointing keeps its books."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..ir import PTR, Builder, Operand, Scalar, Value


def get_word(b: Builder, record: Value, word: int, type: Scalar = PTR) -> Value:
    return b.load(type, b.offset(record, 8 * word), space="checkpoints")


def set_words(b: Builder, record: Value, words: dict[int, Operand]) -> None:
    for word, value in words.items():
        b.store(b.offset(record, 8 * word), value, space="checkpoints")


def whole_words(b: Builder, size: Value) -> Value:
    return b.op("and", b.add(size, 7), -8)


@contextmanager
def each_linked(b: Builder, first: Value) -> Iterator[Value]:
    """Of a list in which each record begins with the address of the next."""
    with b.when(b.compare("ne", first, 0)), b.loop(-1, first) as loop:
        yield loop.body.params[1]
        following = get_word(b, loop.body.params[1], 0)
        loop.body.yields = [b.compare("ne", following, 0), following]
