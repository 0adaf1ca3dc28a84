"""A library and its compiled functions, from the cache if they are there.

Importing the compiler's stages takes longer than all the rest of a run that finds everything in the cache. So the run
time and the public names reach the stages only through this module, which imports them at its first miss.
"""

import gc
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from .. import progress
from ..allocator import Allocator
from ..emit.code import Code
from ..errors import Obstacle
from ..frontend.base import Options, Source, in_parallel
from ..frontend.signature import Signature
from ..llvm.syntax import Prototype
from ..prepare.entry import Frame, frame
from .cache import cached, digest
from .request import Mode, Request
lazy from ..emit.native import generate
lazy from .pipeline import Pipeline, translated

_DEEPEST_RECURSION = 200_000
_lock = threading.RLock()


@contextmanager
def compiling() -> Iterator[None]:
    """LLVM's options and our interned constants are shared, regions may nest deeply, and little dies before the end."""
    with _lock:
        limit, collecting = sys.getrecursionlimit(), gc.isenabled()
        sys.setrecursionlimit(max(limit, _DEEPEST_RECURSION))
        gc.disable()
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)
            if collecting:
                gc.enable()


def generated(key: object, text: Callable[[], str], exports: Sequence[str]) -> Code:
    """The object code of a module of the run time's own."""
    with compiling():
        return cached(key, lambda: generate(text(), exports))


@dataclass(frozen=True)
class Compiled:
    """One function in one mode, with what a caller must know to run it."""

    code: Code
    written: frozenset[str] = frozenset()  # areas
    shadowed: frozenset[str] = frozenset()
    keyed: frozenset[str] = frozenset()
    tagged: bool = False  # the inputs and outputs are in tagged memory
    statics_size: int = 0
    only_steer: tuple[str, ...] = ()
    single_precision: bool = False
    # If not, zero times infinity is NaN. The call has no side effects, so a NaN in the derivative means: run it
    # guarded.
    guarded: bool = True
    read: frozenset[str] = frozenset()  # areas
    variables: tuple[tuple[str, int], ...] = ()  # the library's own that it uses, each with its size
    watched: frozenset[str] = frozenset()  # the areas that checkpoints copy
    could_checkpoint: bool = False  # the call has no side effects, so running out of memory means: run it checkpointed
    unset: frozenset[str] = frozenset()  # the areas whose shadows it clears for itself
    obstacle: Obstacle | None = None


@dataclass
class Unit:
    """A library's sources, translated and linked."""

    key: str
    text: str = field(repr=False)
    signatures: dict[str, Signature | None]
    prototypes: dict[str, Prototype]
    shared: list[str]
    constructors: int
    allocators: tuple[Allocator, ...]

    @staticmethod
    def build(
        sources: Sequence[Source], prototypes: Sequence[str], options: Options, allocators: tuple[Allocator, ...] = ()
    ) -> Unit:
        with progress.step("preparing the library"):
            fingerprints = in_parallel(lambda source: source.fingerprint(), sources)
            key = digest(*fingerprints, tuple(prototypes), options.libraries, allocators)
            with compiling():
                return cached(key, lambda: translated(key, sources, prototypes, options, allocators))

    @cached_property
    def _pipeline(self) -> Pipeline:
        return Pipeline(self)

    def frame(self, signature: Signature) -> Frame:
        return frame(signature, self.prototypes[signature.symbol])

    def core(self) -> Code:
        with compiling(), progress.step("compiling the library's variables"):
            return cached((self.key, "core"), lambda: self._pipeline.core())

    def support(self) -> Code:
        """The whole of a language's support code, which exports the names that begin with `rz.`."""
        with compiling():
            return cached((self.key, "support"), lambda: self._pipeline.support())

    def compile(self, frame: Frame, request: Request) -> Compiled:
        subject = "" if request.mode is Mode.PLAIN else "a derivative of "
        with compiling(), progress.step(f"compiling {subject}{frame.signature.name}"):
            return cached((self.key, frame.key, request), lambda: self._pipeline.compile(frame, request))

    def written(self, frame: Frame) -> frozenset[str]:
        """The areas that a plain call may write."""
        with compiling():
            return cached((self.key, frame.key, "written"), lambda: self._pipeline.written(frame))

    def dereferenced(self, frame: Frame) -> frozenset[str]:
        with compiling():
            return cached((self.key, frame.key, "dereferenced"), lambda: self._pipeline.dereferenced(frame))

    def types(self, frame: Frame, request: Request) -> str:
        """The TypeTrees of the arguments, the classes of memory, and each function with the trees of its values."""
        with compiling():
            return self._pipeline.types(frame, request)
