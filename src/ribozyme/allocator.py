"""How a function that allocates memory is described. Those that we know are in `read/allocators.py`."""

from typing import NamedTuple


class Allocator(NamedTuple):
    """`name` and `free` are symbols; in our own table they are patterns. Arguments are counted from 0."""

    name: str
    free: str | None = None  # takes the block as its argument `block`
    size: int | tuple[int, ...] = 0  # the argument that gives the bytes, or those whose product does
    alignment: int | None = None  # the argument that gives it
    zeroed: bool = False
    block: int = 0
    opaque: bool = False  # the block is more than bytes, or only its allocator's to give, so the arena cannot stand in

    @property
    def factors(self) -> tuple[int, ...]:
        return (self.size,) if isinstance(self.size, int) else self.size
