"""Loading sources, and calling the functions in them."""

from __future__ import annotations

import ctypes
import ctypes.util
import os
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..driver.pipeline import Compiled, Unit, compiling
from ..errors import CompileError
from ..frontend.clang import Clang
from ..frontend.sources import Source
from ..llvm.syntax import unquote
from ..prepare.library import ADDRESSES, CONSTRUCTORS
from ..runtime import linker
from ..runtime.workspace import Workspace
from .function import Loaded
from .namespace import Namespace

PathName = str | os.PathLike[str]


def load(
    *paths: PathName,
    flags: Iterable[str] | str = (),
    compiler: PathName | None = None,
    signature: Iterable[str] | str = (),
) -> Library:
    """Compiles and links C, C++, `.ll` and `.bc` files.

    `flags` are clang's, and `compiler` chooses a clang other than the built-in one. For IR without debug info,
    `signature` gives the C prototypes of its functions.
    """
    if not paths:
        raise CompileError("`load` needs at least one file")
    return Library(list(map(Source.from_path, paths)), flags, compiler, signature)


def compile(
    source: str,
    language: str = "c",
    *,
    flags: Iterable[str] | str = (),
    compiler: PathName | None = None,
    signature: Iterable[str] | str = (),
) -> Library:
    """Like `load`, for source text in "c", "c++" or "llvm"."""
    return Library([Source.from_text(source, language)], flags, compiler, signature)


class Library(Namespace):
    """Its functions are its attributes, and its items by qualified name.

    It has one instance of each global variable.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        flags: Iterable[str] | str,
        compiler: PathName | None,
        signature: Iterable[str] | str,
    ) -> None:
        flags = shlex.split(flags) if isinstance(flags, str) else list(map(str, flags))
        _open_libraries(flags)
        clang = Clang(compiler, [flag for flag in flags if not flag.startswith(("-l", "-L"))])
        self._unit = Unit.build(sources, clang, [signature] if isinstance(signature, str) else list(signature))
        self._shared: dict[str, int] | None = None
        super().__init__(self._unit, self._link)

    def _link(self, compiled: Compiled) -> Loaded:
        with compiling():
            if self._shared is None:
                self._shared = self._start()
            return Loaded(compiled, linker.link(compiled.code, self._shared))

    def _start(self) -> dict[str, int]:
        """Loads the variables, runs their constructors, and returns the addresses that all other code imports."""
        unit = self._unit
        if not unit.shared and not unit.constructors:
            return {}
        tables = linker.link(unit.core(), {})
        workspace = Workspace.acquire()
        for constructor in (ctypes.c_size_t * unit.constructors).from_address(tables[CONSTRUCTORS]):
            workspace.run(constructor)
        workspace.release()
        return dict(
            zip(map(unquote, unit.shared), (ctypes.c_size_t * len(unit.shared)).from_address(tables[ADDRESSES]))
        )


def _open_libraries(flags: list[str]) -> None:
    folders = [flag[2:] for flag in flags if flag.startswith("-L")]
    for name in (flag[2:] for flag in flags if flag.startswith("-l") and flag != "-lm"):
        local = (path for folder in folders if (path := Path(folder, f"lib{name}.so").absolute()).exists())
        try:
            ctypes.CDLL(str(next(local, None) or ctypes.util.find_library(name) or f"lib{name}.so"), ctypes.RTLD_GLOBAL)
        except OSError as error:
            raise CompileError(f"the library of `-l{name}` cannot be loaded: {error}") from None
