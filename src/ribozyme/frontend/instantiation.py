"""Writes the C++ that makes clang emit what nothing uses: templates that were asked for, and implicit members.

It is appended to a preprocessed file, and only skims that file: clang judges whatever comes of it.
"""

import re
from collections.abc import Sequence
from functools import cached_property

from ..llvm.text import in_library

_MARKER = re.compile(r'^# \d+ "(.*)"([ \d]*)$', re.MULTILINE)
_NOT_CODE = re.compile(r"""^#.*|R"(\w*)\((?s:.*?)\)\1"|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])+'""", re.MULTILINE)
_ATTRIBUTES = r"(?:\s*(?:\[\[.*?\]\]|(?:alignas|__attribute__)\s*\(.*?\)+))*"
_NAMESPACE = re.compile(r"\s*(?:(?:inline\s+)?namespace\s+([\w:]+)|extern)\s*")
_CLASS = re.compile(rf"\s*(?:typedef\s+)?(struct|class){_ATTRIBUTES}\s+(\w+)\s*(?:final\s*)?(?::[^:].*)?", re.DOTALL)
_KEYWORDS = set("bool char const double false float int long short signed true unsigned void".split())
_REQUEST = re.compile(r"(?s)\s*(?P<name>.*?[\w>])\s*(?:\((?P<parameters>.*)\)\s*(?:const)?\s*)?")

# Without debug info none of these is taken for the user's, so they are pruned once they have done their work.
_HELPERS = """
# 1 "instantiate"
template <class T> HIDDEN auto __rz_destroy(T *object, int) -> decltype(object->~T()) { object->~T(); }
template <class T> HIDDEN auto __rz_construct(T *, int) -> decltype(void(::new T)) { ::new T; }
template <class T> HIDDEN void __rz_destroy(T *, long) {}
template <class T> HIDDEN void __rz_construct(T *, long) {}
template <class... A> struct __rz_taking {
    template <class R> HIDDEN static void pick(R (*)(A...)) {}
    template <class R, class C> HIDDEN static void pick(R (C::*)(A...)) {}
    template <class R, class C> HIDDEN static void pick(R (C::*)(A...) const) {}
};
HIDDEN inline void __rz_use();
""".replace("HIDDEN", "__attribute__((nodebug))")


class Preprocessed:
    def __init__(self, text: bytes) -> None:
        self.text = text.decode(errors="replace")

    @cached_property
    def own(self) -> str:
        """The code of the user's own files, without its strings."""
        return _NOT_CODE.sub("", "".join(code for flags, code in self._not_installed if "3" not in flags))

    @cached_property
    def _not_installed(self) -> list[tuple[str, str]]:
        """Stretches of code, each after the flags of its line marker."""
        _, *parts = _MARKER.split(self.text)
        return [
            (flags, code) for file, flags, code in zip(parts[::3], parts[1::3], parts[2::3]) if not in_library(file)
        ]

    def may_have_abstract_classes(self) -> bool:
        """Whether a class of the user's has a virtual function or a base."""
        code = "".join(code for _, code in self._not_installed)
        return bool(re.search(r"\bvirtual\b|\b(?:struct|class)\b[^;{]*(?<!:):(?!:)", code))

    def mentions(self, request: str) -> bool:
        names = set(re.findall(r"\b[^\W\d]\w*", request)) - _KEYWORDS
        return all(re.search(rf"{name}\b(?<!\w{name})", self.text) for name in names)

    def additions(self, requests: Sequence[str], classes: bool = True) -> bytes:
        """With `classes`, each class also gets the destructor and the default constructor that it may lack."""
        declarations, found, uses = [], self._classes(), []
        for request in requests:
            name, parameters = match.groups() if (match := _REQUEST.fullmatch(request)) else (request, None)
            if parameters is not None:
                uses.append(f"__rz_taking<{parameters}>::pick(&{name});")
            elif self._is_class(name):
                declarations += [f"template class {name};"] * name.endswith(">")
                found[name] = True
            else:
                uses.append(f"{{ auto function = &{name}; }}")
        for name, has_methods in found.items() if classes else ():
            # A constructor would make an object of a struct that is only data.
            uses += [f"__rz_{verb}(({name} *)0, 0);" for verb in ["destroy", "construct"][: 1 + has_methods]]
        if not uses and not declarations:
            return b""
        return "\n".join([_HELPERS, *declarations, "inline void __rz_use() {", *uses, "}\n"]).encode()

    def _is_class(self, name: str) -> bool:
        while (bare := re.sub(r"<[^<>]*>", "", name)) != name:
            name = bare
        name = re.escape(name.rpartition("::")[2].strip())
        text = self.own if re.search(rf"\b{name}\b", self.own) else self.text
        return bool(re.search(rf"\b(?:struct|class){_ATTRIBUTES}\s+{name}\s*(?:final\b|[:{{])", text))

    def _classes(self) -> dict[str, bool]:
        """Those that are not templates or members, and whether each declares a function."""
        classes: dict[str, bool] = {}
        namespaces: list[str] = []
        inner: list[str | None] = []  # the other braces that are open, with the class that each begins
        for heading, end in re.findall(r"([^{};]*)([{};])", self.own):
            if len(inner) == 1 and inner[0] and "(" in heading.partition("=")[0]:
                classes[inner[0]] = True
            if end == "}":
                del (inner or namespaces)[-1:]
            elif end == "{" and not inner and (found := _NAMESPACE.fullmatch(heading)):
                namespaces.append(found[1] or "")
            elif end == "{" and not inner and (found := _CLASS.fullmatch(heading)):
                inner.append(name := f"{found[1]} ::{'::'.join(filter(None, [*namespaces, found[2]]))}")
                classes[name] = False
            elif end == "{":
                inner.append(None)
        return classes
