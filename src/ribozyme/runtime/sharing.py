"""Arguments that share memory.

Each parameter has its own partial derivative, even if two are given one array. Once that array is written they must
have one shadow, and then only the sum of their partials is known.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from .. import host
from ..errors import NotDifferentiable, SignatureError
from ..frontend.signature import SourceType, varies_in_size
from ..ir import Float
from ..ir.boundary import Area
from .layouts import dtype_of
from .values import PRIMAL, SHADOW, Block, View, address


class Occurrence(NamedTuple):
    """A place where a dict, or another value that changes are copied back to, was laid out."""

    type: SourceType
    block: Block
    offset: int
    path: str


def unite(repeated: Iterable[list[Occurrence]]) -> list[list[Occurrence]]:
    """Makes the occurrences of each value one piece of memory. Returns those that had to stay apart."""
    apart = []
    for places in sorted(repeated, key=lambda places: -places[0].type.size):  # a struct before those within it
        home = max(places, key=lambda place: place.block.planes[PRIMAL].size)
        memory = home.block.planes[PRIMAL][home.offset : home.offset + home.type.size]
        for type, block, *_ in places if dtype_of(home.type) is not None and not home.block.freeable else ():
            if type is home.type and block.planes[PRIMAL].size == type.size and not block.freeable:
                block.planes[PRIMAL], block.owned, home.block.owned = memory, False, False
        if len({address(place.block.planes[PRIMAL]) + place.offset for place in places}) > 1:
            apart.append(places)
    return apart


def require_unwritten(apart: Iterable[list[Occurrence]], written: Collection[str]) -> None:
    for places in apart:
        for type, block, _, path in places:
            owned = varies_in_size(type) and any(area.startswith((f"{path}.", f"{path}[")) for area in written)
            if owned or block.area in written:
                names = " and ".join(dict.fromkeys(f"`{place.path.replace('[]', '')}`" for place in places))
                cause = f"one value is given more than once, for {names}, and the function may change it"
                raise SignatureError(cause, "Give each a copy of its own")


def require_separable(groups: Iterable[list[Block]], areas: Mapping[str, Area], read: Collection[str]) -> None:
    """An input's partial is not known if its shadow also gathers what is read through another name."""

    def floats(block: Block, wanted: bool) -> set[object]:
        fields = areas[block.area].fields
        return {f.span for f in fields if isinstance(f.type, Float) and bool(f.input) == wanted}

    for one, other in (pair for group in groups for pair in permutations(group, 2)):
        if one.area == other.area or other.area not in read or not floats(one, True):
            continue
        covered = floats(other, True) and (not floats(other, False) or floats(other, True) >= floats(one, True))
        if not covered and np.may_share_memory(one.planes[PRIMAL], other.planes[PRIMAL]):
            first, second = (block.area.replace("[]", "") for block in (one, other))
            raise SignatureError(
                f"`{first}` and `{second}` share memory that the function may write, and it reads both, so there is "
                f"no derivative by `{first}` alone",
                "Name both in `wrt` and add their gradients, or pass a copy",
            )


def require_unnamed(blocks: Iterable[Block], variables: Mapping[str, tuple[int, int]]) -> None:
    """A variable has a shadow of its own, so an object that is one cannot be reached by its name as well."""
    for block, (name, (start, size)) in product(blocks, variables.items()):
        if block.native and block.planes[SHADOW] is not None and 0 <= address(block.planes[PRIMAL]) - start < size:
            raise NotDifferentiable(
                f"`{block.area}` lies in the variable `{host.demangle(name)}`, which the function also uses by name",
                "Reach it in only one of these ways",
            )


class Shares:
    """Divides the derivative of each float equally among the inputs that it is part of. Their shadows must be zero."""

    def __init__(self, inputs: Sequence[View]) -> None:
        self._shadows = [*view.floats(SHADOW) for view in inputs]
        for array in self._shadows:
            array += 1
        self.counts = [array.copy() for array in self._shadows]
        for array in self._shadows:
            array[...] = 0

    def divide(self) -> None:
        for array, share in [(array, array / count) for array, count in zip(self._shadows, self.counts)]:
            array[...] = share
