"""Once signatures have been read, only the lines of debug info matter.

Its types and variables are nine tenths of a C++ module, and every later stage would parse and print them.
"""

import re

from ..llvm.text import Entity, ModuleText

_ATTACHED = re.compile(r",? !dbg !\d+")
_RECORD = re.compile(r"^ +#dbg_.*\n|, !heapallocsite !\d+", re.MULTILINE)
_PLACE = re.compile(r'"[^"]*"|\b((?:file|line|unit|language|keyInstructions): [!\w]+)')


def keep_only_lines(module: ModuleText) -> None:
    """What is no longer mentioned is left out when the module is next written."""
    for name, line in module.tables.items():
        if line.startswith(" = distinct !DISubprogram(", len(name)):
            rest = "type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition"
        elif line.startswith(" = distinct !DICompileUnit(", len(name)):
            rest = "emissionKind: NoDebug"
        else:
            continue
        start, _, fields = line.partition("(")
        module.tables[name] = f"{start}({', '.join([*filter(None, _PLACE.findall(fields)), rest])})"
    for name, entity in module.entities.items():
        if entity.is_function and entity.defined:
            module.entities[name] = Entity(name, _RECORD.sub("", entity.text))
        else:
            initialiser, quote, rest = entity.text.rpartition('"') if ' c"' in entity.text else ("", "", entity.text)
            module.entities[name] = Entity(name, initialiser + quote + _ATTACHED.sub("", rest))
