"""Turns derivatives into tags and back, for a call whose inputs and outputs lie in tagged memory."""

from collections.abc import Sequence

import numpy as np

from ..emit import cells
from ..errors import NotDifferentiable
from .values import PRIMAL, SHADOW, Array, View
from .workspace import Workspace

_CELL_BYTES = 32  # enough for any float


class Cells:
    """The cells of the inputs lie at the start of the tape. Those of the outputs are wherever the code made them."""

    def __init__(self, workspace: Workspace, inputs: Sequence[View]) -> None:
        self._workspace, self.size = workspace, 0
        self._inputs: list[tuple[Array, Array]] = []  # each shadow, with the offsets of its cells
        self._outputs: list[tuple[Array, Array]] = []
        for (primal, shadow), tangents in [(pair, pair[1].copy()) for pair in _floats(inputs)]:
            proofs = self.size + _CELL_BYTES * np.arange(primal.size, dtype=np.uint64).reshape(primal.shape)
            tags = proofs >> cells.TAG_SHIFT | 1
            self._on_tape(np.uint64)[proofs] = _proof(primal, tags)
            self._on_tape(shadow.dtype)[proofs + cells.PROOF_BYTES] = tangents
            shadow[...] = 0
            _leading(shadow, np.uint32)[...] = tags
            self._inputs.append((shadow, proofs + cells.PROOF_BYTES))
            self.size += _CELL_BYTES * primal.size

    def find(self, outputs: Sequence[View], end: int) -> None:
        """Call this after the forward sweep, which has used `end` bytes of tape. It clears the shadows."""
        for primal, shadow in _floats(outputs):
            tags = _leading(shadow, np.uint32).astype(np.uint64)
            proofs = (tags >> 1) << cells.TAG_SHIFT + 1
            proofs = np.where(proofs < end, proofs, 0)
            found = (tags & 1 == 1) & (self._on_tape(np.uint64)[proofs] == _proof(primal, tags))
            if (~found & (tags != 0) & (np.abs(primal) >= np.finfo(primal.dtype).tiny)).any():
                raise NotDifferentiable(
                    "an output is made from the bits of an active float, in a way with no derivative"
                )
            self._outputs.append((shadow, np.where(found, proofs + cells.PROOF_BYTES, 0)))
        for shadow, _ in self._inputs + self._outputs:
            shadow[...] = 0

    def read_tangents(self) -> None:
        for shadow, offsets in self._outputs:
            shadow[...] = np.where(offsets, self._on_tape(shadow.dtype)[offsets], 0)

    def seed(self) -> None:
        for shadow, offsets in self._outputs:
            np.add.at(self._on_tape(shadow.dtype), offsets[offsets != 0], shadow[offsets != 0])
            shadow[...] = 0

    def read_adjoints(self) -> None:
        for shadow, offsets in self._inputs:
            shadow += self._on_tape(shadow.dtype)[offsets]
            self._on_tape(shadow.dtype)[offsets] = 0

    def _on_tape(self, dtype: np.typing.DTypeLike) -> Array:
        """The tape as one number at each byte."""
        memory = self._workspace.tape.memory
        return np.ndarray(len(memory) + 1 - np.dtype(dtype).itemsize, dtype, memory, strides=(1,))


def _floats(views: Sequence[View]) -> list[tuple[Array, Array]]:
    pairs = [*zip(view.floats(PRIMAL), view.floats(SHADOW)) for view in views]
    if any(primal.itemsize < 4 for primal, _ in pairs):
        raise NotDifferentiable("half-precision arguments cannot share memory whose type is in doubt", "Use `float`")
    return [(np.atleast_1d(primal), np.atleast_1d(shadow)) for primal, shadow in pairs]


def _leading(floats: Array, dtype: type[np.generic]) -> Array:
    """The first bytes of each float, in place."""
    return floats[..., None].view(dtype)[..., 0]


def _proof(floats: Array, tags: Array) -> Array:
    bits = _leading(floats, np.uint32 if floats.itemsize == 4 else np.uint64)
    return np.asarray((bits ^ floats.itemsize) + tags * np.uint64(cells.MIXER))


def refusal_in(derivatives: Array) -> int | None:
    """The number of the refusal that a NaN stands for, if any does."""
    with np.errstate(all="ignore"):
        bits = derivatives[np.isnan(derivatives)].astype(np.float32).view(np.uint32) & 0x7FFFFFFF
    numbers = bits[bits & ~np.uint32(cells.REFUSAL_NUMBERS) == cells.REFUSAL_NAN] & cells.REFUSAL_NUMBERS
    return int(numbers[0]) if numbers.size else None
