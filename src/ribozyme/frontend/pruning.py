"""Compilers are asked for every function, used or not. This keeps the user's, and what those need."""

from collections import defaultdict

from .. import host
from ..graphs import reachable
from ..llvm.syntax import unquote
from ..llvm.text import Entity, ModuleText, in_library
from .cxx_library import LIBCXX_SYMBOL
from .signature import Signature

_OPTIONAL = {"private", "internal", "linkonce", "linkonce_odr", "available_externally"}


def prune(module: ModuleText, signatures: dict[str, Signature | None]) -> dict[str, Signature | None]:
    """Returns the signatures that remain."""

    def optional(entity: Entity) -> bool:
        return not entity.defined or not _OPTIONAL.isdisjoint(entity.linkage)

    def wanted(entity: Entity, signature: Signature | None) -> bool:
        return "!dbg" in entity.heading and not (
            signature and signature.location and in_library(signature.location.file)
        )

    required = module.reachable(name for name, entity in module.entities.items() if not optional(entity))
    offered = [symbol for symbol, signature in signatures.items() if wanted(module.entities[symbol], signature)]
    kept = module.reachable([*required, *offered])
    unlinkable = _unlinkable(kept)
    kept = module.reachable([*required, *(symbol for symbol in offered if symbol not in unlinkable)])
    module.entities = {name: entity for name, entity in module.entities.items() if name in kept}
    return {symbol: signature for symbol, signature in signatures.items() if symbol in kept}


def _unlinkable(entities: dict[str, Entity]) -> set[str]:
    """What leads to a variable that holds the address of a missing one.

    All variables are loaded together, so an unused class whose base is in another file would stop the whole library.
    """
    users = defaultdict(list)
    for name, entity in entities.items():
        for reference in entity.references:
            users[reference].append(name)
    variables = {name: entity for name, entity in entities.items() if not entity.is_function}
    missing = [
        name for name, entity in variables.items()
        if not entity.defined and "extern_weak" not in entity.linkage and name != "__dso_handle"
        if not (LIBCXX_SYMBOL.match(name) or name.startswith("_R") or host.provides(unquote(name)))  # some load later
    ]  # fmt: skip
    broken = [name for name in reachable(missing, users.__getitem__) if name in variables and variables[name].defined]
    return set(reachable(broken, users.__getitem__))
