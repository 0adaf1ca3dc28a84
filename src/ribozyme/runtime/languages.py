"""Starts the run-time library of a language, once in each process.

Its support code exports `rz.start`; `rz.dispose`, which turns one of its exceptions into a failure; and `rz.for.X`, to
be called in place of any function whose symbol contains X.
"""

import ctypes
import os
from pathlib import Path

from ..driver.pipeline import Unit, compiling
from ..frontend.base import Runtime
from . import linker
from .workspace import DISPOSERS, Workspace

_started: dict[Path, dict[str, int]] = {}


def start(runtime: Runtime) -> dict[str, int]:
    """Returns the addresses of its stand-ins, by the part of a symbol that each matches."""
    with compiling():
        if (path := runtime.library.resolve()) not in _started:
            ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)
            exports = linker.link(Unit.build([runtime.support], []).support(), {})
            DISPOSERS[os.fspath(path)] = exports.pop("rz.dispose")
            Workspace.run_all([exports.pop("rz.start")])
            _started[path] = {name.removeprefix("rz.for."): address for name, address in exports.items()}
        return _started[path]
