"""Inlines and simplifies an entry point, without vectorising it."""

from collections import Counter

from ..ir import Scalar
from ..llvm import binding
from ..llvm.text import Entity, ModuleText
from .barriers import remove_barriers
from .entry import ENTRY
from .named import ADAPTER, set_aside

# Each copy of a function is analysed on its own, so inlining buys precision as well as speed. Sizes are in lines.
_ALWAYS_INLINED, _GROWTH_PER_FUNCTION, _LARGEST_FUNCTION = 60, 3000, 12_000


def optimise(module: ModuleText) -> ModuleText:
    remove_barriers(module)
    set_aside(module)
    whole = binding.parse(binding.header() + module.text())
    # A load that is carried from one trip to the next, or a peeled loop, could only be taped and not done again.
    with binding.options(
        enable_load_in_loop_pre=("false", "true"),
        runtime_check_per_loop_load_elim=(0, 1),
        unroll_allow_peeling=("false", "true"),
    ):
        binding.optimise_scalar(whole)
        if chosen := _worth_inlining(ModuleText(str(whole))):
            for function in whole.functions:
                if function.name in chosen:
                    function.add_function_attribute("alwaysinline")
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


def _worth_inlining(module: ModuleText) -> set[str]:
    functions = {name: entity for name, entity in module.entities.items() if entity.is_function and entity.defined}
    calls = Counter(name for entity in functions.values() for name in entity.references)
    sizes: dict[str, int] = {}
    chosen: set[str] = set()

    def visit(name: str) -> None:
        entity = functions[name]
        sizes[name] = entity.text.count("\n")
        callees = [callee for callee in entity.references if callee in functions and not callee.endswith(ADAPTER)]
        for callee in callees:
            if callee not in sizes:
                visit(callee)
        size = sizes[name] = sizes[name] + sum(sizes[callee] for callee in callees if callee in chosen)
        affordable = size <= _ALWAYS_INLINED or size * (calls[name] - 1) <= _GROWTH_PER_FUNCTION
        if (
            name == ENTRY
            or not affordable
            or size > _LARGEST_FUNCTION
            or "noreturn" in module.attributes(entity.heading)
        ):
            return
        if name not in module.reachable(callees):
            chosen.add(name)

    visit(ENTRY)
    return chosen
