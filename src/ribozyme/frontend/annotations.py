"""Signatures for IR with no debug info, from its types and its `enzyme_type` attributes. Nothing is guessed."""

import numpy as np

from .. import host
from ..ir import types as ir
from ..llvm.accesses import accesses
from ..llvm.syntax import Typed, unquote
from ..llvm.text import Entity, ModuleText
from ..llvm.typetrees import EVERY, TypeTree, annotation
from .signature import VOID, Member, Number, Pointer, Record, Signature, SourceType

_INTEGERS = {f"i{bits}": ir.Int(bits) for bits in (8, 16, 32, 64)}


def signature(module: ModuleText, function: Entity) -> Signature | None:
    prototype, names = module.cursor(function.heading).prototype()
    params: dict[str, SourceType] = {}
    for index, (name, param, tree) in enumerate(zip(names, prototype.params, _trees(module, function))):
        if param.type != ir.PTR:
            type: SourceType | None = _value(param, tree)
        elif param.attributes:  # it stands for a value that is passed in memory
            return None
        else:  # a tree does not say how wide an integer is, but the code may
            widths = {_INTEGERS[used] for used in accesses(function, name) if used in _INTEGERS}
            type = _pointer(_within(tree, (EVERY, 0)), widths.pop() if len(widths) == 1 else None)
        if not type:
            return None
        params[name[1:] if name[1:].isidentifier() else f"arg{index}"] = type
    returned = annotation(function.heading.partition(f"@{function.name}(")[0])
    result = VOID if prototype.result.type == ir.VOID else _value(prototype.result, returned)
    name = host.demangle(unquote(function.name)).partition("(")[0]
    return Signature(name, function.name, params, result) if result else None


def _trees(module: ModuleText, function: Entity) -> list[TypeTree]:
    cursor, trees = module.cursor(function.heading), []
    cursor.result()
    cursor.next()
    cursor.expect("(")
    for _ in cursor.until(")"):
        start = cursor.at
        while cursor.peek() not in (",", ")"):
            cursor.skip()
        trees.append(annotation(" ".join(cursor.tokens[start : cursor.at])))
    return trees


def _number(type: ir.Type | None, unsigned: bool = False) -> Number | None:
    if isinstance(type, ir.Float) and type in (ir.F32, ir.F64):
        return Number(str(type), np.dtype(f"f{type.stride}"))
    if isinstance(type, ir.Int) and type in _INTEGERS.values():
        return Number(str(type), np.dtype(f"{'u' if unsigned else 'i'}{type.stride}"))
    return Number("bool", np.dtype(bool)) if type == ir.Int(1) else None


def _value(value: Typed, tree: TypeTree) -> Number | None:
    """An integer that is said to carry floats or an address is a struct in disguise."""
    if isinstance(value.type, ir.Int) and any(leaf and not isinstance(leaf, ir.Int) for leaf in tree.values()):
        return None
    return _number(value.type, value.has("zeroext"))


def _within(tree: TypeTree, offsets: tuple[int, ...]) -> TypeTree:
    """What lies behind the pointer at one of these offsets."""
    return {path[1:]: leaf for path, leaf in tree.items() if len(path) > 1 and path[0] in offsets}


def _pointer(tree: TypeTree, integer: ir.Int | None) -> Pointer | None:
    """To an array, if the leaves are all alike, and otherwise to one struct. Its members are named by their offsets."""
    members: list[Member] = []
    end = 0
    for offset, leaf in sorted((path[0], leaf) for path, leaf in tree.items() if len(path) == 1):
        if isinstance(leaf, ir.Int) and 0 < offset < end:  # each byte of an integer may be listed
            continue
        if leaf == ir.PTR:
            type: SourceType | None = _pointer(_within(tree, (offset,)), None)
        else:
            type = _number(integer if isinstance(leaf, ir.Int) else leaf)
        if not type or max(offset, 0) != ir.round_up(end, type.size):
            return None
        members.append(Member(f"field{offset}", offset, type))
        end = max(offset, 0) + type.size
    if len({member.type for member in members}) == 1:
        return Pointer(members[0].type)
    if not members or members[0].offset == EVERY:
        return None
    size = ir.round_up(end, max(member.type.size for member in members))
    return Pointer(Record("struct", size, members), reference=True)
