"""The one table of functions that allocate and free memory. A front end or a user may add to it."""

import re
from functools import cache

from ..allocator import Allocator
from ..ir import Op, Value
from ..llvm.syntax import unquote


def rust(function: str) -> str:
    """Newer compilers mangle these names, with a hash that differs from one version to the next."""
    return rf"(_R\w+rustc{len(function) + 7}_)?__rust_{function}"


_NOTHROW, _DELETE = "(RKSt9nothrow_t)?", "_Zd[la]Pv[jm]?(St11align_val_t)?(RKSt9nothrow_t)?"
_MSVC_NOTHROW, _MSVC_ALIGN = "(AE?BUnothrow_t@(std@@|1@))?", "W4align_val_t@std@@"
_MSVC_NEW, _MSVC_DELETE = r"\?\?(2|_U)@YAPE?AX(I|_K)", r"\?\?(3|_V)@YAXPE?AX.*"

TABLE = [
    Allocator("malloc", "free|free_sized|cfree"),
    Allocator("calloc", "free", (0, 1), zeroed=True),
    Allocator("aligned_alloc|memalign", "free|free_aligned_sized", 1, 0),
    Allocator("valloc|pvalloc", "free", opaque=True),
    Allocator("_aligned_malloc", "_aligned_free", 0, 1),
    Allocator(f"_Zn[wa][jm]{_NOTHROW}", _DELETE),
    Allocator(f"_Zn[wa][jm]St11align_val_t{_NOTHROW}", _DELETE, 0, 1),
    Allocator(f"{_MSVC_NEW}{_MSVC_NOTHROW}@Z", _MSVC_DELETE),
    Allocator(f"{_MSVC_NEW}{_MSVC_ALIGN}{_MSVC_NOTHROW}@Z", _MSVC_DELETE, 0, 1),
    Allocator(rust("alloc"), rust("dealloc"), 0, 1),
    Allocator(rust("alloc_zeroed"), rust("dealloc"), 0, 1, zeroed=True),
    Allocator("swift_slowAlloc", "swift_slowDealloc", opaque=True),
    Allocator("swift_allocObject", "swift_deallocObject|swift_deallocClassInstance", 1, opaque=True),
    Allocator("_mlir_memref_to_llvm_alloc", "_mlir_memref_to_llvm_free"),
    Allocator("_mlir_memref_to_llvm_aligned_alloc", "_mlir_memref_to_llvm_free", 1, 0),
]


@cache
def allocator(name: str) -> Allocator | None:
    return next((entry for entry in TABLE if re.fullmatch(entry.name, name)), None)


@cache
def deallocator(name: str) -> Allocator | None:
    return next((entry for entry in TABLE if entry.free and re.fullmatch(entry.free, name)), None)


def allocated(op: Op) -> Allocator | None:
    """The allocator that an operation calls."""
    return op.attrs.get("allocator") or allocator(unquote(op.attrs["callee"])) if op.opcode == "call" else None


def freed(op: Op) -> Value | None:
    known = op.attrs.get("deallocator") or deallocator(unquote(op.attrs["callee"])) if op.opcode == "call" else None
    return op.args[known.block] if known else None
