"""A library's functions and classes, each made ready when it is first asked for."""

from collections.abc import Callable, Sequence
from typing import Any

from .. import host
from ..driver.request import Areas
from ..driver.unit import Unit
from ..errors import SignatureError
from ..frontend.signature import VTABLE, Member, Record, Role, Signature
from ..llvm.syntax import unquote
from ..prepare.entry import Frame
from ..runtime import native
from ..runtime.arguments import Arguments
from ..runtime.layouts import zeros
from ..runtime.objects import Native, Object, adopt
from ..runtime.values import PRIMAL, WORD, Handle, word
from .function import PLAIN, Function, Link
from .overloads import Overloads


def key(name: str) -> str:
    return name.replace(" ", "")


def _handle(start: int, keep: object) -> Handle:
    vars(handle := Handle(start))["keep"] = keep
    return handle


class Catalogue:
    def __init__(self, unit: Unit, link: Link) -> None:
        self.unit, self.link = unit, link
        self.symbols: dict[str, list[str]] = {}  # by name
        self.classes: dict[str, Record] = {}
        self._functions: dict[str, Function] = {}
        self._methods: dict[tuple[Record, str], list[Function]] = {}
        for symbol, found in unit.signatures.items():
            if found and found.owner:
                self.classes[key(found.owner.name)] = found.owner
            if not found or found.role is not Role.DESTRUCTOR:
                self.symbols.setdefault(key(found.name if found else unquote(symbol)), []).append(symbol)

    def named(self, name: str) -> list[str]:
        """The symbols of the functions with this name, or else of the instances of the template that has it."""
        return self.symbols.get(key(name)) or [
            *symbols
            for other, symbols in self.symbols.items()
            if other.startswith(f"{key(name)}<") and "::" not in other.rpartition(">")[2] and other not in self.classes
        ]

    def signature(self, symbol: str) -> Signature:
        if not (signature := self.unit.signatures[symbol]):
            name = unquote(symbol)
            remedy = f'Compile it with `-g`, or give a C prototype, as in `signature="double {name}(double *x, int n)"`'
            raise SignatureError(
                f"the IR has no debug info for `{name}`, so the types of its arguments are unknown", remedy
            )
        return signature

    def function(self, symbol: str) -> Function:
        if symbol not in self._functions:
            self._functions[symbol] = Function(self.unit, self.link, self, self.signature(symbol))
        return self._functions[symbol]

    def callable(self, name: str, symbols: Sequence[str]) -> Function | Overloads:
        """Arguments decide between overloads, and also between the classes that derive from a parameter's."""
        functions = list(map(self.function, symbols))
        return functions[0] if len(functions) == 1 and not functions[0].takes_bases else Overloads(name, functions)

    def destructor(self, symbol: str) -> Callable[[int], object]:
        (function := self.function(symbol)).loaded(PLAIN)
        return lambda start: function(Handle(start))

    def method(self, receiver: Object, name: str) -> Overloads | None:
        """The object's class is known exactly, so the nearest definition is the one that a virtual call would reach."""
        type = receiver.__native__.type
        if (type, name) not in self._methods:
            found = (self.named(f"{ancestor.name}::{name}") for _, ancestor in type.ancestors())
            nearest: dict[tuple[str, ...], Function] = {}
            for function in (self.function(symbol) for symbols in found for symbol in symbols):
                is_method = function.signature.role is Role.METHOD
                types = (inner.name for inner in list(function.signature.params.values())[is_method:])
                own = function.signature.owner is type and function.signature.symbol
                shape = (function.signature.name.rpartition("::")[2], *types)
                if shape in nearest and own:  # a constant method beside its twin
                    shape += (own,)
                nearest.setdefault(shape, function.specialised([receiver] * is_method))
            self._methods[type, name] = list(nearest.values())
        functions = self._methods[type, name]
        return Overloads(f"{type.name}::{name}", functions, receiver) if functions else None

    def method_names(self, type: Record) -> list[str]:
        owners = [ancestor for _, ancestor in type.ancestors()]
        methods = (
            s for s in self.unit.signatures.values() if s and s.owner in owners and s.role is not Role.CONSTRUCTOR
        )
        return list(dict.fromkeys(signature.name.rpartition("::")[2] for signature in methods))

    def at(self, type: Record, start: int, keep: object) -> Object | Handle:
        """The whole object that a reference is to, which its virtual table names."""
        if any(member.type == VTABLE and not member.offset for member in type.members):
            table = native.memory_at(word(native.memory_at(start, WORD.size), 0) - 2 * WORD.size, 2 * WORD.size)
            if not (described := word(table, WORD.size)):
                return _handle(start, keep)
            mangled = native.text_at(word(native.memory_at(described, 2 * WORD.size), WORD.size)).lstrip("*")
            name = host.demangle(mangled, is_type=True).replace("(anonymous namespace)::", "")
            if key(name) not in self.classes:
                return _handle(start, keep)
            type, start = self.classes[key(name)], (start + word(table, 0)) % (1 << 8 * WORD.size)
        return Object(Native(type, native.memory_at(start, type.size), self, keep))

    def assign(self, target: Object, member: Member, value: Any) -> None:
        name, offset, type = member
        layout = Record("frame", type.size, [Member(name, 0, type)])
        made = Arguments(Areas(Frame.holding(layout), PLAIN), self, [value])
        if any(held.links for held in made.blocks if any(not to.freeable for _, to, _ in held.links)):
            raise SignatureError(f"`{name}` would point to memory that Python may free", "Assign None or a handle")
        made.hand_over()
        memory = target.__native__.memory
        native.destroy(type, memory, offset)
        memory[offset : offset + type.size] = made.blocks[0].planes[PRIMAL]

    def aggregate(self, type: Record, args: Sequence[Any], kwargs: dict[str, Any]) -> Object:
        """An object of a class that has no constructor, from the values of its members."""
        names = [member.name for member in type.members]
        given = dict(zip(names, args)) | kwargs
        plain = Native(type, zeros(type.size), self, None)
        complete = len(args) + len(kwargs) == len(names) and given.keys() == plain.members.keys()
        if not complete and (args or kwargs or type.needs_constructor):
            by_members = f", or give all of {', '.join(names)}" * (len(plain.members) == len(names))
            raise SignatureError(f"the library has no constructor of `{type.name}`", f"Declare one{by_members}")
        made = Object(plain)
        for name, value in given.items():
            setattr(made, name, value)
        return adopt(plain)
