"""What a function's own text does with a pointer, short of any analysis."""

import re
from collections.abc import Iterator

from .text import NAME, Entity

_OFFSET = re.compile(rf"  (%{NAME}) = getelementptr [^\n]*?, ptr (%{NAME})")
_ACCESS = re.compile(rf"  (?:%{NAME} = load|store) (?:volatile )?(\S+?)(?: [^,]*)?, ptr (%{NAME})")
_MAY_LEAVE = re.compile(rf"  (?:%{NAME} = )?(?:\w+ )?(?:br|switch|ret|unreachable|invoke|call(?![^@]*@llvm\.))\b")


def accesses(function: Entity, pointer: str, surely: bool = False) -> Iterator[str]:
    """The types that are loaded or stored at offsets from a parameter; if `surely`, before anything can intervene."""
    derived = {pointer}
    for line in function.text.splitlines()[1:]:
        if surely and _MAY_LEAVE.match(line):
            return
        if (offset := _OFFSET.match(line)) and offset[2] in derived:
            derived.add(offset[1])
        elif (access := _ACCESS.match(line)) and access[2] in derived:
            yield access[1]
