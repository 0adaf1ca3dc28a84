"""The pieces that LLVM's lines are made of: tokens, types, attributes and prototypes."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..errors import InternalError, NotDifferentiable
from ..ir.types import FLOATS, PTR, VOID, Array, Int, Ptr, Scalar, Struct, Type, Vector

_TOKEN = re.compile(r'[%@!c]?"[^"]*"|[%@!#]?[-+\w.$]+|\S')
_OPENERS, _CLOSERS = ("(", "[", "{", "<"), (")", "]", "}", ">")
_TYPE_WORDS = {"ptr", "void", "metadata", "label", "token", "<", "[", "{", *FLOATS}
_VALUE_WORDS = set(
    """true false null none undef poison zeroinitializer splat getelementptr bitcast ptrtoint inttoptr trunc
    addrspacecast add sub xor blockaddress asm""".split()
)
_CHANGES_THE_ABI = ("zeroext", "signext", "inreg", "sret(", "byval(", "elementtype(", "swift", "nest", "align ")


def unquote(text: str) -> str:
    """The plain spelling of a name or string."""
    if not text.startswith('"'):
        return text
    return os.fsdecode(
        re.sub(rb"\\(\\|\w\w)", lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), text[1:-1].encode())
    )


def quote(name: str) -> str:
    return '"' + "".join(chr(c) if 32 <= c < 127 and c not in b'"\\' else f"\\{c:02X}" for c in os.fsencode(name)) + '"'


@dataclass(frozen=True)
class Typed:
    """A type, with the attributes that decide how it is passed."""

    type: Type
    attributes: tuple[str, ...] = ()

    def has(self, attribute: str) -> bool:
        return any(text.startswith(attribute) for text in self.attributes)

    def __str__(self) -> str:
        return " ".join([str(self.type), *self.attributes])


@dataclass(frozen=True)
class Prototype:
    """How a function that stays in LLVM's text is called."""

    result: Typed
    params: tuple[Typed, ...]
    convention: str = ""
    fixed: int | None = None  # how many of the parameters precede `...`

    @property
    def returns(self) -> str:
        return " ".join(filter(None, [self.convention, *self.result.attributes, str(self.result.type)]))

    @property
    def shape(self) -> tuple[Type, ...]:
        return self.result.type, *(param.type for param in self.params[: self.fixed])

    def param_types(self) -> str:
        return ", ".join([*map(str, self.shape[1:]), *["..."] * (self.fixed is not None)])


class Cursor:
    def __init__(self, text: str, named_type: Callable[[str], Struct]) -> None:
        self.text, self.named_type = text, named_type
        self.tokens, self.at = [*_TOKEN.findall(text), ""], 0

    def peek(self) -> str:
        return self.tokens[self.at]

    def next(self) -> str:
        self.at += 1
        return self.tokens[self.at - 1]

    def accept(self, token: str) -> bool:
        found = self.tokens[self.at] == token
        self.at += found
        return found

    def expect(self, *tokens: str) -> None:
        if not all(map(self.accept, tokens)):
            raise InternalError(f"expected {tokens} before {self.peek()!r} in: {self.text}")

    def after(self, token: str) -> str | None:
        """The token that follows the last such token of the line."""
        rest = self.tokens[: self.at - 1 : -1] if self.at else self.tokens[::-1]
        return rest[rest.index(token) - 1] if token in rest else None

    def until(self, closer: str) -> Iterator[None]:
        """Steps through a list with commas, whose items the caller reads."""
        while not self.accept(closer):
            yield
            self.accept(",")

    def skip(self) -> list[str]:
        """Passes over one token, or over a whole bracket."""
        start, depth = self.at, 0
        while depth := depth + (self.peek() in _OPENERS) - (self.next() in _CLOSERS):
            pass
        return self.tokens[start : self.at]

    def at_type(self) -> bool:
        token = self.peek()
        return token in _TYPE_WORDS or token[0] == "%" or (token[0] == "i" and token[1:].isdigit())

    def type(self) -> Type:
        token = self.next()
        if token == "ptr":
            return Ptr(int(self.skip()[1])) if self.accept("addrspace") else PTR
        if token[0] == "i" and token[1:].isdigit():
            return Int(int(token[1:]))
        if token in FLOATS:
            return FLOATS[token]
        if token in ("void", "metadata"):
            return VOID
        if token[0] == "%":
            return self.named_type(token)
        packed = token == "<" and self.accept("{")
        if packed or token == "{":
            fields = tuple(self.type() for _ in self.until("}"))
            return Struct(fields, packed and self.accept(">"))
        if token in ("<", "[") and self.peek().isdigit():
            count, _, element, _ = int(self.next()), self.next(), self.type(), self.next()
            return Vector(count, element) if token == "<" and isinstance(element, Scalar) else Array(count, element)
        raise NotDifferentiable(f"the LLVM type in `{self.text.strip()}` is not supported")

    def words(self) -> list[str]:
        """The flags and attributes that stand before a type."""
        words = []
        while not self.at_type():
            words.append(self._attribute())
        return words

    def _attribute(self) -> str:
        word = self.next()
        if word in ("align", "cc"):
            return f"{word} {self.next()}"
        if word[0] == '"' and self.accept("="):
            return word + "=" + self.next()
        return word + "(" + " ".join(self.skip()[1:-1]) + ")" if self.peek() == "(" else word

    def parameter(self) -> Typed:
        """A type and the attributes after it."""
        type, attributes = self.type(), []
        while (self.peek()[0].isalpha() and self.peek() not in _VALUE_WORDS) or self.peek()[0] == '"':
            if self.peek().startswith('c"') or self.at_type():
                break
            attributes.append(self._attribute())
        kept = [word for word in attributes if word.startswith(_CHANGES_THE_ABI)]
        by_value = any(word.startswith("byval") for word in kept)
        return Typed(type, tuple(word for word in kept if by_value or not word.startswith("align")))

    def result(self) -> tuple[str, Typed]:
        """The calling convention and the result of a call or a heading."""
        words = self.words()
        convention = next((word for word in words if word.endswith("cc") or word.startswith("cc ")), "")
        return convention, Typed(self.type(), tuple(word for word in words if word in ("zeroext", "signext", "inreg")))

    def prototype(self) -> tuple[Prototype, list[str]]:
        """Reads a `define` or `declare` line, and returns the parameters' names too."""
        convention, result = self.result()
        self.next()
        self.expect("(")
        params, names, fixed = list[Typed](), [], None
        for _ in self.until(")"):
            if self.accept("..."):
                fixed = len(params)
                continue
            params.append(self.parameter())
            names.append(self.next() if self.peek()[0] == "%" else "")
        return Prototype(result, tuple(params), convention, fixed), names
