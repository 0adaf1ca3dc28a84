"""The parts of C++'s standard library that are not in its headers.

What holds or moves the user's data is linked as IR, where a derivative can follow it. For libstdc++ that is
`std::string`. The bundled libc++ comes only as source, so its other parts are built here too, on top of the system's
exception support.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from .. import progress
from .base import Options, in_parallel, run
from .clang import ZIG, Clang, ClangFile, link_shared

LIBCXX_SYMBOL = re.compile(r"_Z(T[VIT])?NK?St3__1")

_SEPARABLE = ("-Xclang", "-mno-constructor-aliases")  # an alias would be linked whether it is needed or not
_STRING = re.compile(r"_ZNK?St7__cxx1112basic_stringIc|_ZStplIc.*basic_string")
_STRING_SOURCE = b"""#include <string>
template class std::allocator<char>;
template class std::basic_string<char>;
template std::string std::operator+(const char *, const std::string &);
template std::string std::operator+(char, const std::string &);
template std::string std::operator+(const std::string &, const std::string &);
"""

_SOURCES = ZIG / "lib" / "libcxx" / "src"
# The two macros that name libstdc++ choose it for exceptions and type information.
_BUILDING = (
    "-std=c++23",
    "-DNDEBUG",
    "-D_LIBCPP_BUILDING_LIBRARY",
    "-DLIBSTDCXX",
    "-D__GLIBCXX__",
    f"-I{_SOURCES}",
    "-w",
)
_AS_IR = {
    "string": r"_ZNK?St3__1(12basic_stringI|plIc|9to_string|\d+sto[a-z]+E)",
    "algorithm": r"_ZNSt3__16__sort",
    "hash": r"_ZNSt3__112__next_prime",
    "memory": r"_Z(NK?|T[VI]N)St3__1(\d+__shared_(weak_)?count|12bad_weak_ptr|5align)",
    "functional": r"_Z(NK?|T[VI]N)St3__1(17bad_function_call|13__hash_memory)",
    "stdexcept": r"_ZNSt\d+\w+_errorC[12]ERKNSt3__1",
    "exception": r"_ZNSt(\d+bad_(alloc|array_new_length|cast|typeid)C|13exception_ptr|16nested_exception)",
    "variant": r"_Z\w+St18bad_variant_access",
    "optional": r"_Z\w+St19bad_optional_access",
    "any": r"_Z\w+St12bad_any_cast",
    "verbose_abort": r"_ZNSt3__122__libcpp_verbose_abort",
}
_AS_A_LIBRARY = """locale ios.instantiations ios iostream ostream fstream string system_error error_category stdexcept
exception memory new_helpers call_once mutex mutex_destructor condition_variable condition_variable_destructor chrono
functional future thread random verbose_abort""".split()


def bodies(declared: Collection[str], options: Options) -> Iterator[ClangFile]:
    """The files that define some of these symbols, and that a derivative may need to see."""
    options = replace(options, flags=_SEPARABLE, instantiate=())
    if any(map(_STRING.match, declared)) and not Clang(options.compiler, []).headers("c++"):
        yield ClangFile("c++", _STRING_SOURCE, options, whole=False)
    if Clang(None, []).headers("c++"):
        for name, symbols in _AS_IR.items():
            if any(re.match(symbols, symbol) for symbol in declared):
                yield ClangFile(
                    "c++",
                    _SOURCES / f"{name}.cpp",
                    replace(options, flags=_BUILDING + _SEPARABLE, compiler=None),
                    whole=False,
                )


def shared_library() -> bytes:
    """Streams, locales, locks and clocks for the bundled libc++.

    Their speed matters less than the time to build them.
    """
    clang = Clang(None, [])
    command = [*clang.command, "-x", "c++", *_BUILDING, *clang.headers("c++"), "-O0", "-fPIC", "-c", "-o", "-"]
    with progress.step("building libc++'s streams, once"):
        files = [_SOURCES / f"{name}.cpp" for name in _AS_A_LIBRARY]
        return link_shared(in_parallel(lambda file: run([*command, str(file)], file), files))
