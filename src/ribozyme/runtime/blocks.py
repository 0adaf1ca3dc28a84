"""Readies the blocks of a call: finds those that overlap, gives them shadows, and fills in their pointers."""

from collections.abc import Collection, Sequence

import numpy as np

from ..emit.support import HEAP_HEADER
from ..errors import SignatureError
from ..graphs import strongly_connected
from ..ir.types import round_up
from . import pool
from .layouts import zeros
from .values import PRIMAL, WORD, Array, Block, address


def require_writable(blocks: Sequence[Block], written: Collection[str]) -> None:
    for block in blocks:
        if block.obstacle and block.area in written:
            remedy = "Pass a writable, contiguous NumPy array of exactly its type, or a dict for a struct"
            raise SignatureError(
                f"the function writes to `{block.area.replace('[]', '')}`, which {block.obstacle}", remedy
            )


def overlapping(blocks: Sequence[Block], written: Collection[str] | None = None) -> list[list[Block]]:
    """The groups of blocks that share memory, each in order of address.

    Sharing is harmless if none of them is written.
    """
    groups: list[list[Block]] = []
    end = 0
    extents = [
        (address(data), data.nbytes, block)
        for block in blocks
        if not block.owned and (data := block.planes[PRIMAL]).size
    ]
    for start, size, block in sorted(extents, key=lambda extent: extent[0]):
        groups[-1].append(block) if start < end else groups.append([block])
        end = max(end, start + size)
    return [group for group in groups if len(group) > 1 and (written is None or any(b.area in written for b in group))]


def overlapping_areas(groups: list[list[Block]]) -> tuple[tuple[str, ...], ...]:
    neighbours: dict[str, set[str]] = {}
    for group in groups:
        for block in group:
            neighbours.setdefault(block.area, set()).update(other.area for other in group)
    return tuple(sorted(tuple(sorted(areas)) for areas in strongly_connected(neighbours, neighbours.__getitem__)))


def allocate_together(group: list[Block], plane: int) -> None:
    """Gives the blocks new memory in one plane, in which they overlap as their primals do.

    A blank header comes first, so that the code leaves it alone when it frees the primal.
    """
    primals = [block.planes[PRIMAL] for block in group]
    strictest = max(group, key=lambda block: block.alignment)
    alignment, first = max(strictest.alignment, 16), address(primals[0])
    phase = (first - address(strictest.planes[PRIMAL]) * bool(strictest.alignment)) % alignment
    offsets = [round_up(HEAP_HEADER, alignment) + phase + address(data) - first for data in primals]
    memory = zeros(max(offset + data.nbytes for offset, data in zip(offsets, primals)), alignment)
    for block, offset, data in zip(group, offsets, primals):
        block.planes[plane] = np.ndarray(data.shape, data.dtype, memory, offset)
        if plane == PRIMAL:
            block.planes[plane][...] = data


def make_private(blocks: Sequence[Block], written: Collection[str]) -> None:
    """Replaces the caller's arrays by copies, which overlap only where that matters."""
    blocks = [block for block in blocks if not block.native]
    groups = overlapping(blocks, written)
    alone = [[block] for block in blocks if not block.owned and not any(block in group for group in groups)]
    for group in groups + alone:
        allocate_together(group, PRIMAL)
    for block in blocks:
        block.obstacle = None


def realign(blocks: Sequence[Block]) -> list[tuple[Array, Block]]:
    """Moves the blocks that are not aligned as they must be. Returns each with the array that it was."""
    stray = [b for b in blocks if b.alignment and not b.native and address(b.planes[PRIMAL]) % b.alignment]
    groups = [group for group in overlapping(blocks) if any(block in stray for block in group)] if stray else []
    groups += [[block] for block in stray if not any(block in group for group in groups)]
    moved = [(block.planes[PRIMAL], block) for group in groups for block in group]
    for group in groups:
        allocate_together(group, PRIMAL)
    return moved


def add_plane(
    blocks: Sequence[Block],
    plane: int,
    areas: Collection[str],
    groups: list[list[Block]],
    unset: Collection[Block] = (),
) -> None:
    for block in blocks:
        if block.area in areas and (block.freeable or block.alignment):
            allocate_together([block], plane)
        elif block.area in areas:
            block.planes[plane] = (pool.empty_like if block in unset else pool.zeros_like)(block.planes[PRIMAL])
    for group in groups:
        allocate_together(group, plane)


def known_ranges(
    blocks: Sequence[Block],
) -> Array:
    """The address and size of each, and the address of its shadow."""
    rows = [
        (address(p), p.nbytes, 0 if shadow is None else address(shadow)) for p, shadow in (b.planes for b in blocks)
    ]
    return np.array(rows, np.int64)


def fill_pointers(blocks: Sequence[Block], plane: int) -> None:
    for block in blocks:
        if block.links and (data := block.planes[plane]) is not None and (plane != PRIMAL or not block.native):
            for offset, target, within in block.links:
                if (pointee := target.planes[plane]) is not None:
                    WORD.pack_into(data, offset, address(pointee) + within)
