"""`grad`, `value_and_grad`, `jvp` and `vjp`. Each is compiled when it is first called."""

import numbers
import os
import sys
import threading
import traceback
import warnings
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import takewhile
from typing import Any, ClassVar

import numpy as np

from ..driver.request import Areas, Mode, Request
from ..errors import NotDifferentiable, OutOfMemory, SignatureError
from ..runtime.objects import Object
from ..runtime.recipes import Recipe, Recipes
from ..runtime.values import PRIMAL, SHADOW, Array, View, address, has_nan
from ..runtime.workspace import Workspace
from ..switches import Switches
from ..symbols import BACKWARD
from . import selection
from .call import Call
from .function import Function, Loaded
from .overloads import Overloads
from .selection import Choice

Differentiable = Function | Overloads | Object
_MOST_WARM_PULLBACKS, _LEAST_MEMORY = 16, 4096


def grad(
    function: Differentiable,
    wrt: Choice = None,
    *,
    of: Choice = None,
    strict: bool = False,
    memory: float | None = None,
) -> Callable[..., Any]:
    """The gradient of a scalar, shaped like the arguments that `wrt` names.

    `wrt` is a parameter's name or position, a member such as "p.rate", or a tuple of these. By default it is the first
    parameter that holds floats. `of` is the result by default, and may name a member of it or a parameter that is
    written. `strict` keeps the function's own arithmetic bit for bit. `memory` is the most bytes that the tape may
    take.
    """
    return _derive(Gradient, function, request_for(Mode.GRADIENT, strict, memory), wrt, of)


def value_and_grad(
    function: Differentiable,
    wrt: Choice = None,
    *,
    of: Choice = None,
    strict: bool = False,
    memory: float | None = None,
) -> Callable[..., Any]:
    """Like `grad`, but gives the value and the gradient."""
    return _derive(Gradient, function, request_for(Mode.VALUE_AND_GRADIENT, strict, memory), wrt, of)


