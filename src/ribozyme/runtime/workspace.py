"""The memory that a call works in. It is kept, so a repeated call allocates nothing and faults no page."""

from __future__ import annotations

import ctypes
import mmap
from collections.abc import Sequence

from .. import host
from ..emit.context import Context, Failure
from ..errors import Error, Location, NativeError, NotDifferentiable
from . import linker

_SHARE_OF_MEMORY = 0.75
_SMALLEST, _MOST_IDLE = 1 << 20, 16
_idle: list[Workspace] = []


class Arena:
    def __init__(self) -> None:
        self.size = int(host.physical_memory() * _SHARE_OF_MEMORY) // mmap.PAGESIZE * mmap.PAGESIZE
        while True:
            try:
                self.memory = host.reserve(self.size)
                break
            except OSError:  # the process may have a limit on its address space
                if self.size < _SMALLEST:
                    raise NativeError("there is no memory left for a tape") from None
                self.size //= 4
        self.start = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))


class Workspace:
    def __init__(self) -> None:
        self.tape, self.arena, self.context = Arena(), Arena(), Context()
        self.context.tape_end = self.tape.start + self.tape.size
        self.context.arena_end = self.arena.start + self.arena.size
        self._address, self._run = ctypes.addressof(self.context), linker.run()

    @staticmethod
    def acquire() -> Workspace:
        try:
            return _idle.pop()
        except IndexError:
            return Workspace()

    def release(self) -> None:
        if len(_idle) < _MOST_IDLE:
            _idle.append(self)

    def shrink(self) -> None:
        """Gives up the address space that the last call did not use. The workspace cannot run anything afterwards."""
        for arena, end in ((self.tape, self.context.tape), (self.arena, self.context.arena)):
            arena.memory.resize(end - arena.start + 1)

    def run(self, function: int, refusals: Sequence[NotDifferentiable] = (), catches: bool = False) -> None:
        """`catches` says that the code has lost handlers that the program has."""
        context = self.context
        context.tape, context.arena, context.pages = self.tape.start, self.arena.start, 0
        if failure := self._run(function, self._address):
            context.failure = 0
            raise self._explain(Failure(failure), refusals, catches)

    def _explain(self, failure: Failure, refusals: Sequence[NotDifferentiable], catches: bool) -> Error:
        def string(address: int) -> str:
            return ctypes.string_at(address).decode(errors="replace")

        context = self.context
        match failure:
            case Failure.ASSERTION:
                where = Location(string(context.file), context.number)
                return NativeError(f"the assertion `{string(context.text)}` failed", location=where)
            case Failure.EXIT:
                return NativeError(f"the code called `exit({context.number})`")
            case Failure.EXCEPTION:
                thrown = f"the code threw a `{host.demangle(string(context.text), is_type=True)}`"
                if catches:
                    return NotDifferentiable(
                        f"{thrown}, and a derivative cannot catch it", "Test for the condition instead"
                    )
                return NativeError(f"{thrown} that nothing caught")
            case Failure.UNDEFINED:
                cause = f"the code called `{host.demangle(string(context.text))}`, which is not defined"
                return NativeError(cause, "Load its source too, or name its library with a `-l` flag")
            case Failure.REFUSED:
                return NotDifferentiable(*refusals[context.number].args)
            case Failure.MEMORY:
                for arena in (self.tape, self.arena):
                    arena.memory.madvise(mmap.MADV_DONTNEED)
                return NativeError(
                    f"the derivative needs more than {self.tape.size / 2**30:.1f} GiB of memory", "Check the sizes"
                )
        return NativeError("the code called `abort`")
