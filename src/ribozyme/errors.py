"""Everything that a user can cause is an `Error`. A fault of our own is an `InternalError`, which is not one."""

from typing import NamedTuple


class Location(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Obstacle(NamedTuple):
    """Why a loop cannot be checkpointed."""

    cause: str
    location: Location | None


class Error(Exception):
    """Says where, why and what to try."""

    def __init__(self, cause: str, remedy: str | None = None, location: Location | None = None) -> None:
        super().__init__(cause, remedy, location)
        self.cause, self.remedy, self.location = cause, remedy, location

    def __str__(self) -> str:
        where = f"{self.location}: " if self.location else ""
        return where + self.cause + (f". {self.remedy}." if self.remedy else "")


class CompileError(Error):
    """The input cannot be found, compiled or read."""


class NotDifferentiable(Error):
    """The derivative would pass through something that has no rule."""


class SignatureError(Error):
    """A name or an argument does not fit the function."""


class NativeError(Error):
    """The compiled code stopped: a failed assertion, `abort`, `exit`, an uncaught exception, or no memory left."""


class OutOfMemory(NativeError):
    """A derivative's tape does not fit."""


class InternalError(Exception):
    """A bug in ribozyme."""
