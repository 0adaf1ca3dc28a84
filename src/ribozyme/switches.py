"""What may be done to make a derivative fast or small. Turning something off changes results only by rounding."""

import os
from dataclasses import dataclass, fields

from .errors import SignatureError


@dataclass(frozen=True)
class Switches:
    fusion: bool = True
    widening: bool = True
    versioning: bool = True
    checkpointing: bool = True
    strict: bool = False  # the function's own arithmetic stays as it is, bit for bit

    @staticmethod
    def from_environment(strict: bool = False) -> Switches:
        known = [field.name for field in fields(Switches) if field.default]
        names = os.environ.get("RIBOZYME_WITHOUT", "").lower().replace(",", " ").split()
        if unknown := [name for name in names if name not in known]:
            raise SignatureError(f"RIBOZYME_WITHOUT names `{unknown[0]}`", f"Choose from {', '.join(known)}")
        return Switches(strict=strict, **dict.fromkeys(names, False))
