"""Cuts a huge function into pieces of bounded size, so that LLVM's time grows in proportion to it.

LLVM's loop passes search all the code that comes before each loop, and its schedulers and register allocator are
quadratic in a block's length. Here runs of operations become functions of their own. A value that crosses from one to
another has a slot in a block on the whole function's stack: it is stored where it is defined, and loaded before the
operation that first needs it. An operation is never cut, so a small loop nest is compiled as if it stood alone.
"""

from collections.abc import Iterator

from ..analyse.externals import STACK_RESTORE, STACK_SAVE
from ..ir import I64, PTR, Builder, Function, Op, Region, Value, const
from ..ir.verify import verify

# In plain operations, by the time that LLVM takes.
_LOOP = 80
_HUGE, _LARGEST_PIECE, _SMALLEST_PIECE = 4000, 800, 80


def weight(region: Region) -> int:
    return sum(map(_own_weight, region.walk()))


def cut(function: Function) -> list[Function]:
    """Returns the function, followed by the pieces that it now calls."""
    if function.exported or weight(function.body) <= _HUGE:
        return [function]
    verify(function, after="the last step")  # LLVM could not tell a missing value from one that is in a slot
    return _Cutter(function).run()


def _own_weight(op: Op) -> int:
    return _LOOP if op.opcode == "loop" else 1


def _uses_the_stack(op: Op) -> bool:
    return op.opcode == "alloca" or op.attrs.get("callee") in (STACK_SAVE, STACK_RESTORE)


def _is_variable(op: Op) -> bool:
    return op.opcode == "alloca" and not op.attrs.get("dynamic")


def _has_own_variables(region: Region) -> bool:
    """They can live in registers only if it stays in one piece."""
    if not any(map(_is_variable, region.ops)) or weight(region) > _HUGE:
        return False
    return all(_is_variable(op) for op in region.walk() if _uses_the_stack(op))


class _Cutter:
    def __init__(self, whole: Function) -> None:
        self.whole, self.pieces = whole, list[Function]()
        self.block = Builder().alloca(0, align=64)
        self.callers: dict[Value, Region] = {}  # for each value that a piece offers, where that piece is called
        self.slots: dict[Value, int] = {}
        self.size = 0

    def run(self) -> list[Function]:
        body, variables = self.whole.body, []
        self.whole_regions = {region for region in body.regions() if _has_own_variables(region)}
        kept = {inner for region in self.whole_regions for inner in region.regions()}
        for region in [region for region in body.regions() if region not in kept]:  # these last for the whole function
            variables += (fixed := [op for op in region.ops if _is_variable(op)])
            region.ops = [op for op in region.ops if op not in fixed]
        self._cut(body)
        body.ops[:0] = variables
        blocks = {self.whole: self.block} | {piece: piece.body.params[0] for piece in self.pieces}
        for function, block in blocks.items():
            function.body.substitute({self.block: block})
            self._load_imports(function.body, block)
        for function, block in blocks.items():
            self._store_exports(function.body, block)
        assert self.block.op
        self.block.op.args = [const(I64, self.size)]
        body.ops.insert(0, self.block.op)
        return list(blocks)

    def _cut(self, region: Region) -> tuple[int, bool]:
        """Returns the weight that is left, and whether the region must stay in the whole function."""
        if region in self.whole_regions:
            return weight(region), False
        weights, pinned = {}, set()
        for op in region.ops:
            inner = list(map(self._cut, op.regions))
            weights[op] = _own_weight(op) + sum(left for left, _ in inner)
            if _uses_the_stack(op) or any(stays for _, stays in inner):
                pinned.add(op)
        if pinned or sum(weights.values()) > _LARGEST_PIECE:
            runs, region.ops = list(_runs(weights, pinned)), []
            for ops, total in runs:
                region.ops += [self._piece(ops, region)] if total >= _SMALLEST_PIECE else ops
        return sum(weights.get(op, 1) for op in region.ops), bool(pinned)

    def _piece(self, ops: list[Op], caller: Region) -> Op:
        name = f'"{self.whole.name.strip(chr(34))}.piece{len(self.pieces)}"'
        self.pieces.append(Function(name, Region([Value(PTR)], ops), "noinline"))
        self.callers |= {value: caller for op in ops for value in op.results}
        return Op("call", [self.block], attrs={"callee": name})

    def _slot(self, b: Builder, block: Value, value: Value) -> Value:
        if value not in self.slots:
            self.slots[value] = self.size + -self.size % value.type.align
            self.size = self.slots[value] + value.type.stride
        return b.offset(block, self.slots[value], "inbounds")

    def _load_imports(self, body: Region, block: Value) -> None:
        """As far out as can be: in the region that calls the piece that offers the value, or else in the body."""
        regions, own = list(body.regions()), body.defined() | {block}
        wanted: dict[Region, set[Value]] = {region: set() for region in regions}
        for value in _uses(body.ops, body.yields):
            if type(value) is Value and value not in own:
                wanted.get(self.callers.get(value, body), wanted[body]).add(value)
        loaded: dict[Value, Value] = {}
        for region in (region for region in regions if wanted[region]):
            ops, region.ops, b = region.ops, [], Builder(region)
            for next_ops, yields in [*(([op], []) for op in ops), ([], region.yields)]:
                for value in _uses(next_ops, yields):
                    if value in wanted[region] and value not in loaded:
                        loaded[value] = b.load(value.type, self._slot(b, block, value), space="slots")
                region.ops += next_ops
        body.substitute(loaded)

    def _store_exports(self, body: Region, block: Value) -> None:
        for region in list(body.regions()):
            ops, region.ops, b = region.ops, [], Builder(region)
            for last_ops, values in [([], region.params), *(([op], op.results) for op in ops)]:
                region.ops += last_ops
                for value in filter(self.slots.__contains__, values):
                    # Volatile, or LLVM would spend long on trying to merge and remove such stores.
                    b.store(self._slot(b, block, value), value, space="slots", volatile=True)


def _runs(weights: dict[Op, int], pinned: set[Op]) -> Iterator[tuple[list[Op], int]]:
    """Each with the weight that a piece of it would take away."""
    ops, total = list[Op](), 0
    for op, own in weights.items():
        if op in pinned or total + own > _LARGEST_PIECE:
            yield ops, total
            ops, total = [], 0
        if op in pinned:
            yield [op], 0
        else:
            ops.append(op)
            total += own
    yield ops, total


def _uses(ops: list[Op], yields: list[Value]) -> Iterator[Value]:
    for region in Region([], ops, yields).regions():
        yield from region.yields
        for op in region.ops:
            yield from op.args
