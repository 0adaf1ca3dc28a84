"""From the sources of a library to one module, with the signatures of its functions."""

from collections.abc import Sequence
from dataclasses import replace

from .. import progress
from ..errors import CompileError
from ..llvm import binding
from ..llvm.text import ModuleText
from . import cxx_library
from .base import Options, Source, in_parallel
from .clang import ClangFile
from .debuginfo import signatures
from .pruning import prune
from .signature import Signature
from .stripping import keep_only_lines


def translate(
    sources: Sequence[Source], prototypes: Sequence[str], options: Options
) -> tuple[ModuleText, dict[str, Signature | None]]:
    """One module for all the sources, and the signatures of its functions. `prototypes` are C, and overrule the IR."""
    module = _link(sources, options)
    found = prune(module, signatures(module))
    keep_only_lines(module)
    for prototype in prototypes:
        # Only a definition has debug info with the names of its parameters.
        text = "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n" + prototype.rstrip("; \n") + " {}"
        plain = Options(options.cache)
        for symbol, signature in signatures(_link([ClangFile("c", text.encode(), plain, whole=False)], plain)).items():
            if symbol not in found or not signature:
                raise CompileError(f"a signature was given for `{symbol}`, which the IR does not define")
            found[symbol] = replace(signature, location=None)
    return module, found


def _link(sources: Sequence[Source], options: Options) -> ModuleText:
    inputs = in_parallel(lambda source: (source.name, source.ir()), sources)
    offered: set[str] = set()

    def supply(declared: list[str]) -> binding.Inputs:
        files = [file for file in cxx_library.bodies(declared, options) if file.name not in offered]
        offered.update(file.name for file in files)
        return in_parallel(lambda file: (file.name, file.cached_ir()), files)

    with progress.step("linking"):
        return ModuleText(str(binding.link(inputs, supply)))
