"""Outputs that a call makes or moves, whose derivatives pass through the array of `prepare.collect`."""

from collections.abc import Iterator

import numpy as np

from ..driver.request import COLLECTED
from ..errors import Error, SignatureError
from ..frontend.signature import Container, Pointer
from ..prepare.collect import Collected
from ..prepare.entry import RESULT
from . import native
from .arguments import STEP, Arguments
from .values import PRIMAL, SHADOW, Array, Block, Inert, Items, Numbers, word


class MovedOutputs:
    def __init__(self, collected: Collected, arguments: Arguments) -> None:
        self._collected, self._arguments = collected, arguments
        self.roots = list(dict.fromkeys(path.partition(".")[0] for path in collected.paths))
        self.blocks: list[Block] = []  # copies of the outputs, with shadows of their own
        for root in self.roots:
            type, view = collected.roots[root].type, arguments.views.get(root)
            several = isinstance(view, Items) and isinstance(type, Pointer) and not isinstance(type.target, Container)
            if root != RESULT and (several or isinstance(view, Inert)):
                raise SignatureError(f"`{root}` can change in size, so as an output it must be given as one value")

    def covers(self, path: str) -> bool:
        return STEP.findall(path)[0][0] in self.roots

    def take(self) -> Numbers:
        """Call this in place of `Arguments.settle`, while the workspace is still held. Returns the whole array."""
        frame, dtype = self._arguments.blocks[0], self._collected.dtype
        primal, shadow = (word(frame.planes[plane], 0) for plane in (PRIMAL, SHADOW))
        try:
            self.blocks = self._arguments.settle(self.roots)
        except Error:  # the result is an error
            native.free(primal)
            raise
        for block in self.blocks:
            block.planes[SHADOW] = np.zeros_like(block.planes[PRIMAL])
        size = sum(array.size for array in self._floats()) * dtype.itemsize
        whole = Block(COLLECTED, native.memory_at(primal, size).view(dtype).copy(), True)
        native.free(primal)
        # It has no shadow if no derivative can reach it.
        self._whole = (native.memory_at(shadow, size) if shadow else np.zeros(size, np.uint8)).view(dtype)
        whole.planes[SHADOW] = self._whole
        return Numbers(whole, 0, dtype, self._whole.shape)

    def spread(self) -> None:
        """Moves the tangents to the outputs that they belong to."""
        for array, piece in self._pieces():
            array[...] = piece

    def gather(self) -> None:
        """Moves the cotangents to where the backward sweep looks for them."""
        for array, piece in self._pieces():
            piece[...] = array

    def _floats(self) -> list[Array]:
        return [*self._arguments.output(leaf).floats(SHADOW) for leaf in self._collected.leaves]

    def _pieces(self) -> Iterator[tuple[Array, Array]]:
        start = 0
        for array in self._floats():
            yield array, self._whole[start : (start := start + array.size)].reshape(array.shape)
