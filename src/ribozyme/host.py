"""What is particular to this operating system and processor. Only Linux on x86-64 has been tried."""

import ctypes
import mmap
import os
import platform
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

MACHINE = platform.machine()
TRIPLE = f"{MACHINE}-unknown-linux-gnu"
_FAMILY = "x86" if MACHINE == "x86_64" else MACHINE
BUNDLED_LIBC_HEADERS = [f"{_FAMILY}-linux-gnu", "generic-glibc", f"{_FAMILY}-linux-any", "any-linux-any"]
SYSTEM_INCLUDE = Path("/usr/include")
JUMP_BUFFER_BYTES = 512
_MAP_NORESERVE = 0x4000
_RUST_TOKEN = re.compile(r"[sB][0-9a-zA-Z]*_|([1-9]\d*)_?")  # a disambiguator, a back reference, or a name's length
_HUGE_PAGE = 2 << 20
_CONTAINER_LIMITS = [Path("/sys/fs/cgroup", name) for name in ("memory.max", "memory/memory.limit_in_bytes")]


@cache
def process() -> ctypes.CDLL:
    """This process, with the run-time libraries that compiled code expects."""
    for name in ("libm.so.6", "libgcc_s.so.1", "libstdc++.so.6"):
        ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
    with suppress(OSError):  # only IR that was vectorised elsewhere calls it
        ctypes.CDLL("libmvec.so.1", ctypes.RTLD_GLOBAL)
    return ctypes.CDLL(None)


def provides(symbol: str) -> bool:
    try:
        process()[symbol]
    except AttributeError:
        return False
    return True


def library_holding(address: int) -> str:
    """The real path of the shared library at an address, or nothing."""
    found = (ctypes.c_char_p * 4)()
    return os.path.realpath(os.fsdecode(found[0] or "")) if process().dladdr(ctypes.c_void_p(address), found) else ""


def defined_in(library: ctypes.CDLL, symbol: str) -> int | None:
    """The address of a symbol that is the library's own, and not that of one which it depends on."""
    try:
        address, found = ctypes.cast(library[symbol], ctypes.c_void_p), (ctypes.c_char_p * 4)()
    except AttributeError:
        return None
    holder = process().dladdr(address, found) and ctypes.CDLL(os.fsdecode(found[0] or ""), os.RTLD_NOLOAD)
    return address.value if holder and holder._handle == library._handle else None


def libc_version() -> str:
    return os.confstr("CS_GNU_LIBC_VERSION") or ""


@cache
def usable_memory() -> int:
    """The machine's, or its container's if that is less."""
    limits = (path.read_text().strip() for path in _CONTAINER_LIMITS if path.is_file())
    return min([os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE, *(int(limit) for limit in limits if limit.isdigit())])


def reserve(size: int) -> mmap.mmap:
    """Address space that costs nothing until it is touched. Small uses stay in small pages."""
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE)
    if size > _HUGE_PAGE and Path("/sys/kernel/mm/transparent_hugepage").exists():
        memory.madvise(mmap.MADV_HUGEPAGE, _HUGE_PAGE)
    return memory


def demangle(symbol: str, is_type: bool = False) -> str:
    if symbol.startswith("_R") and not is_type:  # the names in a Rust path, without its generic structure
        names, at = [], 0
        while token := _RUST_TOKEN.search(symbol, at):
            at = token.end() + int(token[1] or 0)
            names += [symbol[token.end() : at]] * bool(token[1])
        return "::".join(names)
    function = process()["__cxa_demangle"]
    function.restype = ctypes.c_void_p
    if not (address := function(symbol.encode(), None, None, None) if is_type or symbol.startswith("_Z") else None):
        return symbol
    name = ctypes.string_at(address).decode()
    process().free(ctypes.c_void_p(address))
    return name
