"""Works around a fault in LLVM 22 (llvm-project issue 215453).

It turns `select(mask, masked.load(address, mask), other)` into a masked load where the select was, even if a store has
come between the two.
"""

import re

from .text import NAME

_LOAD = re.compile(
    rf"^( *)(%{NAME}) = ((?:tail )?call [^<\n]*(<\d+ x \w+>)[^@\n]*@llvm\.masked\.load\..*)", re.MULTILINE
)


def shield(text: str) -> str:
    """Freezes the result of each masked load, which hides it from that rule."""
    if "@llvm.masked.load" not in text:
        return text

    def frozen(match: re.Match[str]) -> str:
        indent, result, call, type = match.groups()
        thawed = '%"thawed.{}"'.format(result[1:].strip('"'))
        return (
            match.group()
            if "thawed." in result
            else f"{indent}{thawed} = {call}\n{indent}{result} = freeze {type} {thawed}"
        )

    return _LOAD.sub(frozen, text)


def may_have_moved(optimised: str) -> bool:
    """The vectoriser's own loads cannot be shielded, but leave their idle lanes poison unless the rule was applied."""
    return any("thawed." not in match[2] and " poison)" not in match[3] for match in _LOAD.finditer(optimised))
