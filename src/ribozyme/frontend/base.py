"""What every front end offers, and how it runs its compiler."""

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from ..errors import CompileError

PathName = str | os.PathLike[str]


class Cache(Protocol):
    """Where a front end may keep its work."""

    def folder(self) -> Path: ...
    def cached[T](self, key: object, build: Callable[[], T]) -> T: ...


@dataclass(frozen=True)
class Options:
    """The user's, as `load` describes them."""

    cache: Cache
    flags: tuple[str, ...] = ()
    compiler: PathName | None = None
    features: tuple[str, ...] = ()
    instantiate: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()  # the `-l` and `-L` flags


class Source:
    """One input of a library: a file, text, or a project."""

    name: str

    def fingerprint(self) -> bytes:
        """Stands for everything that the IR depends on."""
        return self.ir()

    def ir(self) -> bytes:
        """Text or bitcode."""
        raise NotImplementedError

    def machine_code(self) -> list[Path | bytes]:
        """Shared libraries, by path or as an image, that define functions for this source alone."""
        return []

    def parts(self) -> Sequence[Source]:
        return [self]

    def runtime(self) -> Runtime | None:
        """What the IR needs in order to run, besides the libraries of C and C++."""
        return None


class Runtime(NamedTuple):
    """A language's shared library, and the code that reports its failures: see `runtime.languages`."""

    library: Path
    support: Source


def name_of(content: Path | bytes) -> str:
    return "the source" if isinstance(content, bytes) else str(content)


def argument(content: Path | bytes) -> str:
    """How a command names a file, which must not look like a flag, or its standard input."""
    if isinstance(content, bytes):
        return "-"
    return os.path.join(".", content) if str(content)[0] in "-@" else str(content)


def read(content: Path | bytes) -> bytes:
    try:
        return content if isinstance(content, bytes) else content.read_bytes()
    except OSError as error:
        raise CompileError(f"{content!s} cannot be read: {error.strerror}") from None


def in_parallel[T, U](work: Callable[[T], U], items: Sequence[T]) -> list[U]:
    """For work that waits on a compiler. A failure cancels what has not begun."""
    if len(items) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(work, items))


def run(
    command: Sequence[str],
    content: Path | bytes,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> bytes:
    """The output of a command that compiles `content`."""
    stdin = content if isinstance(content, bytes) else b""
    try:
        done = subprocess.run(
            command, input=stdin, capture_output=True, cwd=folder, env={**os.environ, **(environment or {})}
        )
    except OSError as error:
        raise CompileError(f"`{command[0]}` cannot be run: {error.strerror}") from None
    if done.returncode:
        raise CompileError(f"{name_of(content)} does not compile:\n{done.stderr.decode(errors='replace').strip()}")
    return done.stdout
