"""Sets aside the functions that are known by name, before inlining can lose the names.

Such a function's body moves behind an *adapter*, which takes and returns only floats of one type. What takes its place
calls the adapter out of sight, with detached arguments, and passes the results through a marker that names the rule.
`read.named` expands the markers. Wherever it does not, `reveal` gives them plain bodies.
"""

from collections.abc import Iterator, Sequence

from ..ir.types import F64, I1, VOID, Float, Int, Scalar, Struct, Type
from ..llvm.body import PURE, Body
from ..llvm.syntax import Cursor, Prototype
from ..llvm.text import Entity, ModuleText, rename
from ..rules.table import RULES, SAME_AS, Rule
from .mangling import Number, Output, Reference, Shape, parameter_shapes, parts_of, passed_as, qualified_name
from .substitutes import substitute

DETACH, RULE, WHERE, _UNREAD = "rz.detach.", "rz.rule.", "rz.where.", "rz.unread."
_NO_RULE = "no_rule."  # like the last, but not trusted as our own calls are, so an active argument is refused
ADAPTER = ".adapter"  # what lies behind one is never read, so it need not be inlined
_Outputs = list[tuple[Int | Float, int | None]]  # floats first, each with the parameter that points to it, if any


def set_aside(module: ModuleText) -> None:
    scopes = {name.partition("(")[0] for name in RULES}
    for symbol, entity in list(module.entities.items()):
        if entity.is_function and entity.defined:
            if (name := qualified_name(symbol)) in SAME_AS:
                substitute(module, entity, SAME_AS[name])
            elif name in scopes:
                _wrap(module, entity, name)


def _wrap(module: ModuleText, entity: Entity, name: str) -> None:
    prototype = module.prototype(entity.name)
    shapes = parameter_shapes(entity.name) or []
    parts = [*parts_of(shape) for shape in shapes]
    understood = tuple(map(passed_as, shapes)) == prototype.shape[1:]
    key = name + "".join(part.record for part in parts if isinstance(part, Reference))
    for index, rule in enumerate(RULES.get(key, ())):
        if not rule.formula:
            wrapper = _Wrapper(module, entity, prototype, f"{key}.{index}")
            return wrapper.expose(rule.refused) if rule.refused else wrapper.hide()
        if understood and rule.arity == sum(isinstance(part, Number) for part in parts):
            return _Wrapper(module, entity, prototype, f"{key}.{index}").attach(rule, shapes)
    return None


