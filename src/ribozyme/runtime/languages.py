"""Starts the run-time library of a language, once in each process.

Its support code exports `rz.start`; `rz.dispose`, which turns one of its exceptions into a failure; and `rz.for.X`, to
be called in place of any function whose symbol contains X.
"""

import functools
import os
from collections.abc import Iterable
from pathlib import Path

from .. import host
from ..driver import cache
from ..driver.unit import Unit, compiling
from ..frontend import cxx_library
from ..frontend.base import Options, Runtime
from ..frontend.clang import Clang
from . import linker
from .workspace import DISPOSERS, Workspace

_started: dict[Path, dict[str, int]] = {}


def start(runtime: Runtime) -> dict[str, int]:
    """Returns the addresses of its stand-ins, by the part of a symbol that each matches."""
    with compiling():
        if (path := runtime.library.resolve()) not in _started:
            linker.open_shared(path, public=True)
            exports = linker.link(Unit.build([runtime.support], [], Options(cache)).support(), {})
            DISPOSERS[os.fspath(path)] = exports.pop("rz.dispose")
            Workspace.run_all([exports.pop("rz.start")])
            _started[path] = {name.removeprefix("rz.for."): address for name, address in exports.items()}
        return _started[path]


def start_libcxx(imports: Iterable[str]) -> None:
    """For code that needs more of the bundled libc++ than it has as IR."""
    if any(cxx_library.LIBCXX_SYMBOL.match(name) and not host.provides(name) for name in imports):
        _load_libcxx()


@functools.cache
def _load_libcxx() -> None:
    with compiling():
        image = cache.cached(("libc++", Clang(None, []).identity()), cxx_library.shared_library)
        linker.open_shared(image, public=True)
