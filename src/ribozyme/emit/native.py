"""Optimises a finished module for this processor, and generates its object code."""

import re
from collections.abc import Collection, Sequence

from .. import progress
from ..errors import NotDifferentiable
from ..ir import Function
from ..ir.trace import checked, dump
from ..llvm import binding, masked_loads
from ..llvm.syntax import unquote
from ..llvm.text import Entity, ModuleText
from ..prepare import named, places, protect
from . import bfloat, pieces
from .code import Code
from .lower import Lowering
from .writer import ModuleWriter

_DEBUG_LOCATION = re.compile(r",? !dbg !\d+")
_HUGE_PROGRAM = 15_000  # by `pieces.weight`: LLVM's best would take over five seconds
_BULKY = ("rz.cell.new", "rz.cell.find", "rz.cell.fingerprint")  # each access to tagged memory would have a copy


def assemble(
    module: ModuleText,
    functions: Sequence[Function],
    shared: Collection[str],
    exports: Sequence[str] = (),
    guarded: bool = True,
    marked: bool = False,
) -> Code:
    """Joins our functions to the text that passed through. `shared` are the symbols that the library's core defines.

    Unless the text is `marked` already, the places where it may fail are marked once it has been inlined.
    """
    unmarked = not marked and any("unreachable" in entity.text for entity in module.entities.values())

    def settle(entity: Entity) -> Entity:
        entity = entity if unmarked else _without_lines(entity)
        if not entity.defined or entity.name in exports or "available_externally" in entity.linkage:
            return named.reveal(protect.reveal(entity))
        return entity.with_linkage("available_externally" if entity.name in shared else "internal")

    if any("bfloat" in entity.text for entity in module.entities.values()):
        functions = [*functions, *bfloat.conversions()]
    lowering = Lowering(guarded)
    lowered = [checked(piece, "lower") for function in lowering.run(list(functions)) for piece in pieces.cut(function)]
    if huge := sum(pieces.weight(function.body) for function in lowered) > _HUGE_PROGRAM:
        for function in (function for function in lowered if function.name in _BULKY):
            function.attributes = "noinline"
    text = module.text(map(settle, module.entities.values())) + ModuleWriter(module.entities).write(lowered)
    return generate(text, [*exports, *(f.name for f in functions if f.exported)], lowering.refusals, unmarked, huge)


def _without_lines(entity: Entity) -> Entity:
    return Entity(entity.name, _DEBUG_LOCATION.sub("", entity.text)) if entity.is_function else entity


def _optimised(text: str, huge: bool) -> binding.Module:
    whole = binding.parse(binding.header() + masked_loads.shield(text))
    binding.run_passes(whole, "global_dead_code_eliminate")
    (binding.optimise_thriftily if huge else binding.optimise_fully)(whole)
    return whole


@progress.step("optimising and generating machine code")
def generate(
    text: str,
    exports: Sequence[str],
    refusals: Sequence[NotDifferentiable] = (),
    unmarked: bool = False,
    huge: bool = False,
) -> Code:
    dump("emitted.ll", lambda: text)
    whole = _optimised(text, huge)
    if any(f.name.startswith("llvm.masked.load") for f in whole.functions) and masked_loads.may_have_moved(str(whole)):
        with binding.options(enable_if_conversion=("false", "true")):
            whole = _optimised(text, huge)
    if unmarked:
        module = places.mark(ModuleText(str(whole)))
        whole = binding.parse(binding.header() + module.text(map(_without_lines, module.entities.values())))
    dump("optimised.ll", lambda: str(whole))

    def imports(symbols: Sequence[binding.Module]) -> tuple[str, ...]:
        needed = (s for s in symbols if s.linkage.name == ("external" if s.is_declaration else "available_externally"))
        return tuple(unquote(s.name) for s in needed if not s.name.startswith("llvm."))

    functions, variables = imports(list(whole.functions)), imports(list(whole.global_variables))
    return Code(binding.object_code(whole, huge), tuple(exports), functions, variables, tuple(refusals))
