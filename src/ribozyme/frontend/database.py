"""A `compile_commands.json`, whose commands may have been written for GCC, replayed through clang."""

import json
import os
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import CompileError
from ..llvm import binding
from .base import Options, Source, in_parallel, read
from .clang import SUFFIXES, Clang, ClangFile

# What writes files, instruments code, or belongs to the build's own compiler and linker.
_DROPPED_WITH_A_VALUE = re.compile(r"-(o|x|M[FTQJ]|include-pch|Xlinker|Xassembler|-param|dump(base(-ext)?|dir)|[lL])")
_DROPPED = re.compile(
    r"-([cSE]|pg|-|-coverage|pedantic.*|-?save-temps.*|-?specs=.*|stdlib=.*|-param=.*|o.+|x.+|[MOglL].*|W(?!p,-[DU]).*"
    r"|f(no-)?(lto|sanitize|profile|coverage|test-coverage|instrument|plugin|openmp|diagnostics|color|\w+-prefix-map"
    r"|dump|modules-ts|module-mapper|deps|time-trace|split-stack|stack-usage|pch).*)"
)
_WITH_A_VALUE = re.compile(r"-([IDU]|isystem|iquote|idirafter|include|imacros|isysroot|-sysroot|target|X\w+|mllvm)")
_RESPELT = {"-fsingle-precision-constant": ["-Xclang", "-cl-single-precision-constant"]}


class Command(NamedTuple):
    folder: Path
    file: Path
    language: str | None
    flags: list[str]


def _commands(path: Path) -> Iterator[Command]:
    try:
        for entry in json.loads(read(path)):
            yield _command(entry, path.absolute().parent)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        cause = f"{path} is not a list of commands, each with a `directory`, a `file`, and a `command` or `arguments`"
        raise CompileError(f"{cause} ({type(error).__name__}: {error})") from None


def _command(entry: dict[str, Any], base: Path) -> Command:
    folder = base / entry["directory"]
    file = Path(os.path.realpath(folder / entry["file"]))
    words = list(_expanded(entry.get("arguments") or shlex.split(entry["command"]), folder))
    language = "c++" if file.suffix == ".C" else SUFFIXES.get(file.suffix.lower())
    if language and any(re.search(r"\+\+[-.\d]*(-posix)?$", word) for word in words[:3] if word[:1] != "-"):
        language = "c++"  # whatever the suffix, if the driver is C++'s
    flags: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "-Xclang":  # CMake names a precompiled header this way, and then the header itself
            passed = [word, next(rest, "")]
            flags += [] if passed[1] == "-include-pch" and (next(rest, ""), next(rest, "")) else passed
        elif word.startswith("-x"):
            language = {"c": "c", "c++": "c++"}.get(word[2:] or next(rest, ""))
        elif _WITH_A_VALUE.fullmatch(word):
            flags += [word, next(rest, "")]
        elif _DROPPED_WITH_A_VALUE.fullmatch(word):
            next(rest, "")
        elif word.startswith("-") and not _DROPPED.fullmatch(word):  # the other words are launchers, compiler and files
            flags += _RESPELT.get(word, [word])
    return Command(folder, file, language, flags)


def _expanded(words: Sequence[str], folder: Path) -> Iterator[str]:
    for word in words:
        if word.startswith("@") and not word.endswith(".modmap"):  # CMake writes those only as it builds
            yield from _expanded(shlex.split(os.fsdecode(read(folder / word[1:]))), folder)
        else:
            yield word


class Database(Source):
    """Its C and C++ files, or only the `chosen` ones. A file that is listed twice takes its first command."""

    def __init__(self, path: Path, chosen: Sequence[Path], options: Options) -> None:
        self.name, commands = str(path), dict[Path, Command]()
        for command in _commands(path):
            if command.language:
                commands.setdefault(command.file, command)
        if absent := [file for file in chosen if file.resolve() not in commands]:
            raise CompileError(f"{path} has no command for {absent[0]}")
        if not commands:
            raise CompileError(f"{path} lists no C or C++ file")
        self.files = [
            _replayed(commands[file], options) for file in dict.fromkeys(map(Path.resolve, chosen)) or commands
        ]

    def parts(self) -> Sequence[Source]:
        return self.files

    def fingerprint(self) -> bytes:
        return b"".join(in_parallel(ClangFile.fingerprint, self.files))

    def ir(self) -> bytes:
        """A project may hold several programs. What the file of a `main` defines a second time is private to it."""
        compiled = zip(self.files, in_parallel(ClangFile.cached_ir, self.files))
        modules = {file: binding.link([(file.name, bitcode)]) for file, bitcode in compiled}
        exports = {
            file: [s for s in binding.symbols(m) if s.linkage.name == "external" and not s.is_declaration]
            for file, m in modules.items()
        }
        counts = Counter(symbol.name for symbols in exports.values() for symbol in symbols)
        for file, symbols in exports.items():
            if any(symbol.name == "main" for symbol in symbols):
                for symbol in (symbol for symbol in symbols if counts[symbol.name] > 1):
                    symbol.name = f"{symbol.name}.{Path(file.name).stem}"
                    symbol.visibility, symbol.linkage = "default", "internal"
        try:
            return bytes(binding.link([(file.name, m.as_bitcode()) for file, m in modules.items()]).as_bitcode())
        except CompileError as error:
            raise CompileError(error.cause, f"Name the files of one program after {self.name}") from None


def _replayed(command: Command, options: Options) -> ClangFile:
    assert command.language
    for path in (command.folder, command.file):
        if not path.exists():
            raise CompileError(f"{path} does not exist", "Configure and build the project again")
    # Clang refuses by default some code that GCC only warns of.
    flags = [*Clang(options.compiler, command.flags).understood(command.language), "-Wno-everything"]
    return ClangFile(
        command.language, command.file, replace(options, flags=(*flags, *_absolute(options.flags))), command.folder
    )


def _absolute(flags: Sequence[str]) -> Iterator[str]:
    """The user's own flags name paths from the working folder, not from the build's."""
    for before, flag in zip(["", *flags], flags):
        if before in ("-I", "-isystem", "-iquote"):
            yield os.path.abspath(flag)
        else:
            yield re.sub(r"^(-I|-isystem|-iquote)(.+)", lambda match: match[1] + os.path.abspath(match[2]), flag)
