"""Replaces a library's own `exp`, `log` and the like, which compute with the bits of floats, by the C library's."""

import re
from collections.abc import Sequence

from ..ir.types import F32, F64, PTR, VOID, Int, Struct, Vector
from ..llvm.body import PURE, Body
from ..llvm.text import Entity, ModuleText
from ..rules.table import single_precision
from .mangling import source_params

_REAL = re.compile(r"(float|double)( __vector\(\d+\))?( const&)?")


def substitute(module: ModuleText, entity: Entity, function: str) -> None:
    """Replaces the body by calls of the C library, which gives through pointers what Rust returns in a tuple."""
    prototype = module.prototype(entity.name)
    whole, *params = prototype.shape
    if (PTR in params or isinstance(whole, Vector)) and not all(map(_REAL.fullmatch, source_params(entity.name))):
        return  # a pair of floats may be a complex number
    types = [whole.element if isinstance(whole, Vector) else whole] if not isinstance(whole, Struct) else whole.fields
    inputs = [types[0] if type in (PTR, whole) else type for type in params]
    if whole == VOID or not all(type in (F32, F64) or isinstance(type, Int) for type in [*types, *inputs]):
        return
    name = single_precision(function) if F32 in inputs else function
    returned, written = (VOID, types) if function == "sincos" else (types[0], types[1:])
    declaration = f"declare {returned} @{name}({', '.join(map(str, [*inputs, *[PTR] * len(written)]))})"
    if module.entities.setdefault(name, Entity(name, f"{declaration} {PURE * (not written)}")).defined:
        return
    body = Body(entity.name, prototype.returns, prototype.params, "internal" not in entity.linkage)
    args = [body.let(f"load {whole}, ptr {a}, align 1") if type == PTR else a for type, a in zip(params, body.params)]

    def apply(args: Sequence[str], *pointers: str) -> str:
        return body.call(
            str(returned), f"@{name}", [*map("{} {}".format, inputs, args), *(f"ptr {p}" for p in pointers)]
        )

    if isinstance(whole, Vector):
        value = "poison"
        for lane in range(whole.count):
            one = apply([body.let(f"extractelement {whole} {arg}, i32 {lane}") for arg in args])
            value = body.let(f"insertelement {whole} {value}, {returned} {one}, i32 {lane}")
    elif isinstance(whole, Struct):
        rooms = [body.let(f"alloca {type}") for type in written]
        first = apply(args, *rooms)
        value = body.pack(
            whole, [first] * bool(first) + [body.let(f"load {t}, ptr {r}") for t, r in zip(written, rooms)]
        )
    else:
        value = apply(args)
    module.entities[entity.name] = body.finish(whole, value)
