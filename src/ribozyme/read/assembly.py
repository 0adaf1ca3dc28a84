"""The inline assembly whose meaning is known."""

from ..ir import Builder, Value
from ..llvm.syntax import Prototype


def expand_assembly(b: Builder, text: str, args: list[list[Value]], abi: Prototype) -> list[Value] | None:
    """The results of the statement whose keywords, template and constraints are `text`, or `None` if it stays."""
    return [] if text.endswith('"" , "~{dirflag},~{fpsr},~{flags}"') else None
