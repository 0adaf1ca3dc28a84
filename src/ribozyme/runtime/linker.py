"""Links object code into this process. Nothing is ever unloaded, since C++ may have registered destructors in it."""

import ctypes
import itertools
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from .. import host
from ..driver.unit import compiling, generated
from ..emit import runner
from ..emit.code import Code
from ..errors import CompileError
from ..llvm import binding

_CLOSE_ON_EXEC = 1
_loaded: list[Any] = []
_serial = itertools.count()
_thread_key = ctypes.c_uint()


@cache
def _engine() -> Any:
    host.process()
    return llvm.create_lljit_compiler(binding.new_machine(), use_jit_link=True, suppress_errors=True)


def _load(code: Code, imports: Mapping[str, int]) -> dict[str, int]:
    builder = llvm.JITLibraryBuilder().add_object_img(code.image).add_current_process()
    for name, address in imports.items():
        builder.import_symbol(name, address)
    for name in code.exports:
        builder.export_symbol(name)
    try:
        _loaded.append(builder.link(_engine(), f"ribozyme.{next(_serial)}"))
    except RuntimeError as error:
        raise CompileError(f"the compiled code cannot be linked: {error}") from None
    return {name: _loaded[-1][name] for name in code.exports}


@cache
def _runner() -> dict[str, int]:
    exports = [runner.RUN, runner.FINISH, *map(runner.stand_in, runner.STAND_INS)]
    host.process().pthread_key_create(ctypes.byref(_thread_key), None)
    code = generated("runner", runner.runner, exports)
    return _load(code, {runner.THREAD_KEY: ctypes.addressof(_thread_key)})


@cache
def run() -> Callable[[int, int, int], int]:
    """Calls a function with an argument, in a context and without the GIL, and returns its `Failure` or 0."""
    return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * 3)(run_address())


def run_address() -> int:
    with compiling():
        return _runner()[runner.RUN]


def finish() -> int:
    """The function that frees the shadows which a call has left on the heap."""
    return _runner()[runner.FINISH]


def open_shared(library: Path | bytes, public: bool) -> ctypes.CDLL:
    """Loads a shared library, or its image. All later code can use the symbols of one that is `public`."""
    host.process()
    if isinstance(library, bytes):
        # It stays open, since the loader would take another file of this name for the same library.
        descriptor = host.process().memfd_create(b"ribozyme", _CLOSE_ON_EXEC)  # which not every build of `os` has
        with open(descriptor, "wb", closefd=False) as file:
            file.write(library)
        library = Path(f"/proc/self/fd/{descriptor}")
    try:
        return ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL if public else ctypes.RTLD_LOCAL)
    except OSError as error:
        raise CompileError(f"a shared library cannot be loaded: {error}") from None


def link(code: Code, shared: Mapping[str, int]) -> dict[str, int]:
    """Returns the addresses of the exports. A function that exists nowhere is an error only if it is called."""
    with compiling():
        known = {name: _runner()[runner.stand_in(name)] for name in runner.STAND_INS} | dict(shared)
        imports = {name: known[name] for name in (*code.functions, *code.variables) if name in known}
        for name in code.variables:
            if name not in known and not host.provides(name):
                raise CompileError(
                    f"the variable `{host.demangle(name)}` is not defined", "Load the source that defines it"
                )
        if missing := [name for name in code.functions if name not in known and not host.provides(name)]:
            stubs = generated(("undefined", missing), lambda: runner.undefined(missing), missing)
            imports |= _load(stubs, {runner.UNDEFINED: known[runner.UNDEFINED]})
        return _load(code, imports)
