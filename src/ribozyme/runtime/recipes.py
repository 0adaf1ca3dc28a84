"""Recipes for `emit.replay`: putting one together, and keeping those of a function."""

import ctypes
import struct
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..driver.unit import generated
from ..emit import replay, runner
from ..ir.types import round_up
from . import linker, native
from .values import WORD, address

_MOST_RECIPES = 8
_PATIENCE = 32  # after the first few calls that no recipe fits, only one in so many is recorded
_METH_FASTCALL, _NUMPY_ZEROS = 0x80, 183  # the second is a place in NumPy's table of functions

Replay = Callable[[tuple[Any, ...], dict[str, Any], Any], Any]


class Unusual(Exception):
    """A call that only the general path can make."""


class Recipe:
    """Places in the memory are offsets from its start."""

    def __init__(self) -> None:
        self._memory = bytearray(replay.HEADER_BYTES)
        self._steps: list[tuple[replay.Body, tuple[Any, ...]]] = []
        self._constants: list[object] = []

    def reserve(self, content: bytes | int = WORD.size, alignment: int = WORD.size) -> int:
        """Room that holds these bytes, or so many zeros, as each call begins."""
        start = round_up(len(self._memory), min(max(alignment, WORD.size), replay.MEMORY_ALIGNMENT))
        size = content if isinstance(content, int) else len(content)
        if start + size > replay.MEMORY_BYTES - WORD.size:
            raise Unusual
        self._memory += bytes(start - len(self._memory)) + bytes(content) + bytes(-size % WORD.size)
        return start

    def constant(self, value: object) -> int:
        self._constants.append(value)
        return self.reserve(WORD.pack(id(value)))

    def add(self, step: replay.Body, *operands: Any) -> None:
        self._steps.append((step, operands))

    def make(self, step: replay.Body, *operands: Any, words: int = 1) -> int:
        """Adds a step whose first operand is the place of its result."""
        self.add(step, to := self.reserve(words * WORD.size), *operands)
        return to

    def finished(self) -> tuple[int, object]:
        """The address of the first step, and what must live as long as that is used."""
        memory, routine = self._memory[replay.HEADER_BYTES :], _routine()
        words = []
        for step, operands in [(replay.begin, (len(memory),)), *self._steps]:
            words.append(routine[replay.symbol_of(step)])
            pairs = zip(replay.STEPS[step], operands, strict=True)
            words += [id(operand) if kind is replay.OBJECT else operand for kind, operand in pairs]
        image = memory + struct.pack(f"{len(words)}q", *words)
        return address(image) + len(memory), (image, self._constants, self._steps)


class Recipes:
    """Those of one function or derivative. `replay` gives `NotImplemented` if none of them fits."""

    def __init__(self) -> None:
        self.replay: Replay = lambda args, kwargs, tangent: NotImplemented
        self._recipes: tuple[object, ...] = ()
        self._misses = 0

    def learn(self, record: Callable[..., Recipe], *call: Any) -> None:
        """Call this for a call that was not replayed, once the general path has found no fault in its arguments."""
        self._misses += 1
        if self._misses > _MOST_RECIPES and self._misses % _PATIENCE:
            return
        try:
            recipe = record(*call).finished()
        except Unusual:
            return
        # A new function holds a new tuple, so a thread that is in the midst of a recipe keeps it alive.
        self._recipes = (recipe, *self._recipes[: _MOST_RECIPES - 1])
        self.replay = _binder()(self._recipes)


def _python(name: str, result: Any, *params: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *params)((name, ctypes.pythonapi))


@cache
def _routine() -> dict[str, int]:
    capsule = np._core.multiarray._ARRAY_API  # type: ignore[attr-defined]
    table = _python("PyCapsule_GetPointer", ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)(capsule, None)
    zeros = ctypes.c_size_t.from_address(table + WORD.size * _NUMPY_ZEROS).value
    exports = [replay.REPLAY, *map(replay.symbol_of, replay.STEPS)]
    code = generated(("replay", object.__basicsize__), replay.module, exports)
    return linker.link(code, {replay.ZEROS: zeros, runner.RUN: linker.run_address()})


@cache
def _binder() -> Callable[[object], Replay]:
    """Makes built-in functions. Their `PyMethodDef` is never freed, since one may outlive this module."""

    def lasting(data: bytes) -> int:
        return address(native.on_heap(np.frombuffer(data, np.uint8)))

    definition = lasting(struct.pack("PPiP", lasting(b"replay\0"), _routine()[replay.REPLAY], _METH_FASTCALL, 0))
    new = _python("PyCFunction_NewEx", ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
    return lambda recipes: new(definition, recipes, None)
