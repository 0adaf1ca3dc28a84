"""From LLVM's text to graphs of blocks that hold our own operations.

Reading shrinks the language: vectors and aggregates become scalars, addresses become byte offsets, and each piece of
maths gets one name, whether it was an intrinsic or a call to the C library.
"""

from .calls import Callees
from .function import read_function
from .graph import Block, Graph

__all__ = ["Block", "Callees", "Graph", "read_function"]