class _Wrapper:
    def __init__(self, module: ModuleText, entity: Entity, prototype: Prototype, label: str) -> None:
        self.module, self.prototype, self.label = module, prototype, f"{label}.{len(module.entities)}"
        self.original = f"rz.original.{len(module.entities)}"
        heading, _, rest = entity.with_linkage("internal").text.partition("\n")
        self.add(Entity(self.original, f"{rename(heading, {entity.name: self.original})}\n{rest}"))
        self.body = Body(entity.name, prototype.returns, prototype.params, "internal" not in entity.linkage)
        self.passed_on = [f"{param} {name}" for param, name in zip(prototype.params, self.body.params)]

    def add(self, entity: Entity) -> None:
        self.module.entities[entity.name] = entity

    def marker(self, kind: str, result: Type, args: Sequence[str]) -> str:
        """Declares and calls a marker. Each argument is a type and a value."""
        name, types = f'"{kind}{self.label}"', ", ".join(arg.rpartition(" ")[0] for arg in args)
        self.add(Entity(name, f"declare {result} @{name}({types}) {PURE * (kind not in (_UNREAD, _NO_RULE))}"))
        return self.body.call(str(result), f"@{name}", args)

    def hide(self) -> None:
        """Makes the function one that has no body."""
        result, relay = self.prototype.result.type, self.original + ADAPTER
        plain = Body(relay, str(result), [param.type for param in self.prototype.params])
        self.add(plain.finish(result, plain.call(self.prototype.returns, f"@{self.original}", self.passed_on)))
        args = [f"{param.type} {name}" for param, name in zip(self.prototype.params, self.body.params)]
        self.add(self.body.finish(result, self.marker(_NO_RULE, result, [f"ptr @{relay}", *args])))

    def expose(self, refused: tuple[int, ...]) -> None:
        """Leaves the function as it is written, but hands these arguments to code that cannot be seen."""
        body = self.body
        given = [(param.type, name) for param, name in zip(self.prototype.params, body.params) if not param.has("sret")]
        sink = Body(f"{self.original}.sink", "void", [given[at][0] for at in refused])
        self.add(sink.finish(VOID, ""))
        self.marker(_NO_RULE, VOID, [f"ptr @{sink.name}", *("{} {}".format(*given[at]) for at in refused)])
        returned = body.call(self.prototype.returns, f"@{self.original}", self.passed_on)
        self.add(body.finish(self.prototype.result.type, returned))

    def attach(self, rule: Rule, shapes: list[Shape]) -> None:
        body, result = self.body, self.prototype.result.type
        outputs: _Outputs = [(result, None)] if isinstance(result, Int | Float) else []
        outputs += [(shape.type, at) for at, shape in enumerate(shapes) if isinstance(shape, Output)]
        outputs.sort(key=lambda output: isinstance(output[0], Int))
        numbers = [part.type for shape in shapes for part in parts_of(shape) if isinstance(part, Number)]
        floats = [type for type in [*numbers, *(type for type, _ in outputs)] if isinstance(type, Float)]
        self.work = work = max([F64, *floats], key=lambda type: type.bits)
        results = Struct((work,) * len(outputs))

        args = [f"{work} {number}" for shape, name in zip(shapes, body.params) for number in self.load(shape, name)]
        if rule.where:
            body.do(f"br i1 {self.marker(WHERE, I1, args)}, label %known, label %written\nwritten:")
            body.do(f"ret {result} {body.call(self.prototype.returns, f'@{self.original}', self.passed_on)}\nknown:")
        wanted = {at: body.let(f"icmp ne ptr %a{at}, null") for _, at in outputs if at is not None}
        flags = [f"{work} {body.convert(wanted[at], I1, work)}" for at in sorted(wanted)]
        adapter = f"ptr @{self.adapter(shapes, outputs, len(args) + len(flags))}"
        detached = [
            arg if at in rule.refused else f"{work} {self.marker(DETACH, work, [arg])}" for at, arg in enumerate(args)
        ]
        kind = _NO_RULE if rule.refused else _UNREAD
        values = body.unpack(results, self.marker(kind, results, [adapter, *detached, *flags]))
        tied = self.marker(RULE, results, [adapter, *(f"{work} {value}" for value in values), *args, *flags])
        returned = ""
        for (type, at), value in zip(outputs, body.unpack(results, tied)):
            value = body.convert(value, work, type)
            if at is None:
                returned = value
            else:
                body.do(f"br i1 {wanted[at]}, label %write{at}, label %next{at}\nwrite{at}:")
                body.do(f"store {type} {value}, ptr %a{at}\n  br label %next{at}\nnext{at}:")
        self.add(body.finish(result, returned))

    def load(self, shape: Shape, value: str) -> Iterator[str]:
        if isinstance(shape, Number):
            yield self.body.convert(value, shape.type, self.work, shape.signed)
        for index, field in enumerate(shape.fields) if isinstance(shape, Reference) else ():
            address = self.body.let(f"getelementptr inbounds {passed_as(field)}, ptr {value}, i64 {index}")
            yield from self.load(field, self.body.let(f"load {passed_as(field)}, ptr {address}"))

    def adapter(self, shapes: list[Shape], outputs: _Outputs, count: int) -> str:
        """It takes the numbers, and then a flag for each pointer to an output."""
        work, results = self.work, Struct((self.work,) * len(outputs))
        body = Body(self.original + ADAPTER, str(results), [work] * count)
        given = iter(body.params)

        def room(*values: tuple[Scalar, str]) -> str:
            block = body.let("alloca [64 x i8], align 16")
            body.do(f"store [64 x i8] zeroinitializer, ptr {block}")
            for index, (type, value) in enumerate(values):
                body.do(f"store {type} {value}, ptr {body.let(f'getelementptr {type}, ptr {block}, i64 {index}')}")
            return block

        def build(shape: Shape) -> str:
            if isinstance(shape, Number):
                return body.convert(next(given), work, shape.type, shape.signed)
            return room(*[(passed_as(f), build(f)) for f in shape.fields] if isinstance(shape, Reference) else [])

        rooms = list(map(build, shapes))
        args = [
            body.let(f"select i1 {body.convert(next(given), work, I1)}, ptr {value}, ptr null")
            if isinstance(shape, Output)
            else value
            for shape, value in zip(shapes, rooms)
        ]
        operands = [f"{param} {arg}" for param, arg in zip(self.prototype.params, args)]
        result = body.call(self.prototype.returns, f"@{self.original}", operands)
        values = [(result if at is None else body.let(f"load {type}, ptr {rooms[at]}"), type) for type, at in outputs]
        self.add(body.finish(results, body.pack(results, [body.convert(*value, work) for value in values])))
        return body.name


def reveal(entity: Entity) -> Entity:
    """Gives a marker its body. Any other entity is returned as it is."""
    if not (name := entity.name.strip('"')).startswith((DETACH, RULE, WHERE, _UNREAD, _NO_RULE)):
        return entity
    prototype = Cursor(entity.heading, lambda _: VOID).prototype()[0]
    result, *types = prototype.shape
    body = Body(entity.name, str(result), types)
    if name.startswith((_UNREAD, _NO_RULE)):
        return body.finish(result, body.call(str(result), "%a0", list(map("{} {}".format, types, body.params))[1:]))
    if isinstance(result, Struct):
        return body.finish(result, body.pack(result, body.params[1:]))
    return body.finish(result, "false" if name.startswith(WHERE) else "%a0")
