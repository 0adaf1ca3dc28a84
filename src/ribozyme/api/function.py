"""Calling a compiled function."""

import inspect
import keyword
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..driver.request import Areas, Mode, Request
from ..driver.unit import Compiled, Unit
from ..errors import SignatureError
from ..frontend.signature import Pointer, Record, Signature
from ..prepare.entry import RESULT
from ..runtime import blocks, sharing
from ..runtime.arguments import Arguments
from ..runtime.objects import Classes, Object
from ..runtime.recipes import Recipe, Recipes
from ..runtime.recording import Recorder
from ..runtime.values import PRIMAL, Inert, address
from ..runtime.workspace import Workspace
from ..symbols import CALL


@dataclass(frozen=True)
class Loaded:
    compiled: Compiled
    addresses: dict[str, int]
    variables: dict[str, tuple[int, int]]  # the address and the size of each that a derivative uses


Link = Callable[[Compiled], Loaded]
PLAIN = Request(Mode.PLAIN)


class Function:
    """A compiled function, which takes NumPy arrays and Python numbers by position or by name."""

    def __init__(self, unit: Unit, link: Link, classes: Classes, signature: Signature) -> None:
        self.unit, self._link, self.signature, self.__name__ = unit, link, signature, signature.name
        self.classes, self.frame = classes, unit.frame(signature)
        self.areas = Areas(self.frame, PLAIN)
        self._loaded: dict[Request, Loaded] = {}
        self._written: frozenset[str] | None = None
        self._recipes = Recipes()
        self._specialised: dict[tuple[tuple[str, Pointer], ...], Function] = {}
        self._bases = [
            (index, name, type)
            for index, (name, type) in enumerate(signature.params.items())
            if isinstance(type, Pointer) and isinstance(type.target, Record) and type.target.is_base
        ]
        self.upcasts = 0

    def __repr__(self) -> str:
        return f"<ribozyme function {self.signature}>"

    @property
    def __signature__(self) -> inspect.Signature:
        names = [name + "_" * keyword.iskeyword(name) for name in self.signature.params]
        return inspect.Signature([inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names])

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if (result := self._recipes.replay(args, kwargs, None)) is not NotImplemented:
            return result
        packing = self.pack(args, kwargs)
        for block in packing.blocks:
            if block.obstacle:
                blocks.require_writable([block], self.written())
        if packing.apart:
            sharing.require_unwritten(packing.apart, self.written())
        self._recipes.learn(self._record, packing, args, kwargs)
        self.run(packing)
        if packing.copies or packing.repointed:
            packing.copy_back(None)
        return packing.value()

    def _record(self, packing: Arguments, args: Sequence[Any], kwargs: dict[str, Any]) -> Recipe:
        recorder = Recorder(packing, self._written)
        recorder.arguments(args, kwargs, self.bind)
        recorder.run(self.loaded(PLAIN).addresses[CALL], frame=recorder.fill_pointers(PRIMAL))
        return recorder.finish(recorder.read(packing.views.get(RESULT, Inert()), PRIMAL))

    @property
    def takes_bases(self) -> bool:
        return bool(self._bases)

    def specialised(self, values: Sequence[Any]) -> Function:
        """The same code, with each parameter described by the derived class of the object that it is given."""
        params = {}
        for index, name, type in self._bases:
            if index < len(values) and isinstance(value := values[index], Object):
                actual = value.__native__.type
                for offset in [at for at, base in actual.ancestors() if base is type.target and base is not actual][:1]:
                    params[name] = replace(type, target=actual, reference=True, offset=type.offset + offset)
        if not params:
            return self
        if (key := tuple(params.items())) not in self._specialised:
            signature = replace(self.signature, params={**self.signature.params, **params})
            self._specialised[key] = Function(self.unit, self._link, self.classes, signature)
            self._specialised[key].upcasts = self.upcasts + len(params)
        return self._specialised[key]

    def written(self) -> frozenset[str]:
        if self._written is None:
            self._written = self.unit.written(self.frame)
        return self._written

    def run(self, packing: Arguments, wanted: Sequence[str] = ()) -> None:
        entry, workspace = self.loaded(PLAIN).addresses[CALL], Workspace.acquire()
        packing.hand_over()
        workspace.context.frame = address(packing.blocks[0].planes[PRIMAL])
        try:
            workspace.run(entry)
        finally:
            workspace.release()
        packing.settle(wanted)

    def loaded(self, request: Request) -> Loaded:
        if request not in self._loaded:
            self._loaded[request] = self._link(self.unit.compile(self.frame, request))
        return self._loaded[request]

    def pack(
        self, args: Sequence[Any], kwargs: dict[str, Any], walked: bool = False, private: bool = False
    ) -> Arguments:
        packing = Arguments(self.areas, self.classes, self.bind(args, kwargs), walked, private)
        for name in packing.nulls:
            if name in self._required:
                raise SignatureError(f"`{name}` is None, but `{self.__name__}` always uses what it points to")
        return packing

    @cached_property
    def _required(self) -> frozenset[str]:
        return self.unit.dereferenced(self.frame)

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
