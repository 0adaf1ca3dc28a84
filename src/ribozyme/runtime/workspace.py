"""The memory that a call works in. It is kept, so a repeated call allocates nothing and faults no page."""

import ctypes
import mmap
from collections.abc import Iterable, Sequence

from .. import host
from ..emit.context import Context, Failure
from ..errors import Error, Location, NativeError, NotDifferentiable, OutOfMemory
from ..llvm.text import in_library
from . import linker

_SHARE_OF_MEMORY = 0.75
_SMALLEST, _MOST_IDLE = 1 << 20, 16
_idle: list[Workspace] = []
DISPOSERS: dict[str, int] = {}  # by the shared library that throws the exceptions: see `languages`


class Arena:
    def __init__(self) -> None:
        self.size = int(host.usable_memory() * _SHARE_OF_MEMORY) // mmap.PAGESIZE * mmap.PAGESIZE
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
        self.context.tape_start, self.context.arena_start = self.tape.start, self.arena.start
        self.tape_reserved = self.arena_reserved = 0  # what the next call must leave alone at the start of each
        self.context.arena_end = self.arena.start + min(self.arena.size, self.tape.size)
        self.address, self._run = ctypes.addressof(self.context), linker.run()

    @staticmethod
    def acquire() -> Workspace:
        try:
            return _idle.pop()
        except IndexError:
            return Workspace()

    @staticmethod
    def ready() -> Workspace:
        """One for native code to run a function in."""
        (workspace := Workspace.acquire()).rewind()
        return workspace

    @staticmethod
    def run_all(functions: Iterable[int]) -> None:
        workspace = Workspace.acquire()
        try:
            for function in functions:
                workspace.run(function)
        finally:
            workspace.release()

    def release(self) -> None:
        """Until this, the shadows of what the last call allocated can be read."""
        if self.context.heap:
            self._run(linker.finish(), self.address, self.address)
        if len(_idle) < _MOST_IDLE:
            _idle.append(self)

    def shrink(self) -> None:
        """Gives up the address space that the last call did not use. The workspace cannot run anything afterwards."""
        for arena, end in ((self.tape, self.context.tape), (self.arena, self.context.arena)):
            arena.memory.resize(end - arena.start + 1)

    def rewind(self) -> None:
        context = self.context
        context.tape, context.arena = self.tape.start + self.tape_reserved, self.arena.start + self.arena_reserved
        context.pages = self.tape_reserved = self.arena_reserved = 0

    def run(self, function: int, refusals: Sequence[NotDifferentiable] = ()) -> None:
        self.rewind()
        if self._run(function, self.address, self.address):
            raise self.explain(refusals)

    def explain(self, refusals: Sequence[NotDifferentiable]) -> Error:
        """Why the last call failed."""
        context, failure = self.context, Failure(self.context.failure)
        where = Location(_string(context.user_file), context.user_line) if context.user_file else None

        def nearest(own: Location) -> Location:
            """Between a place that the code names itself, and the user's line that led there."""
            return where if where and in_library(own.file) else own

        match failure:
            case Failure.ASSERTION:
                where = nearest(Location(_string(context.file), context.number))
                return NativeError(f"the assertion `{_string(context.text)}` failed", location=where)
            case Failure.PANIC | Failure.FOREIGN:
                if context.length:
                    where = nearest(Location(_string(context.file, context.length), context.number))
                if failure is Failure.FOREIGN and not self._dispose(context.text):
                    return NativeError("the code panicked, or threw an exception of another language", location=where)
                return NativeError(f"the code panicked{self._message()}", location=where)
            case Failure.EXCEPTION:
                type = host.demangle(_string(context.text).lstrip("*"), is_type=True)
                return NativeError(f"the code threw a `{type}`{self._message()}", location=where)
            case Failure.EXIT:
                return NativeError(f"the code called `exit({context.number})`", location=where)
            case Failure.TERMINATE:
                return NativeError("the code called `std::terminate`", location=where)
            case Failure.PURE_VIRTUAL:
                return NativeError("the code called a pure virtual function")
            case Failure.UNDEFINED:
                cause = f"the code called `{host.demangle(_string(context.text))}`, which is not defined"
                return NativeError(cause, "Load its source too, or name its library with a `-l` flag")
            case Failure.REFUSED:
                return NotDifferentiable(*refusals[context.number].args)
            case Failure.MEMORY:
                for arena in (self.tape, self.arena):
                    arena.memory.madvise(mmap.MADV_DONTNEED)
                cause = f"the derivative needs more than {context.budget / 1e6:,.1f} MB of memory"
                return OutOfMemory(cause, "Check the sizes, or raise `memory=`")
        return NativeError("the code called `abort`", location=where)

    def _message(self) -> str:
        message: str = self.context.message.decode(errors="replace").strip()
        return message and f": {message}"

    def _dispose(self, exception: int) -> bool:
        """An exception's second word is its destructor, which lies in the library that threw it."""
        dispose = DISPOSERS.get(host.library_holding(ctypes.c_size_t.from_address(exception + 8).value))
        return bool(dispose and self._run(dispose, exception, self.address))


def _string(address: int, length: int = -1) -> str:
    return ctypes.string_at(address, length).decode(errors="replace")
