"""The inputs of a library, whatever their language."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import CompileError
from ..llvm import binding
from ..llvm.text import ModuleText
from .clang import Clang
from .debuginfo import signatures
from .signature import Signature

_SUFFIXES = {".c": "c", ".ll": "llvm", ".bc": "llvm"} | dict.fromkeys((".cpp", ".cc", ".cxx", ".c++"), "c++")
_LANGUAGES = {"c": "c", "c++": "c++", "cpp": "c++", "llvm": "llvm"}


@dataclass(frozen=True)
class Source:
    language: str
    content: Path | bytes

    @staticmethod
    def from_path(given: str | os.PathLike[str]) -> "Source":
        if not isinstance(given, str | os.PathLike):
            raise CompileError(f"a path was expected, not {given!r}", "Give several files as separate arguments")
        path = Path(given).expanduser()
        if not os.path.isfile(path):
            raise CompileError(f"{path} " + ("is not a file" if os.path.exists(path) else "does not exist"))
        if path.suffix.lower() not in _SUFFIXES:
            raise CompileError(f"the language of {path} is not supported", f"Use one of {' '.join(_SUFFIXES)}")
        # By clang's convention `.C` is C++.
        return Source("c++" if path.suffix == ".C" else _SUFFIXES[path.suffix.lower()], path)

    @staticmethod
    def from_text(text: str, language: str) -> "Source":
        if not isinstance(text, str):
            raise CompileError(f"source text was expected, not {text!r}", "Give a file to `load`")
        if str(language).lower() not in _LANGUAGES:
            raise CompileError(f"the language {language!r} is not supported", "Use 'c', 'c++' or 'llvm'")
        return Source(_LANGUAGES[language.lower()], text.encode())

    @property
    def name(self) -> str:
        return "the source" if isinstance(self.content, bytes) else str(self.content)

    def fingerprint(self, clang: Clang) -> bytes:
        return self._read() if self.language == "llvm" else clang.fingerprint(self.language, self.content)

    def ir(self, clang: Clang) -> bytes:
        return self._read() if self.language == "llvm" else clang.bitcode(self.language, self.content)

    def _read(self) -> bytes:
        try:
            return self.content if isinstance(self.content, bytes) else self.content.read_bytes()
        except OSError as error:
            raise CompileError(f"{self.name} cannot be read: {error.strerror}") from None


def translate(
    sources: Sequence[Source], clang: Clang, prototypes: Sequence[str]
) -> tuple[ModuleText, dict[str, Signature | None]]:
    """One module for all the sources, and the signatures of its functions. `prototypes` are C, and overrule the IR."""
    module = _link(sources, clang)
    found = signatures(module)
    for prototype in prototypes:
        # Only a definition has debug info with the names of its parameters.
        text = "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n" + prototype.rstrip("; \n") + " {}"
        for symbol, signature in signatures(_link([Source.from_text(text, "c")], Clang(None, []))).items():
            if symbol not in found or not signature:
                raise CompileError(f"a signature was given for `{symbol}`, which the IR does not define")
            found[symbol] = replace(signature, location=None)
    return module, found


def _link(sources: Sequence[Source], clang: Clang) -> ModuleText:
    return ModuleText(str(binding.link([(source.name, source.ir(clang)) for source in sources])))
