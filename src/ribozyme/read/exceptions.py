"""Decides which exceptions are branches. Any other leaves the whole call, and the path that it takes is not read.

A call that may throw to a handler has one more result: the exception, or null. Its callee is read in an *unwinding*
form, which returns that result, and in which every call that may throw is such a branch.
"""

import re
from collections import defaultdict

from ..graphs import reachable
from ..llvm.text import NAME

RAISE, TYPE_ID = "_Unwind_RaiseException", "llvm.eh.typeid.for"
_EDGE = re.compile(rf"(unwind )?label (%{NAME})")
_RETURNS, _LEAVES = re.compile(r"^  ret ", re.MULTILINE), re.compile(r"^  (ret|resume|unreachable)\b", re.MULTILINE)
_NEVER_UNWINDS = re.compile(r"terminate|cannot_unwind|in_cleanup")


def successors(texts: dict[str, str], unwinding: bool) -> dict[str, list[str]]:
    """For each block, by label.

    A landing pad is one only if the function can be left from there in a way that counts.
    """
    edges = {label: _EDGE.findall(text) for label, text in texts.items()}
    sources: dict[str, list[str]] = defaultdict(list)
    for label, found in edges.items():
        for _, target in found:
            sources[target].append(label)
    ends = (
        label
        for label, text in texts.items()
        if _RETURNS.search(text) or (unwinding and _LEAVES.search(text) and not _NEVER_UNWINDS.search(text))
    )
    handled = set(reachable(ends, sources.__getitem__))
    return {label: [to for unwind, to in found if not unwind or to in handled] for label, found in edges.items()}
