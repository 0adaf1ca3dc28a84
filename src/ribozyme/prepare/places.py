"""Records the user's line before each call that never returns, so that a failure can be traced to its source."""

import os
import re

from ..llvm.syntax import quote
from ..llvm.text import NAME, Entity, ModuleText, in_library
from ..symbols import AT

_CALL = re.compile(
    rf"^  (?:\w+ )?(?:call|invoke) [^@\n]*?(?:@(?P<callee>{NAME})|%{NAME})\(.*"
    r"(?:\n +to label .*?)?!dbg (?P<place>!\d+)",
    re.MULTILINE,
)


def mark(module: ModuleText) -> ModuleText:
    """Run it after inlining, when a call in a library's code knows the user's line that led there."""
    files: dict[str, str] = {}

    def marked(call: re.Match[str]) -> str:
        callee = module.entities.get(call["callee"])
        if " noreturn " not in module.attributes(call.group() + (callee.heading if callee else "")):
            return call.group()
        if not (place := module.location(call["place"])) or in_library(place.file):
            return call.group()
        file = files.setdefault(place.file, f"rz.file.{len(files)}")
        return f"  call void @{AT}(ptr @{file}, i32 {place.line}), !dbg {call['place']}\n{call.group()}"

    for name, entity in module.entities.items():
        if entity.is_function and "unreachable" in entity.text:
            module.entities[name] = Entity(name, _CALL.sub(marked, entity.text))
    for file, name in files.items():
        constant = f"[{len(os.fsencode(file)) + 1} x i8] c{quote(file + chr(0))}"
        module.entities[name] = Entity(name, f"@{name} = private unnamed_addr constant {constant}")
        module.entities[AT] = Entity(
            AT, f"declare void @{AT}(ptr, i32) nounwind memory(read, inaccessiblemem: readwrite)"
        )
    return module
