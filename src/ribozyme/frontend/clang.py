"""Runs clang, by default the one that the `ziglang` package carries."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

import ziglang

from .. import host, progress
from ..errors import CompileError
from .base import Options, PathName, Source, argument, name_of, run
from .instantiation import Preprocessed

ZIG = Path(ziglang.__file__).parent
SUFFIXES = {".c": "c"} | dict.fromkeys((".cpp", ".cc", ".cxx", ".c++"), "c++")
_CORRECTIONS = [f"-isystem{Path(__file__).parent / 'include'}"]

# The level is fixed so that the IR has type-based alias tags, and no pass may touch it: see `prepare.protect`.
_UNOPTIMISED_IR = [
    "-O2",
    "-Xclang",
    "-disable-llvm-passes",
    "-g",
    "-fstandalone-debug",
    "-fdebug-compilation-dir=.",  # or a path would lose what it has in common with the working folder
    "-fPIC",
    "-fno-math-errno",
    "-fno-lto",
]

# Another clang may be too old for these. Its IR is verified when we read it.
_LESS_WORK = "-gno-column-info -gno-key-instructions -Xclang -disable-llvm-verifier"
_NO_METHOD_LISTS = ["-Xclang", "-gomit-unreferenced-methods"]  # half the debug info of a template library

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
            self.command = [str(ZIG / "zig"), "clang", f"--target={host.TRIPLE}", "-resource-dir", str(ZIG / "lib")]
        elif path := shutil.which(compiler):
            self.command = [os.path.abspath(path)]
        else:
            raise CompileError(
                f"the compiler `{compiler}` was not found", "Leave `compiler` out to use the built-in one"
            )

    def identity(self) -> str:
        binary = os.stat(self.command[0])
        version = b"" if self.bundled else run([self.command[0], "--version"], Path(self.command[0]))
        return repr((self.command, self.flags, binary.st_size, binary.st_mtime_ns, version))

    def headers(self, language: str) -> list[str]:
        return _missing_headers(language) if self.bundled else []

    def arguments(self, language: str) -> list[str]:
        # A standard for the other language would be an error, and one list of flags serves every file.
        flags = [f for f in self.flags if not f.startswith("-std=") or ("++" in f) == (language == "c++")]
        return [
            *self.command,
            *flags,
            *_CORRECTIONS * (language == "c"),
            *self.headers(language),
            *_UNOPTIMISED_IR,
            *_LESS_WORK.split() * self.bundled,
            "-o",
            "-",
        ]

    def understood(self, language: str) -> list[str]:
        """The flags, less any options of code generation that only another compiler has."""
        passed_on = [before in ("-Xclang", "-mllvm") for before in ["", *self.flags]]
        options = (
            f for f, passed in zip(self.flags, passed_on) if f[:2] in ("-f", "-m") and f != "-mllvm" and not passed
        )
        unknown = _unknown(tuple(self.command), language, tuple(options))
        return [flag for flag in self.flags if flag not in unknown]


@cache
def _unknown(command: tuple[str, ...], language: str, flags: tuple[str, ...]) -> frozenset[str]:
    def accepts(*flags: str) -> bool:
        with contextlib.suppress(CompileError):
            run([*command, *flags, "-fsyntax-only", "-x", language, "-"], b"")
            return True
        return False

    return frozenset() if not flags or accepts(*flags) else frozenset(flag for flag in flags if not accepts(flag))


class ClangFile(Source):
    """If it is compiled `whole`, its IR has the functions that nothing uses. `folder` is where clang runs."""

    def __init__(
        self, language: str, content: Path | bytes, options: Options, folder: Path | None = None, whole: bool = True
    ) -> None:
        self.name, self.language, self.content = name_of(content), language, content
        self.options, self.folder, self.whole = options, folder, whole
        self.clang = Clang(options.compiler, options.flags)

    @cached_property
    def requests(self) -> list[str]:
        """The templates to instantiate that this file can see."""
        wanted = self.options.instantiate if self.language == "c++" else ()
        return list(filter(Preprocessed(self._preprocessed).mentions, wanted)) if wanted else []

    def fingerprint(self) -> bytes:
        """Preprocessing takes in each header, wherever it is found today."""
        identity = repr((self.clang.identity(), self.language, self.requests, self.whole))
        return hashlib.sha256(identity.encode() + self._preprocessed).digest()

    def cached_ir(self) -> bytes:
        return self.options.cache.cached(self.fingerprint(), self.ir)

    def ir(self) -> bytes:
        with progress.step(f"compiling {self.name}"):
            if not self.whole:
                return self._bitcode()
            skimmed = Preprocessed(self._preprocessed if self.language == "c++" else b"")
            # The list of a class's methods only tells whether it is abstract.
            brief = self.clang.bundled and not self.requests and not skimmed.may_have_abstract_classes()
            with contextlib.suppress(CompileError):
                return self._bitcode(skimmed.additions(self.requests), "-femit-all-decls", *_NO_METHOD_LISTS * brief)
            self._original("-fsyntax-only")  # the user's own errors, as their own compiler would show them
            # What nothing uses need not be valid: the destructor of a class with an incomplete member, say.
            requested = skimmed.additions(self.requests, classes=False)
            with contextlib.suppress(CompileError):
                return self._bitcode(requested, "-femit-all-decls")
            return self._bitcode(requested)

    @property
    def _preprocessed(self) -> bytes:
        """Kept, so that the IR is of the very text that the fingerprint stands for."""
        if "_text" not in vars(self):
            with progress.step(f"reading {self.name}"):
                self._text = self._original("-E")
        return self._text

    def _original(self, action: str) -> bytes:
        command = [*self.clang.arguments(self.language), action, "-x", self.language, argument(self.content)]
        return run(command, self.content, self.folder)

    def _bitcode(self, additions: bytes = b"", *flags: str) -> bytes:
        form = "c++-cpp-output" if self.language == "c++" else "cpp-output"
        command = [*self.clang.arguments(self.language), *flags, "-w", "-c", "-emit-llvm", "-x", form, "-"]
        try:
            return run(command, self._preprocessed + additions, self.folder)
        except CompileError as error:
            raise CompileError(error.cause.replace(name_of(b""), self.name, 1)) from None


def link_shared(objects: Sequence[bytes]) -> bytes:
    """A shared library of these object files, whose own definitions come before the process's."""
    handle = b'__attribute__((visibility("hidden"), weak)) void *__dso_handle;'  # a C compiler's start files have it
    clang = Clang(None, [])
    objects = [*objects, run([*clang.command, "-c", "-fPIC", "-o", "-", "-x", "c", "-"], handle)]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{index}.o") for index in range(len(objects))]
        for file, data in zip(files, objects):
            file.write_bytes(data)
        linker = [clang.command[0], "ld.lld", "-shared", "-Bsymbolic-functions", "--eh-frame-hdr", "-o", "all.so"]
        run([*linker, *map(str, files)], b"", Path(folder))
        return Path(folder, "all.so").read_bytes()


def _missing_headers(language: str) -> list[str]:
    """Flags that add ziglang's copies of the standard headers that are not installed."""
    library, flags = ZIG / "lib", []
    has_libc = (host.SYSTEM_INCLUDE / "math.h").exists()
    if language == "c++" and not (has_libc and any(host.SYSTEM_INCLUDE.glob("c++/*/vector"))):
        flags += ["-nostdinc++", *(f"-D_LIBCPP_{setting}" for setting in _LIBCXX_SETTINGS)]
        flags += [f"-isystem{library / name / 'include'}" for name in ("libcxx", "libcxxabi")]
    if not has_libc:
        flags.append(f"-D__GLIBC_MINOR__={host.libc_version().split('.')[1]}")
        flags += [f"-idirafter{library / 'libc' / 'include' / name}" for name in host.BUNDLED_LIBC_HEADERS]
    return flags
