"""Inlines and simplifies an entry point, without vectorising it."""

from collections import Counter
from typing import NamedTuple

from ..graphs import strongly_connected
from ..ir import Scalar
from ..llvm import binding
from ..llvm.text import Entity, ModuleText
from .barriers import remove_barriers
from .entry import ENTRY
from .named import ADAPTER, set_aside


class _Limits(NamedTuple):
    """On what is inlined, in lines."""

    always: int
    growth: int  # by all the copies of one function
    largest: int


# Each copy of a function is analysed on its own, so inlining buys precision as well as speed.
_GENEROUS = _Limits(60, 3000, 12_000)
# LLVM's pipeline has a fixed cost for each function, and a template library has thousands that only call the next.
_FORWARDING, _MANY_FUNCTIONS = _Limits(30, 0, 300), 600
_MANY_LINES = 6000  # each run of the pipeline then takes a second


def optimise(module: ModuleText) -> ModuleText:
    remove_barriers(module)
    set_aside(module)
    whole = binding.parse(binding.header() + module.text())
    if len(_functions(module)) > _MANY_FUNCTIONS:
        _inline_at_once(whole, _worth_inlining(module, _FORWARDING))
    # A load that is carried from one trip to the next, or a peeled loop, could only be taped and not done again.
    with binding.options(
        enable_load_in_loop_pre=("false", "true"),
        runtime_check_per_loop_load_elim=(0, 1),
        unroll_allow_peeling=("false", "true"),
    ):
        binding.optimise_scalar(whole)
        simplified = ModuleText(str(whole))
        chosen = _worth_inlining(simplified, _GENEROUS)
        if sum(entity.text.count("\n") for entity in simplified.entities.values()) > _MANY_LINES:
            _inline_at_once(whole, chosen)  # the pipeline that unrolls will simplify too
        elif chosen:
            _mark_for_inlining(whole, chosen)
            binding.optimise_scalar(whole)
        binding.unroll_constant_loops(whole)
        binding.unroll_constant_loops(whole)  # the second run turns the arrays of unrolled loops into values
    binding.run_passes(whole, "lower_switch", "global_dead_code_eliminate")
    optimised = ModuleText(str(whole))
    for name, entity in module.entities.items():  # an indirect call may reach one that nothing here mentions
        if (
            entity.is_function
            and not entity.defined
            and name not in optimised.entities
            and not name.startswith("llvm.")
        ):
            prototype = module.prototype(name)
            if all(isinstance(type, Scalar) for type in prototype.shape):
                optimised.entities[name] = Entity(
                    name, f"declare {prototype.returns} @{name}({prototype.param_types()})"
                )
    return optimised


def _inline_at_once(whole: binding.Module, chosen: set[str]) -> None:
    _mark_for_inlining(whole, chosen)
    binding.run_passes(whole, "always_inliner", "global_dead_code_eliminate")


def _mark_for_inlining(whole: binding.Module, chosen: set[str]) -> None:
    for function in whole.functions:
        if function.name in chosen:
            function.add_function_attribute("alwaysinline")


def _functions(module: ModuleText) -> dict[str, Entity]:
    return {name: entity for name, entity in module.entities.items() if entity.is_function and entity.defined}


def _worth_inlining(module: ModuleText, limits: _Limits) -> set[str]:
    functions = _functions(module)
    calls = Counter(name for entity in functions.values() for name in entity.references)
    callees = {
        name: [callee for callee in entity.references if callee in functions and not callee.endswith(ADAPTER)]
        for name, entity in functions.items()
    }
    cycles = strongly_connected(
        [ENTRY], lambda name: module.entities[name].references if name in module.entities else ()
    )
    recursive = {name for cycle in cycles if len(cycle) > 1 for name in cycle}
    sizes: dict[str, int] = {}  # of those that are chosen, with what is inlined in them
    for name in (name for cycle in strongly_connected([ENTRY], callees.__getitem__) for name in cycle):
        entity = functions[name]
        size = entity.text.count("\n") + sum(sizes.get(callee, 0) for callee in callees[name])
        affordable = size <= limits.always or (size * (calls[name] - 1) <= limits.growth and size <= limits.largest)
        stays = name == ENTRY or name in recursive or name in callees[name]
        if affordable and not stays and "noreturn" not in module.attributes(entity.heading):
            sizes[name] = size
    return set(sizes)
