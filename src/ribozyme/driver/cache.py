"""The compile cache. It is disposable: an entry that is missing or damaged is built again.

An entry is written under a temporary name and then renamed, so processes can share the folder without locks.
"""

import contextlib
import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import cast

import llvmlite

from .. import host
from ..ir.trace import dump_folder
from ..llvm import binding

_CHECKSUM_BYTES = 32


def folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "ribozyme")
    return Path(os.environ.get("RIBOZYME_CACHE") or default)


@cache
def _own_source() -> str:
    """Stands for the version, and also tells apart two checkouts of one version."""
    return digest(*(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"), key=str)))


def digest(*parts: object) -> str:
    pieces = (part if isinstance(part, bytes) else repr(part).encode() for part in parts)
    return hashlib.sha256(b"".join(hashlib.sha256(piece).digest() for piece in pieces)).hexdigest()


def cached[T](key: object, build: Callable[[], T]) -> T:
    versions = sys.version, llvmlite.__version__, host.libc_version()
    path = folder() / digest(key, _own_source(), versions, binding.processor())
    with contextlib.suppress(OSError):
        data = path.read_bytes()
        if _checksum(path, data[_CHECKSUM_BYTES:]) == data[:_CHECKSUM_BYTES] and not dump_folder():
            return cast(T, pickle.loads(data[_CHECKSUM_BYTES:]))
    payload = pickle.dumps(value := build())
    with contextlib.suppress(OSError):  # a full or read-only folder only costs time
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            Path(scratch, "entry").write_bytes(_checksum(path, payload) + payload)
            Path(scratch, "entry").replace(path)
    return value


def _checksum(path: Path, payload: bytes) -> bytes:
    return bytes.fromhex(digest(path.name, payload))
