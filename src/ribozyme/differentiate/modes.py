"""The steps of each mode, in order."""

from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass

from ..analyse import Access, Activity, MemoryClass
from ..analyse.lifetimes import lifetimes
from ..analyse.overwrites import Overwrites, overwrites
from ..analyse.restarts import restarts
from ..errors import Obstacle
from ..graphs import reachable
from ..ir import PTR, Function, Op, Value, undef
from ..ir.simplify import eliminate_dead, simplify
from ..ir.trace import checked
from ..switches import Switches
from .allocations import Allocations, Kept, keep_blocks
from .backward import Halves, Reversal
from .checkpoints import Checkpoints
from .fusion import fuse
from .plan import Options, Plan, plan
from .shadows import Shadows
from .sweep import Sweep, derived_name
from .tape import Taping

_IN_LANES = {8: 0.15, 4: 0.42, 2: 0.8}  # by the doubles in a register


@dataclass(frozen=True)
class Derivative:
    """Both sweeps take the frame and its shadow.

    The forward half returns its tape, which the backward half takes first.
    """

    forward: list[Function]  # the entry point is first
    backward: list[Function]
    statics_size: int  # the bytes that the shadows of global variables need
    watched: frozenset[str] = frozenset()  # the areas that checkpoints copy
    could_checkpoint: bool = False  # but does not
    obstacle: Obstacle | None = None
    unset: frozenset[str] = frozenset()  # the areas whose shadows it clears for itself


@dataclass(frozen=True)
class Setting:
    """What reverse mode must allow for."""

    switches: Switches
    changeable: Collection[Access]  # by others, between the two sweeps
    fleeting: frozenset[str]  # the areas that may be gone by the time of the backward sweep
    unwanted: MemoryClass | None  # holds a result that nobody reads
    budget: int | None  # the bytes that checkpoints aim at, if there are to be any
    lanes: int  # the doubles in a register


def forward_mode(activity: Activity) -> Derivative:
    shadows = Shadows(activity)
    Sweep(activity, Allocations(shadows, lifetimes(activity.memory, activity.functions), True), tangents=True).run()
    for function in activity.functions:
        function.name = derived_name(function, "tangent")
        simplify(checked(function, "sweep"))
    return Derivative(activity.functions, [], shadows.statics_size)


def reverse_mode(activity: Activity, setting: Setting) -> Derivative:
    memory, entry, shadows = activity.memory, activity.memory.program.entry, Shadows(activity)
    lives = lifetimes(memory, activity.functions)
    written = overwrites(memory, lives, setting.changeable)
    wanted = setting.switches.checkpointing
    loops, obstacle = restarts(activity, lives, written, setting.fleeting) if wanted else ([], None)
    sweep = Sweep(activity, Allocations(shadows, lives, False), tangents=False)
    sweep.run()
    halves = {
        function.name: Reversal(sweep, written, checked(function, "sweep")).run() for function in activity.functions
    }
    for pair in halves.values():
        for call in pair.calls.values():
            call.add_result(PTR)
        eliminate_dead(pair.backward)
    for region in entry.body.regions():
        region.ops = [op for op in region.ops if op.opcode != "store" or op.attrs.get("space") != str(setting.unwanted)]

    options = _options(sweep, written, setting.lanes)
    checkpoints = Checkpoints(halves[entry.name], loops if setting.budget else [], setting.budget or 0)
    for pair in halves.values() if setting.switches.fusion else ():
        fuse(pair, options)
    plans, links = _plan_all(halves, options, entry), dict[Op, int]()
    met = {need for found in plans.values() for need in found.met}
    for name, pair in halves.items():
        for backward, forward in pair.calls.items():
            backward.args += _passed(forward, plans)
        links |= Taping(pair, plans[name], checkpoints.marks).run()
        pair.forward.body.substitute({op.result: undef(PTR) for op in options.late})
        pair.forward.name = derived_name(name, "forward")
        keep_blocks(pair.forward.body, met)
    watched = checkpoints.insert(links, memory, activity.functions)
    functions = [function for pair in halves.values() for function in (pair.forward, pair.backward)]
    for function in functions:
        simplify(checked(function, "tape"))
    could = bool(loops) and not setting.budget
    return Derivative(functions[::2], functions[1::2], shadows.statics_size, frozenset(watched), could, obstacle)


def _options(sweep: Sweep, written: Overwrites, lanes: int) -> Options:
    loads: dict[Op, list[Hashable]] = {op: [] for op in written.repeatable}
    loads |= {op: [*writes] for op, writes in written.repeatable_after_undoing.items()}
    keepable = {op.attrs.get("keepable") for function in sweep.activity.functions for op in function.body.walk()}
    for op, needs in loads.items():
        if (need := Kept(op.attrs.get("source" if op.opcode == "copy" else "space", ""))) in keepable:
            needs.append(need)
    loads |= {shadow: [] for shadow, primal in sweep.shadow_loads.items() if primal in written.repeatable}

    # A shadow that the forward sweep only computes addresses in need not exist until the backward sweep.
    derived: dict[Value, list[Value]] = defaultdict(list)
    kept: set[Value] = set()
    for function in sweep.activity.functions:
        for user, value in function.body.uses():
            if user and user.opcode in ("ptradd", "select"):
                derived[value].append(user.result)
            elif user and "original" in user.attrs:
                params = sweep.program.functions[user.attrs["original"]].body.params
                derived[value] += [param for arg, param in zip(user.args, params) if arg is value]
            else:
                kept.add(value)
    addresses = {op: reachable(op.results, derived.__getitem__) for op in sweep.allocations.of_shadows}
    late = {op for op, values in addresses.items() if kept.isdisjoint(values)}
    return Options(loads, sweep.partials, late, {value for op in late for value in addresses[op]}, _IN_LANES[lanes])


def _passed(call: Op, plans: dict[str, Plan]) -> list[Value]:
    """What a callee's backward half is given besides adjoints: its tape, and the arguments that it needs again."""
    known = plans.get(call.attrs["original"])
    return [call.results[-1], *(call.args[index] for index in sorted(known.params if known else ()))]


def _plan_all(halves: dict[str, Halves], options: Options, entry: Function) -> dict[str, Plan]:
    """A caller is planned again whenever a callee turns out to need more of its arguments."""
    plans: dict[str, Plan] = {}
    work = dict.fromkeys(halves)
    while work:
        name, _ = work.popitem()
        pair, before = halves[name], plans[name].params if name in plans else frozenset[int]()
        kept = range(len(entry.body.params)) if pair.forward is entry else before
        passed = [*_passed(call, plans) for call in pair.calls.values()]
        plans[name] = plan(pair, options, passed + [pair.forward.body.params[index] for index in kept])
        if plans[name].params != before:
            work |= {n: None for n, h in halves.items() if any(c.attrs["original"] == name for c in h.calls.values())}
    return plans
