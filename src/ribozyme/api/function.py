"""Calling a compiled function."""

from __future__ import annotations

import inspect
import keyword
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ..driver.pipeline import Compiled, Unit
from ..driver.request import Areas, Mode, Request
from ..emit.entries import CALL
from ..errors import SignatureError
from ..frontend.signature import Signature
from ..runtime import blocks
from ..runtime.packing import Packing
from ..runtime.values import PRIMAL, address
from ..runtime.workspace import Workspace


@dataclass(frozen=True)
class Loaded:
    compiled: Compiled
    addresses: dict[str, int]


Link = Callable[[Compiled], Loaded]


class Function:
    """A compiled function, which takes NumPy arrays and Python numbers by position or by name."""

    def __init__(self, unit: Unit, link: Link, signature: Signature) -> None:
        self.unit, self._link, self.signature, self.__name__ = unit, link, signature, signature.name
        self.frame = self.unit.frame(signature)
        self.areas = Areas(self.frame, Request(Mode.PLAIN))
        self._loaded: dict[Request, Loaded] = {}
        self._written: frozenset[str] | None = None

    def __repr__(self) -> str:
        return f"<ribozyme function {self.signature}>"

    @property
    def __signature__(self) -> inspect.Signature:
        names = [name + "_" * keyword.iskeyword(name) for name in self.signature.params]
        return inspect.Signature([inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names])

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        packing = self.pack(args, kwargs)
        if any(block.obstacle for block in packing.blocks):
            blocks.require_writable(packing.blocks, self.written())
        self.run(packing)
        packing.copy_back(None)
        return packing.result()

    def written(self) -> frozenset[str]:
        if self._written is None:
            self._written = self.unit.written(self.frame)
        return self._written

    def run(self, packing: Packing) -> None:
        entry, workspace = self.loaded(_PLAIN).addresses[CALL], Workspace.acquire()
        blocks.fill_pointers(packing.blocks, PRIMAL)
        workspace.context.frame = address(packing.blocks[0].planes[PRIMAL])
        try:
            workspace.run(entry)
        finally:
            workspace.release()

    def loaded(self, request: Request) -> Loaded:
        if request not in self._loaded:
            self._loaded[request] = self._link(self.unit.compile(self.frame, request))
        return self._loaded[request]

    def pack(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Packing:
        return Packing(self.frame, self.areas, self.bind(args, kwargs))

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Sequence[Any]:
        params = self.signature.params
        if kwargs or len(args) != len(params):
            names = list(params)
            named = {name if name in params else name.removesuffix("_"): value for name, value in kwargs.items()}
            faults = [f"{len(args)} arguments were given for {len(names)}"] * (len(args) > len(names))
            faults += [f"there is no parameter `{name}`" for name in named if name not in params]
            faults += [f"`{name}` was given twice" for name in names[: len(args)] if name in named]
            faults += [f"`{name}` is missing" for name in names[len(args) :] if name not in named]
            if faults:
                raise SignatureError(
                    f"in a call of `{self.signature}`, {' and '.join(faults)}", location=self.signature.location
                )
            args = [*args, *(named[name] for name in names[len(args) :])]
        return args


_PLAIN = Request(Mode.PLAIN)
