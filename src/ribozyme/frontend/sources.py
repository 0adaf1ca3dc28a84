"""The inputs of a library, whatever their language."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import CompileError
from . import rust
from .base import Options, PathName, Runtime, Source, name_of, read
from .clang import SUFFIXES, ClangFile
from .database import Database

Input = tuple[str, Path | bytes]  # a language, and a file or text in it

_SUFFIXES = SUFFIXES | {".rs": "rust", ".ll": "llvm", ".bc": "llvm", ".json": "database"}
_PROJECTS = {"Cargo.toml": "cargo", "compile_commands.json": "database", "build/compile_commands.json": "database"}
_LANGUAGES = {"c": "c", "c++": "c++", "cpp": "c++", "rust": "rust", "rs": "rust", "llvm": "llvm"}
_RUST = {"rust", "cargo"}


def from_path(given: PathName) -> Input:
    if not isinstance(given, str | os.PathLike):
        raise CompileError(f"a path was expected, not {given!r}", "Give several files as separate arguments")
    path = Path(given).expanduser()
    if os.path.isdir(path):
        if not (found := [path / name for name in _PROJECTS if os.path.isfile(path / name)]):
            raise CompileError(f"{path} is not a file, and holds no {' or '.join(_PROJECTS)}")
        path = found[0]
    if not os.path.isfile(path):
        raise CompileError(f"{path} " + ("is not a file" if os.path.exists(path) else "does not exist"))
    # By clang's convention `.C` is C++.
    language = "c++" if path.suffix == ".C" else _PROJECTS.get(path.name) or _SUFFIXES.get(path.suffix.lower())
    if not language:
        choices = " ".join([*_SUFFIXES, "Cargo.toml"]).replace(".json", "compile_commands.json")
        raise CompileError(f"the language of {path} is not supported", f"Use one of {choices}")
    return language, path


def from_text(text: str, language: str) -> Input:
    if not isinstance(text, str):
        raise CompileError(f"source text was expected, not {text!r}", "Give a file to `load`")
    if str(language).lower() not in _LANGUAGES:
        raise CompileError(f"the language {language!r} is not supported", "Use 'c', 'c++', 'rust' or 'llvm'")
    return _LANGUAGES[language.lower()], text.encode()


class IRFile(Source):
    def __init__(self, content: Path | bytes, options: Options) -> None:
        self.name, self.content, self.options = name_of(content), read(content), options

    def ir(self) -> bytes:
        return self.content

    def runtime(self) -> Runtime | None:
        return rust.runtime_of(self.ir(), self.options.compiler)


def sources(inputs: Sequence[Input], options: Options) -> list[Source]:
    """Gives each input its front end, and each front end its share of the options."""
    languages = {language for language, _ in inputs} - {"llvm"}
    if options.features and not languages & _RUST:
        raise CompileError("`features` are for Rust", "Give macros to C and C++ with `-D` flags")
    for_rust = for_clang = options
    if languages - _RUST:
        rustc_flags, others = rust.split_flags(options.flags) if languages & _RUST else ((), options.flags)
        for_rust = replace(options, flags=tuple(rustc_flags), compiler=None)
        for_clang = replace(options, flags=tuple(others))

    def source(language: str, content: Path | bytes) -> Source:
        match language, content:
            case "cargo", Path() as manifest:
                return rust.CargoProject(manifest, for_rust)
            case "rust", _:
                return rust.RustFile(content, rust.Rustc(for_rust.compiler), for_rust.flags, options.features)
            case "llvm", _:
                return IRFile(content, for_rust)
            case "database", Path() as path:
                return Database(path, chosen, for_clang)
        return ClangFile(language, content, for_clang)

    # Beside a compilation database, C and C++ files choose among its commands.
    chosen = [
        file for kind, file in inputs if kind in ("c", "c++") and isinstance(file, Path) and "database" in languages
    ]
    found = [source(language, content) for language, content in inputs if content not in chosen]
    files = [part for source in found for part in source.parts() if isinstance(part, ClangFile)]
    for request in options.instantiate:
        if not any(request in file.requests for file in files):
            raise CompileError(f"no C++ file declares all the names in `{request}`, so it cannot be instantiated")
    return found