def jvp(
    function: Differentiable, wrt: Choice = None, *, of: Choice = None, strict: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """Forward mode. Takes the arguments and `tangent=`, and gives the value and its derivative in that direction."""
    return _derive(Jvp, function, request_for(Mode.TANGENT, strict), wrt, of)


def vjp(
    function: Differentiable,
    wrt: Choice = None,
    *,
    of: Choice = None,
    strict: bool = False,
    memory: float | None = None,
) -> Callable[..., tuple[Any, Pullback]]:
    """Reverse mode. Gives the value, and a pullback that turns a cotangent shaped like it into a gradient."""
    return _derive(Vjp, function, request_for(Mode.PULLBACK, strict, memory), wrt, of)


def request_for(mode: Mode, strict: bool = False, memory: float | None = None) -> Request:
    if memory is not None and not (isinstance(memory, numbers.Real) and _LEAST_MEMORY <= memory < 2**62):
        raise SignatureError(
            f"`memory` is {memory!r}", f"Give a number of bytes, at least {_LEAST_MEMORY}, such as 4e9"
        )
    switches, all_tagged = Switches.from_environment(bool(strict)), bool(os.environ.get("RIBOZYME_TAG_ALL"))
    return Request(mode, all_tagged=all_tagged, switches=switches, memory=int(memory) if memory else None)


def _derive(
    kind: type[Gradient | Jvp | Vjp], function: Differentiable, request: Request, wrt: Choice, of: Choice
) -> Callable[..., Any]:
    if isinstance(function, Derivative | Dispatched):
        raise NotDifferentiable("a derivative cannot be differentiated again")
    if isinstance(found := checked(function), Function):
        return kind(found, request, wrt, of)
    return Dispatched(found, lambda chosen: kind(chosen, request, wrt, of, found.binds(chosen)))


def checked(function: Differentiable) -> Function | Overloads:
    found = getattr(function, "operator()") if isinstance(function, Object) else function
    if not isinstance(found, Function | Overloads):
        raise SignatureError(
            f"{function!r} is not a compiled function", "Take one from `ribozyme.load` or `ribozyme.compile`"
        )
    return found


class Dispatched:
    """The derivative of whichever function a plain call with the same arguments would reach."""

    def __init__(self, overloads: Overloads, derive: Callable[[Function], Any]) -> None:
        self._overloads, self._derive = overloads, cache(derive)
        if len(overloads.functions) == 1 and not overloads.only().takes_bases:  # a mistake is reported at once
            self._derive(overloads.only())

    def __repr__(self) -> str:
        return f"<ribozyme derivative of {self._overloads.__name__}>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        is_parameter = any("tangent" in function.signature.params for function in self._overloads.functions)
        own = {"tangent": kwargs.pop("tangent")} if "tangent" in kwargs and not is_parameter else {}
        function, values = self._overloads.resolve(args, kwargs)
        return self._derive(function)(*values, **own)


class Derivative:
    def __init__(self, function: Function, request: Request, wrt: Choice, of: Choice, bound: bool = False) -> None:
        mode = request.mode
        signature, self.function, self.gives_value = function.signature, function, mode is not Mode.GRADIENT
        self.wrt, self.of = selection.inputs(signature, wrt, bound), selection.outputs(signature, of, bound)
        self.collected = function.frame.collected(self.of.members)
        self.areas = Areas(function.frame, Request(mode, self.wrt.members, self.of.members))
        # There may be nowhere to put a seed until the call has returned.
        if (self.collected or self.areas.outputs_can_move) and mode is not Mode.TANGENT:
            mode = Mode.PULLBACK
        elif mode is Mode.GRADIENT and not function.frame.has_simple_result:  # it is needed in order to be freed
            mode = Mode.VALUE_AND_GRADIENT
        self.request = replace(request, mode=mode, wrt=self.wrt.members, of=self.of.members)
        self._loaded: dict[Request, Loaded] = {}
        self._recipes = Recipes()

    def __repr__(self) -> str:
        return f"<ribozyme {self.request.mode.value} of {self.function.signature} by {', '.join(self.wrt.paths)}>"

    def loaded(self, request: Request) -> Loaded:
        if (found := self._loaded.get(request)) is None:
            found = self._loaded[request] = self.function.loaded(request)
            for path in found.compiled.only_steer:
                warnings.warn(
                    f"`{path}` reaches the result of `{self.function.__name__}` only through comparisons, so its "
                    "derivative is zero. If the function solves an equation by search, differentiate that equation, "
                    "or end with a Newton step.",
                    stacklevel=_own_frames() + 1,
                )
        return found

    def must_run_again(self, call: Call, derivatives: list[View]) -> bool:
        """Guards against zero times infinity cost time, so they are left out until a NaN asks for them."""
        if call.loaded.compiled.guarded or not any(has_nan(a) for view in derivatives for a in view.floats(SHADOW)):
            call.check_for_refusals(derivatives)
            return False
        self.request, self._recipes = replace(self.request, guarded=True), Recipes()
        return True

    def turn_to_checkpoints(self, failed: Request, error: OutOfMemory) -> None:
        """They cost time to compile, so they wait until the memory has run out once. Raises if they cannot help."""
        tried = [found.compiled for request, found in list(self._loaded.items()) if not request.checkpointed]
        if failed.checkpointed or not all(compiled.could_checkpoint for compiled in tried):
            if obstacle := next((compiled.obstacle for compiled in tried if compiled.obstacle), None):
                cause = f"{error.cause}, and this loop cannot be checkpointed, since {obstacle.cause}"
                raise OutOfMemory(cause, "Change the loop, or raise `memory=`", obstacle.location) from None
            raise error
        self.request, self._recipes = replace(self.request, checkpointed=True), Recipes()

    def value(self, call: Call) -> Any:
        return self.of.wrap(list(map(call.packing.value, self.of.paths)))


class Gradient(Derivative):
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        request = self.request
        try:
            result = self._recipes.replay(args, kwargs, None)
            return self._call(args, kwargs) if result is NotImplemented else result
        except OutOfMemory as error:
            self.turn_to_checkpoints(request, error)
        return self(*args, **kwargs)

    def _call(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        call = Call(self, self.function.pack(args, kwargs, walked=True))
        pullback = call.mode is Mode.PULLBACK and Pullback(self, call)
        seeds = [*view.floats(SHADOW) for view in call.outputs]
        if len(seeds) != 1 or seeds[0].size != 1:
            count = sum(seed.size for seed in seeds)
            cause = f"a gradient is of one number, but `{', '.join(self.of.paths)}` holds {count}"
            raise SignatureError(cause, "Use `vjp`, or choose one member with `of`")
        if pullback:
            seeds[0][...] = 1
            pullback.sweep()
        else:
            self._recipes.learn(self._record, call, args, kwargs, seeds[0])
            call.run_once(seed=address(seeds[0]))
        if self.must_run_again(call, call.inputs):
            return self(*args, **kwargs)
        call.packing.copy_back(call.written)
        gradient = self.wrt.wrap([view.read(SHADOW, copy=bool(call.groups)) for view in call.inputs])
        return (self.value(call), gradient) if self.gives_value else gradient

    def _record(self, call: Call, args: Sequence[Any], kwargs: dict[str, Any], seed: Array) -> Recipe:
        call.record_run(recorder := call.recorder(args, kwargs), seed=recorder.seed(seed))
        result = call.record_read(recorder, self.wrt, call.inputs, SHADOW)
        if self.gives_value:
            result = recorder.tuple([call.record_read(recorder, self.of, call.outputs, PRIMAL), result])
        return recorder.finish(result)


class Jvp(Derivative):
    def __call__(self, /, *args: Any, tangent: Any = None, **kwargs: Any) -> tuple[Any, Any]:
        if (result := self._recipes.replay(args, kwargs, tangent)) is not NotImplemented:
            return result  # type: ignore[no-any-return]
        if tangent is None:
            raise SignatureError("`jvp` needs a direction", f"Pass `tangent=`, shaped like {', '.join(self.wrt.paths)}")
        call = Call(self, self.function.pack(args, kwargs, walked=True))
        for path, view, given in zip(self.wrt.paths, call.inputs, self.wrt.unwrap(tangent, "`tangent`")):
            view.add(SHADOW, given, f"the tangent of `{path}`")
        self._recipes.learn(self._record, call, args, kwargs, tangent)
        call.run_once()
        if self.must_run_again(call, call.outputs):
            return self(*args, tangent=tangent, **kwargs)
        call.packing.copy_back(call.written)
        return self.value(call), self.of.wrap([view.read(SHADOW, copy=bool(call.groups)) for view in call.outputs])

    def _record(self, call: Call, args: Sequence[Any], kwargs: dict[str, Any], tangent: Any) -> Recipe:
        recorder = call.recorder(args, kwargs)
        recorder.tangents(call.inputs, tangent, self.wrt.several, call.outputs, call.loaded.compiled.keyed)
        call.record_run(recorder)
        derivative = call.record_read(recorder, self.of, call.outputs, SHADOW)
        return recorder.finish(recorder.tuple([call.record_read(recorder, self.of, call.outputs, PRIMAL), derivative]))


class Vjp(Derivative):
    def __call__(self, /, *args: Any, **kwargs: Any) -> tuple[Any, Pullback]:
        request = self.request
        try:
            pullback = Pullback(self, call := Call(self, self.function.pack(args, kwargs, walked=True)))
        except OutOfMemory as error:
            self.turn_to_checkpoints(request, error)
            return self(*args, **kwargs)
        call.packing.copy_back(call.written)
        return self.value(call), pullback


class Pullback:
    """Owns its tape and its copies of the arguments, so it stays right whatever happens to them."""

    _alive: ClassVar[weakref.WeakSet[Pullback]] = weakref.WeakSet()

    def __init__(self, derivative: Derivative, call: Call) -> None:
        self._derivative, self._call, self._lock = derivative, call, threading.Lock()
        shared = [*group for group in call.groups]
        for block in call.packing.blocks:
            if (
                not (block.owned or block.native)
                and block.area not in call.loaded.compiled.written
                and block not in shared
            ):
                block.planes[PRIMAL] = block.planes[PRIMAL].copy()
        # The backward sweep may write earlier states back into these.
        lent = [(block, block.planes[PRIMAL]) for block in call.listed["watched_count"] if not block.owned]
        for block, array in lent:
            block.planes[PRIMAL] = array.copy()
        self._tape = tape = Workspace.acquire()
        try:
            call.run(tape)
        finally:
            for block, array in lent:
                array[...] = block.planes[PRIMAL]
        if len(self._alive) < _MOST_WARM_PULLBACKS:
            self._alive.add(self)
            weakref.finalize(self, tape.release)
        else:
            tape.shrink()
        # What the backward sweep changes, as the forward sweep left it.
        arena = np.frombuffer(tape.arena.memory, np.uint8, tape.context.arena - tape.arena.start)
        shadows = [block.planes[SHADOW] for block in call.packing.blocks if block.planes[SHADOW] is not None]
        shadows += [block.planes[SHADOW] for block in call.moved.blocks] if call.moved else []
        self._state: list[tuple[Array, Array]] = [(array, array.copy()) for array in (arena, call.statics, *shadows)]

    def __call__(self, cotangent: Any) -> Any:
        call, of = self._call, self._derivative.of
        with self._lock:
            for array, saved in self._state:
                array[...] = saved
            for path, view, given in zip(of.paths, call.outputs, of.unwrap(cotangent, "the cotangent")):
                view.add(SHADOW, given, f"the cotangent of `{path}`")
            self.sweep()
            return self._derivative.wrt.wrap([view.read(SHADOW) for view in call.inputs])

    def sweep(self) -> None:
        if self._call.moved:
            self._call.moved.gather()
        self._call.run_once(BACKWARD, root=self._tape.context.root)
        self._call.check_for_refusals(self._call.inputs)


def _own_frames() -> int:
    """How many of this package's calls are in progress, from the caller of this one up to the user's code."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe(1)))
    return len(list(takewhile(lambda name: name.startswith("ribozyme."), modules)))
