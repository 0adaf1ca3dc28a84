"""Cleans up after any rewrite: folds again, flattens trivial branches, and deletes what nothing needs."""

from collections import defaultdict
from collections.abc import Container, Iterable

from .builder import Builder
from .fold import is_zero
from .nodes import FALSE, TRUE, Const, Function, Op, Region, Value, is_undef
from .opcodes import OPCODES, Effect


def simplify(function: Function) -> None:
    _Folder().refold(function.body)
    eliminate_dead(function)


class _Folder:
    def __init__(self) -> None:
        self.b = Builder()
        self.same: dict[Value, Value] = {}
        self.conditions: dict[Value, Value] = {}  # those that the branches and guards on the way have settled

    def refold(self, region: Region, condition: Value | None = None, way: Value = TRUE) -> None:
        """The region runs only if the `condition` has gone that way."""
        ops, region.ops, known = region.ops, [], len(self.conditions)
        if condition:
            self.conditions.setdefault(condition, way)
        with self.b.inside(region):
            self.append(ops)
        region.yields = self.current(region.yields)
        while len(self.conditions) > known:
            self.conditions.popitem()

    def current(self, values: list[Value]) -> list[Value]:
        return [self.same.get(value, value) for value in values]

    def append(self, ops: list[Op]) -> None:
        for op in ops:
            op.args, self.b.location = self.current(op.args), op.location
            if op.opcode in ("if", "guard"):
                op.args[0] = self.conditions.get(op.args[0], op.args[0])
            if op.opcode == "if":
                self.branch(op)
            elif op.opcode == "loop":
                self.loop(op)
            elif op.opcode == "accumulate" and is_zero(op.args[1]):
                continue
            elif op.opcode != "guard" or op.args[0] is not FALSE:
                for region in op.regions:
                    self.refold(region)
                self.same.update(zip(op.results, self.b.insert(op)))
                if op.opcode == "guard" and not isinstance(op.args[0], Const):
                    self.conditions.setdefault(op.args[0], FALSE)

    def branch(self, op: Op) -> None:
        if isinstance(op.args[0], Const):
            taken = op.regions[op.args[0] is not TRUE]
            self.append(taken.ops)
            self.same.update(zip(op.results, self.current(taken.yields)))
            return
        for arm, way in zip(op.regions, (TRUE, FALSE)):
            self.refold(arm, op.args[0], way)
        self.b.location = op.location
        local = {value for arm in op.regions for value in arm.own_values()}
        first: dict[tuple[Value, Value], Value] = {}
        for result, yes, no in zip(op.results, *(arm.yields for arm in op.regions)):
            outside = yes not in local and no not in local
            self.same[result] = self.b.select(op.args[0], yes, no) if outside else first.setdefault((yes, no), result)
        self.b.insert(op)

    def loop(self, op: Op) -> None:
        body = op.body
        for position in self.unchanging(op):
            self.same[body.params[position]] = self.same[op.results[position]] = op.args[position]
        self.refold(body)
        first: dict[Value, Value] = {}
        own = set(body.own_values()) if op.attrs.get("entered") else set()
        for after, result in list(zip(body.yields, op.results))[1:] if own else ():
            self.same.setdefault(result, first.setdefault(after, result) if after in own else after)
        if op.counted:
            self.same[op.result] = op.args[0]
        self.b.insert(op)

    def unchanging(self, op: Op) -> list[int]:
        """The carried values that would be as they began after a trip, if they all were before it."""
        body, positions, known = op.body, list(range(1, len(op.args))), None
        while known != (known := len(positions)):
            assumed = {body.params[position]: op.args[position] for position in positions}
            positions = [at for at in positions if _is_alike(self.supposing(body.yields[at], assumed), op.args[at])]
        return positions

    def supposing(self, value: Value, assumed: dict[Value, Value], depth: int = 3) -> Value:
        if depth and (op := value.made_by("and", "or")):
            return Builder().op(op.opcode, *(self.supposing(arg, assumed, depth - 1) for arg in op.args))
        return assumed.get(value) or self.same.get(value, value)


def _is_alike(x: Value, y: Value) -> bool:
    if x is y or not (first := x.made_by("or", "zext")) or not (second := y.made_by(first.opcode)) or x.type != y.type:
        return x is y
    return any(all(map(_is_alike, args, second.args)) for args in (first.args, first.args[::-1]))


def eliminate_dead(function: Function) -> None:
    keep_only(function.body, alive(function))


def alive(function: Function, wanted: Iterable[Value] = (), without: Container[Op | Value] = ()) -> set[Op | Value]:
    """The side effects, and whatever they, the function's results or the wanted values depend on.

    A write to one of the function's own blocks is no side effect, unless something else uses the block. What it is
    to do `without` keeps nothing else alive.
    """
    writes: dict[Op | Value, list[Op]] = defaultdict(list)
    owner: dict[Op, Op | None] = dict.fromkeys(function.body.ops)
    position: dict[Value, tuple[Op, int]] = {}
    work: list[Op | Value] = [*function.body.yields, *wanted]
    for op in function.body.walk():
        for region in op.regions:
            owner.update(dict.fromkeys(region.ops, op))
            position.update((param, (op, index)) for index, param in enumerate(region.params))
        if op.regions:
            position.update((result, (op, index)) for index, result in enumerate(op.results))
        elif OPCODES[op.opcode].effect is Effect.ANY or op.attrs.get("volatile"):
            work.append(op)
        elif OPCODES[op.opcode].effect is Effect.WRITE:
            block = base(op.args[0]).made_by("alloca", "scratch", "arena.allocate", "arena.zeros")
            (writes[block] if block in owner and block else work).append(op)

    live: set[Op | Value] = set()
    while work:
        if (item := work.pop()) in live or item in without:
            continue
        live.add(item)
        if isinstance(item, Op):
            work += [*item.args[:1], *item.body.yields[: item.opcode == "loop"]] if item.regions else item.args
            work += writes.get(item, ())
            if parent := owner[item]:
                work.append(parent)
        elif item in position:
            op, index = position[item]
            work.append(op)
            work += [region.yields[index] for region in op.regions] + op.args[index : index + (op.opcode == "loop")]
        elif item.op and item.op in owner:
            work.append(item.op)
    return live


def base(address: Value) -> Value:
    """What is left of an address when all its offsets are taken away."""
    while op := address.made_by("ptradd"):
        address = op.args[0]
    return address


def keep_only(body: Region, live: set[Op | Value]) -> None:
    stack = [body]
    while stack:
        region = stack.pop()
        region.ops = [op for op in region.ops if op in live]
        for op in region.ops:
            stack += op.regions
            lists = [op.results, *(inner.yields for inner in op.regions)]
            if op.opcode == "loop":
                keep = [not i or r in live or p in live for i, (r, p) in enumerate(zip(op.results, op.body.params))]
                lists += [op.args, op.body.params]
            elif op.opcode == "if":
                keep = [result in live for result in op.results]
            else:
                continue
            for values in lists:
                values[:] = [value for value, kept in zip(values, keep) if kept]


def defined_arm(value: Value) -> Value:
    """Looks through branches that give the value on one path and leave it undefined on the other."""
    while branch := value.made_by("if"):
        arms = [arm.yields[branch.results.index(value)] for arm in branch.regions]
        if len(defined := [arm for arm in arms if not is_undef(arm)]) != 1:
            break
        value = defined[0]
    return value
