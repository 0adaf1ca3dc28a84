"""Runs clang, by default the one that the `ziglang` package carries."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import ziglang

from .. import host
from ..errors import CompileError
from .base import PathName, Source, argument, name_of, run

_ZIG = Path(ziglang.__file__).parent

# The level is fixed so that the IR has type-based alias tags, and no pass may touch it: see `prepare.protect`.
_UNOPTIMISED_IR = [
    "-O2",
    "-Xclang",
    "-disable-llvm-passes",
    "-g",
    "-fstandalone-debug",
    "-fPIC",
    "-fno-math-errno",
    "-fno-lto",
]

# What libc++'s build would have written into its `__config_site`.
_LIBCXX_SETTINGS = [
    "ABI_VERSION=1",
    "ABI_NAMESPACE=__1",
    "HAS_THREADS=1",
    "HAS_MONOTONIC_CLOCK=1",
    "HAS_TERMINAL=1",
    "HAS_MUSL_LIBC=0",
    "HAS_FILESYSTEM=1",
    "HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0",
    "HAS_RANDOM_DEVICE=1",
    "HAS_LOCALIZATION=1",
    "HAS_UNICODE=1",
    "HAS_WIDE_CHARACTERS=1",
    "HAS_TIME_ZONE_DATABASE=1",
    "PSTL_BACKEND_SERIAL",
    "HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE",
    "ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
    "DISABLE_VISIBILITY_ANNOTATIONS",
]


class Clang:
    def __init__(self, compiler: PathName | None, flags: Sequence[str]) -> None:
        self.flags, self.bundled = list(flags), compiler is None
        if compiler is None:
            self.command = [str(_ZIG / "zig"), "clang", f"--target={host.TRIPLE}", "-resource-dir", str(_ZIG / "lib")]
        elif path := shutil.which(compiler):
            self.command = [path]
        else:
            raise CompileError(
                f"the compiler `{compiler}` was not found", "Leave `compiler` out to use the built-in one"
            )

    def fingerprint(self, language: str, source: Path | bytes) -> bytes:
        """Everything that the IR depends on. Preprocessing takes in each header, wherever it is found today."""
        binary = os.stat(self.command[0])
        version = b"" if self.bundled else run([self.command[0], "--version"], Path(self.command[0]))
        identity = repr((self.command, self.flags, language, binary.st_size, binary.st_mtime_ns, version))
        return identity.encode() + self._invoke(language, source, "-E")

    def bitcode(self, language: str, source: Path | bytes) -> bytes:
        return self._invoke(language, source, "-c", "-emit-llvm")

    def headers(self, language: str) -> list[str]:
        return _missing_headers(language) if self.bundled else []

    def _invoke(self, language: str, source: Path | bytes, *action: str) -> bytes:
        # A standard for the other language would be an error, and one list of flags serves every file.
        flags = [f for f in self.flags if not f.startswith("-std=") or ("++" in f) == (language == "c++")]
        command = [*self.command, "-x", language, *flags, *self.headers(language), *_UNOPTIMISED_IR, *action, "-o", "-"]
        return run([*command, argument(source)], source)


class ClangFile(Source):
    def __init__(self, clang: Clang, language: str, content: Path | bytes) -> None:
        self.name, self.clang, self.language, self.content = name_of(content), clang, language, content

    def fingerprint(self) -> bytes:
        return self.clang.fingerprint(self.language, self.content)

    def ir(self) -> bytes:
        return self.clang.bitcode(self.language, self.content)


def _missing_headers(language: str) -> list[str]:
    """Flags that add ziglang's copies of the standard headers that are not installed."""
    library, flags = _ZIG / "lib", []
    has_libc = (host.SYSTEM_INCLUDE / "math.h").exists()
    if language == "c++" and not (has_libc and any(host.SYSTEM_INCLUDE.glob("c++/*/vector"))):
        flags += ["-nostdinc++", *(f"-D_LIBCPP_{setting}" for setting in _LIBCXX_SETTINGS)]
        flags += [f"-isystem{library / name / 'include'}" for name in ("libcxx", "libcxxabi")]
    if not has_libc:
        flags.append(f"-D__GLIBC_MINOR__={host.libc_version().split('.')[1]}")
        flags += [f"-idirafter{library / 'libc' / 'include' / name}" for name in host.BUNDLED_LIBC_HEADERS]
    return flags
