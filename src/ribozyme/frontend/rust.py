"""Rust, on the stable compiler.

Each crate gives its own IR, with every generic that it uses. The rest of std comes from the toolchain's shared library.
"""

import contextlib
import ctypes.util
import hashlib
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from .. import host, progress
from ..errors import CompileError
from ..llvm import binding
from ..llvm.syntax import unquote
from ..llvm.text import ModuleText
from . import rustc_wrapper
from .base import Options, PathName, Runtime, Source, argument, name_of, run
from .clang import link_shared

_INSTALL = "Install Rust from https://rustup.rs, or with your system's package manager"
_WITH_A_VALUE = ("-C", "-Z", "--cfg", "--edition", "--codegen")
_ALLOCATOR = re.compile(r"_R\w+7___rustc\d+___rust_(?:alloc|dealloc|realloc|alloc_zeroed)|__rust_\w*alloc\w*")


def split_flags(flags: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those that can only be rustc's, and the others."""
    ours: list[str] = []
    others: list[str] = []
    for before, flag in zip(["", *flags], flags):
        (ours if flag.startswith(_WITH_A_VALUE) or before in _WITH_A_VALUE else others).append(flag)
    return ours, others


def _find(program: PathName) -> str:
    installed = Path(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"), "bin")
    if not (path := shutil.which(program) or shutil.which(program, path=installed)):
        raise CompileError(f"Rust code needs `{program}`, which was not found", _INSTALL)
    return os.path.abspath(path)


class Rustc:
    """`folder` is where it runs, which may choose the toolchain."""

    def __init__(self, compiler: PathName | None = None, folder: Path | None = None) -> None:
        self.path, self.folder = _find(compiler or os.environ.get("RUSTC") or "rustc"), folder

    def runtime(self) -> Runtime:
        printed = run([self.path, "--print=target-libdir", "--print=sysroot"], Path(self.path), self.folder)
        target, root = map(Path, os.fsdecode(printed).splitlines())
        found = [*target.glob("libstd-*.so"), *root.glob("lib/libstd-*.so")]
        if not found:
            raise CompileError(f"the Rust toolchain in {root} has no shared standard library", _INSTALL)
        return Runtime(found[0], _Support(self, found[0]))


def runtime_of(ir: bytes, compiler: PathName | None) -> Runtime | None:
    """For IR that rustc made, if that version is at hand. Much can run without it."""
    if (version := re.search(rb"rustc version (\S+ \(\w+ )", ir)) is None:
        return None
    with contextlib.suppress(CompileError):
        rustc = Rustc(compiler)
        if version[1] in run([rustc.path, "--version"], Path(rustc.path)):
            return rustc.runtime()
    return None


class Crate(NamedTuple):
    name: str
    bitcode: bytes
    own: bool  # the user's, whose functions can be called


class _Rust(Source):
    rustc: Rustc

    @cached_property
    def crates(self) -> list[Crate]:
        with progress.step(f"compiling {self.name}"):
            return self.build()

    def build(self) -> list[Crate]:
        raise NotImplementedError

    def fingerprint(self) -> bytes:
        """Only the compiler knows every module, macro and variable that it reads, and it is quick without LLVM."""
        return b"".join(_hash(crate.bitcode) + bytes([crate.own]) for crate in self.crates)

    def ir(self) -> bytes:
        whole, own = _linked(self.crates), [crate for crate in self.crates if crate.own]
        modules = [whole] if len(self.crates) == 1 else [_linked([crate]) for crate in own]
        callable = {symbol for crate, module in zip(own, modules) for symbol in _own_functions(crate, module)}
        for symbol in binding.symbols(whole):
            if symbol.name.startswith(("_ZN", "_R")) and not symbol.is_declaration and symbol.name not in callable:
                symbol.visibility, symbol.linkage = "default", "linkonce_odr"
        binding.run_passes(whole, "global_dead_code_eliminate", "strip_dead_debug_info")
        allocates = any(not f.is_declaration and _ALLOCATOR.fullmatch(f.name) for f in whole.functions)
        return _without_allocator(str(whole)).encode() if allocates else bytes(whole.as_bitcode())

    def runtime(self) -> Runtime:
        return self.rustc.runtime()


def _linked(crates: Sequence[Crate]) -> binding.Module:
    return binding.link([(f"the crate `{crate.name}`", crate.bitcode) for crate in crates])


def _own_functions(crate: Crate, linked: binding.Module) -> Iterator[str]:
    """Those written in the crate, and the destructors of its types, which Python may need when no Rust code does."""
    module = ModuleText(str(linked))
    for symbol, entity in module.entities.items():
        if entity.is_function and (attached := re.search(r"!dbg (!\d+)", entity.heading)):
            node = module.node(attached[1])
            destroys = node.get("name", "").startswith(f"drop_in_place<{crate.name}::")
            while scope := module.node(node.get("scope")):
                node = scope
            if destroys or node.get("name") == crate.name:
                yield unquote(symbol)


def _without_allocator(text: str) -> str:
    """A `#[global_allocator]` gives way to std's, since blocks pass between our code and the shared library's."""
    definition = rf"^define (?:hidden )?([^@\n]*@(?:{_ALLOCATOR.pattern})\(.*\))[^)\n]*\n(?:.*\n)+?\}}$"
    return re.sub(definition, r"declare \1", text, flags=re.MULTILINE)


class RustFile(_Rust):
    """The root of a crate that needs only std."""

    def __init__(
        self, content: Path | bytes, rustc: Rustc, flags: Sequence[str] = (), features: Sequence[str] = ()
    ) -> None:
        self.name, self.content, self.rustc = name_of(content), content, rustc
        self.flags = [*(f'--cfg=feature="{feature}"' for feature in features), *flags]

    def build(self) -> list[Crate]:
        if any(flag.startswith("--edition") for flag in self.flags):
            return [self._crate()]
        try:
            return [self._crate("--edition=2021")]
        except CompileError as error:
            if not re.search("(?i)(rust|edition) 2024|2024 edition", error.cause):
                raise
            return [self._crate("--edition=2024")]

    def _crate(self, *edition: str) -> Crate:
        name = "source" if isinstance(self.content, bytes) else re.sub(r"\W", "_", self.content.stem, flags=re.ASCII)
        flags = rustc_wrapper.adapted(["-O", "-Awarnings", *edition, *self.flags], own=True)
        with tempfile.TemporaryDirectory() as folder:
            output = [f"--crate-name={name}", "--emit=llvm-bc", f"--out-dir={folder}"]
            run([self.rustc.path, *flags, *output, argument(self.content)], self.content, self.rustc.folder)
            return Crate(name, Path(folder, f"{name}.bc").read_bytes(), own=True)


class _Support(RustFile):
    def __init__(self, rustc: Rustc, library: Path) -> None:
        super().__init__(Path(__file__).with_name("rust_support.rs").read_bytes(), rustc)
        self.library = library

    def fingerprint(self) -> bytes:
        """The name of std's library has a hash of the toolchain."""
        return repr((self.content, self.library)).encode()


class CargoProject(_Rust):
    """A package, or the default members of a workspace."""

    def __init__(self, manifest: Path, options: Options) -> None:
        self.name, self.manifest, self.options = str(manifest), manifest, options
        self.folder = manifest.absolute().parent  # cargo reads a project's configuration only from there
        self.objects: list[bytes] = []  # what build scripts compiled
        self.libraries: list[Path] = []  # and the shared libraries that they asked for
        self.cargo, self.rustc = _find("cargo"), Rustc(options.compiler, self.folder)

    def build(self) -> list[Crate]:
        rustc_flags, flags = split_flags(self.options.flags)
        flags += [f"--features={feature}" for feature in self.options.features]
        flags += [] if any(flag.startswith(("--profile", "--release")) for flag in flags) else ["--release"]
        described = json.loads(self._cargo("metadata", "--format-version=1", "--no-deps"))
        members = described["workspace_default_members"]
        targets = [*p["targets"] for p in described["packages"] if p["id"] in members]
        binary = any(flag.startswith(("--bin", "--example")) for flag in flags)
        if not binary and any(kind.endswith("lib") for target in targets for kind in target["kind"]):
            flags.append("--lib")

        # Cargo knows nothing of what a wrapper does, so each way of using one has a folder of its own.
        script = f'#!/bin/sh\nexec {shlex.join([sys.executable, "-IS", rustc_wrapper.__file__])} "$@"\n'
        identity = (str(self.folder), rustc_flags, script, Path(rustc_wrapper.__file__).read_bytes())
        work = self.options.cache.folder().absolute() / f"cargo-{_hash(repr(identity).encode()).hex()[:24]}"
        try:
            wrapper = _install(script, work)
        except OSError:  # a cache that cannot be written only costs time
            with tempfile.TemporaryDirectory() as folder:
                return self._crates(_install(script, Path(folder)), flags, rustc_flags, members)
        return self._crates(wrapper, flags, rustc_flags, members)

    def _crates(self, wrapper: Path, flags: list[str], rustc_flags: list[str], members: list[str]) -> list[Crate]:
        environment = {"RUSTC_WRAPPER": str(wrapper), rustc_wrapper.FLAGS_VARIABLE: json.dumps(rustc_flags)}
        environment |= {"RUSTC": self.rustc.path} if self.options.compiler else {}
        output = [f"--target={host.TRIPLE}", f"--target-dir={wrapper.parent}"]
        printed = self._cargo(
            "build", "--quiet", "--message-format=json-render-diagnostics", *output, *flags, **environment
        )
        crates = []
        for message in (json.loads(line) for line in printed.splitlines() if line.startswith(b"{")):
            if message.get("reason") == "compiler-artifact":
                archive, name = Path(message["filenames"][0]), message["target"]["name"].replace("-", "_")
                if archive.is_relative_to(wrapper.parent / host.TRIPLE):
                    contents, own = list(_members(archive.read_bytes())), message["package_id"] in members
                    crates += [Crate(name, data, own) for _, data in contents if data.startswith(b"BC\xc0\xde")]
                    self.objects += [
                        data for member, data in contents if data.startswith(b"\x7fELF") and "rmeta" not in member
                    ]
            elif message.get("reason") == "build-script-executed":
                self.libraries += _shared_libraries(message["linked_libs"], message["linked_paths"])
        if not crates:
            raise CompileError(f"{self.name} has no library or program", "Load the package that uses its macros")
        return sorted(crates)

    def machine_code(self) -> list[Path | bytes]:
        objects = self.objects
        linked = [self.options.cache.cached(_hash(b"".join(objects)), lambda: link_shared(objects))] if objects else []
        return [*self.libraries, *linked]

    def _cargo(self, *arguments: str, **environment: str) -> bytes:
        return run([self.cargo, *arguments], self.manifest, self.folder, environment)


def _install(script: str, folder: Path) -> Path:
    """Puts the script in place in one step, since another process may be running it."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        (draft := Path(scratch, "rustc-wrapper")).write_bytes(os.fsencode(script))
        draft.chmod(0o700)
        return draft.replace(folder / draft.name)


def _hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def _members(archive: bytes) -> Iterator[tuple[str, bytes]]:
    """An rlib is an `ar` archive: a member follows 60 bytes that hold its name and size, padded to an even length."""
    start = len(b"!<arch>\n")
    while header := archive[start : start + 60]:
        size = int(header[48:58])
        yield header[:16].decode(errors="replace"), archive[start + 60 : start + 60 + size]
        start += 60 + size + size % 2


def _shared_libraries(libraries: list[str], folders: list[str]) -> Iterator[Path]:
    """Cargo writes each library and each folder as `[KIND=]NAME`."""
    for kind, _, name in (library.rpartition("=") for library in libraries):
        if not kind.startswith("static"):
            local = (path for folder in folders if (path := Path(folder.split("=", 1)[-1], f"lib{name}.so")).exists())
            if found := next(local, None) or ctypes.util.find_library(name):
                yield Path(found)
