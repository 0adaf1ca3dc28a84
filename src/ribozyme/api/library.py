"""Loading sources, and calling the functions in them."""

import ctypes
import ctypes.util
import itertools
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from .. import host
from ..allocator import Allocator
from ..driver import cache
from ..driver.unit import Compiled, Unit, compiling
from ..emit.code import Code
from ..emit.runner import STAND_INS
from ..errors import CompileError
from ..frontend.base import Options, PathName, Source
from ..frontend.sources import Input, from_path, from_text, sources
from ..llvm.syntax import unquote
from ..runtime import languages, linker
from ..runtime.workspace import Workspace
from ..symbols import ADDRESSES, CONSTRUCTORS
from .function import Loaded
from .namespace import Namespace

Words = Iterable[str] | str
_ALWAYS_LOADED = ("c", "m", "stdc++", "gcc_s")


def load(
    *paths: PathName,
    flags: Words = (),
    compiler: PathName | None = None,
    signature: Words = (),
    features: Words = (),
    instantiate: Words = (),
    allocators: Iterable[Allocator] = (),
) -> Library:
    """Compiles and links C, C++, Rust, `.ll` and `.bc` files, or a `Cargo.toml` or `compile_commands.json`.

    `flags` are the compiler's, and `compiler` chooses another clang or rustc. For IR without debug info, `signature`
    gives the C prototypes of its functions. `features` are a Rust crate's, and `instantiate` names C++ templates.
    `allocators` describes those of libraries that have no source here.
    """
    if not paths:
        raise CompileError("`load` needs at least one file")
    return _library(list(map(from_path, paths)), flags, compiler, signature, features, instantiate, allocators)


def compile(
    source: str,
    language: str = "c",
    *,
    flags: Words = (),
    compiler: PathName | None = None,
    signature: Words = (),
    features: Words = (),
    instantiate: Words = (),
    allocators: Iterable[Allocator] = (),
) -> Library:
    """Like `load`, for source text in "c", "c++", "rust" or "llvm"."""
    return _library([from_text(source, language)], flags, compiler, signature, features, instantiate, allocators)


def _library(
    inputs: Sequence[Input],
    flags: Words,
    compiler: PathName | None,
    signature: Words,
    features: Words,
    instantiate: Words,
    allocators: Iterable[Allocator],
) -> Library:
    flags = shlex.split(flags) if isinstance(flags, str) else _listed(flags)
    libraries = [flag for flag in flags if flag.startswith(("-l", "-L"))]
    named = _open_libraries(libraries)
    options = Options(
        cache,
        tuple(flag for flag in flags if flag not in libraries),
        compiler,
        tuple(" ".join(_listed(features)).replace(",", " ").split()),
        tuple(_listed(instantiate)),
        tuple(libraries),
    )
    known = (allocators,) if isinstance(allocators, Allocator) else tuple(allocators)
    if not all(isinstance(allocator, Allocator) for allocator in known):
        raise CompileError("`allocators` must be a list of `ribozyme.Allocator`")
    return Library(Unit.build(found := sources(inputs, options), _listed(signature), options, known), found, named)


def _listed(words: Words) -> list[str]:
    return [words] if isinstance(words, str) else list(map(str, words or ()))


class Library(Namespace):
    """Its functions are its attributes, and its items by qualified name.

    It has one instance of each global variable.
    """

    def __init__(self, unit: Unit, sources: Sequence[Source], named: Sequence[ctypes.CDLL]) -> None:
        self._unit, self._named = unit, named
        self._runtimes = [runtime for source in sources if (runtime := source.runtime())]
        self._machine_code = [*source.machine_code() for source in sources]
        self._opened: list[ctypes.CDLL] | None = None
        self._shared: dict[str, int] | None = None
        super().__init__(self._unit, self._link)

    def _link(self, compiled: Compiled) -> Loaded:
        with compiling():
            if self._shared is None:
                self._shared = self._start()
            variables = {name: (self._shared[unquote(name)], size) for name, size in compiled.variables}
            return Loaded(compiled, self._load(compiled.code, self._shared), variables)

    def _load(self, code: Code, shared: dict[str, int]) -> dict[str, int]:
        imports = {*code.functions, *code.variables} - shared.keys()
        languages.start_libcxx(imports)
        stand_ins = [*languages.start(runtime).items() for runtime in self._runtimes]
        replaced = {name: address for name in code.functions for part, address in stand_ins if part in name}
        return linker.link(code, self._from_machine_code(imports) | replaced | shared)

    def _from_machine_code(self, imports: set[str]) -> dict[str, int]:
        """An image stays private, so that a project which is edited and loaded again gets its new one.

        What this library was linked with comes before whatever the process has loaded for others.
        """
        if self._opened is None:
            self._opened = [linker.open_shared(code, public=isinstance(code, Path)) for code in self._machine_code]
        found = {}
        for library, name in itertools.product([*self._opened, *self._named], imports - STAND_INS.keys()):
            if name not in found and (address := host.defined_in(library, name)):
                found[name] = address
        return found

    def _start(self) -> dict[str, int]:
        """Loads the variables, runs their constructors, and returns the addresses that all other code imports."""
        unit = self._unit
        if not unit.shared and not unit.constructors:
            return {}
        tables = self._load(unit.core(), {})
        Workspace.run_all((ctypes.c_size_t * unit.constructors).from_address(tables[CONSTRUCTORS]))
        return dict(
            zip(map(unquote, unit.shared), (ctypes.c_size_t * len(unit.shared)).from_address(tables[ADDRESSES]))
        )


def _open_libraries(flags: list[str]) -> list[ctypes.CDLL]:
    opened = []
    folders = [flag[2:] for flag in flags if flag.startswith("-L")]
    for name in (flag[2:] for flag in flags if flag.startswith("-l") and flag[2:] not in _ALWAYS_LOADED):
        local = (path for folder in folders if (path := Path(folder, f"lib{name}.so").absolute()).exists())
        try:
            found = next(local, None) or ctypes.util.find_library(name) or f"lib{name}.so"
            opened.append(ctypes.CDLL(str(found), ctypes.RTLD_GLOBAL))
        except OSError as error:
            raise CompileError(f"the library of `-l{name}` cannot be loaded: {error}") from None
    return opened
