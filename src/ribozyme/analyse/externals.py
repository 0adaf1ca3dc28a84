"""What is known of functions that have no body. Any other is refused if it can reach an active value."""

import re
from functools import cache
from math import inf
from typing import NamedTuple

from ..ir import Float, Op
from ..ir.nodes import integer
from ..ir.opcodes import INDIRECT
from ..llvm.syntax import unquote
from ..read.exceptions import RAISE

MEASURE = "malloc_usable_size"
STACK_SAVE, STACK_RESTORE = "llvm.stacksave.p0", "llvm.stackrestore.p0"
VARIADIC = -1  # stands for the positions of all the arguments that `...` takes


class Routine(NamedTuple):
    """Reads what it likes, keeps no pointer that matters, and lets no derivative out. Arguments go by position."""

    writes: dict[int, float] = {}  # noqa: RUF012 (how many bytes behind each)
    returns_into: int | None = None  # the argument that its result points into
    object: bool = False  # what it writes is a library's object, which holds pointers and no float of the user's
    floats: int | None = None  # the argument that it may write floats to
    world: bool = False  # it also changes or frees the libraries' own memory
    initialises: bool = False  # it runs the closure that it is given once, to set global variables
    prints_to: int | None = None  # the stream or buffer that takes the text or the bytes of its other arguments
    scans: int | None = None  # the one that it reads floats from
    opens: int | None = None  # the name of the file that its result, or else its object, is a stream of


_STD = r"_ZNK?St(3__1|7__cxx11)?"
_STREAM = r"\d+basic_(ios|[io]{0,2}stream|streambuf|[io]?stringstream|stringbuf|[io]?fstream|filebuf)I"


def _rust(*paths: str) -> str:
    """Matches the functions of Rust's standard library under these paths, in either mangling."""
    spellings = (r"(\.\.|\d+_?)".join(path.split("::")) for path in paths)
    return rf"(_R|_ZN)[\w$.]*?(\d|\$)({'|'.join(spellings)})[\w$.]*"


_ROUTINES = [
    (r"v?printf|__v?printf_chk|f?puts|f?putc|putchar|fflush|perror|f?getc|getchar|isatty", Routine()),
    (r"v?fprintf|__v?fprintf_chk|write", Routine(prints_to=0)),
    (r"fwrite", Routine(prints_to=3)),
    (r"fopen(64)?", Routine(opens=0)),
    (
        r"tmpfile(64)?|fclose|fseek|ftell|rewind|feof|ferror|remove|getenv|strerror|__errno_location|__emutls_get_address",
        Routine(),
    ),
    (r"clock|s?rand(om)?|[dlms]rand48|omp_get_\w+|fe[gs]etround|fe\w+except|nan[fl]?|ato[il]+|u?sleep", Routine()),
    (r"strn?len|strn?(case)?cmp|strc?spn|memcmp|bcmp|to(low|upp)er|is(alpha|digit|space|alnum)|__ctype_\w+", Routine()),
    (r"__cxa_(thread_)?atexit|pthread_(mutex|rwlock)_\w+|pthread_self|sysconf|getpid|rz\..*", Routine()),
    (rf"{MEASURE}|{STACK_SAVE}|{STACK_RESTORE}|llvm\.(readcyclecounter|objectsize.*)", Routine()),
    (r"strr?chr|memchr|strstr|__dynamic_cast", Routine(returns_into=0)),
    (r"strn?cpy|stpcpy|strn?cat|fgets", Routine({0: inf}, returns_into=0)),
    (r"v?sn?printf|__v?sn?printf_chk", Routine({0: inf}, prints_to=0)),
    (r"(__isoc\d+_)?scanf", Routine({VARIADIC: inf}, floats=VARIADIC)),
    (r"(__isoc\d+_)?[fs]scanf", Routine({VARIADIC: inf}, floats=VARIADIC, scans=0)),
    (r"(__isoc\d+_)?strtou?l+", Routine({1: 8}, object=True)),
    (r"strto(d|f|ld)", Routine({1: 8}, object=True, scans=0)),
    (r"atof", Routine(scans=0)),
    (r"fread", Routine({0: inf}, floats=0, scans=3)),
    (r"time|rand_r|[enj]rand48|__cxa_guard_\w+", Routine({0: 8})),
    (r"gettimeofday|getrandom|getentropy", Routine({0: inf})),
    (r"clock_gettime", Routine({1: 16})),
    (r"lgamma[fl]?_r", Routine({1: 4})),
    (r"remquo[fl]?", Routine({2: 4})),
    # C++. An exception lies in the libraries' memory, like anything else that they allocate.
    (rf"__cxa_(allocate_exception|begin_catch|get_exception_ptr|throw|rethrow)|{RAISE}|_ZSt\d+__throw_\w+", Routine()),
    (r"__cxa_(end_catch|free_exception)", Routine(world=True)),
    (r"_ZSt1\d(uncaught_exceptions?v|rethrow_exception\w+)|_ZNKSt\d+\w+4whatEv", Routine()),
    (r"_ZNSt15__exception_ptr\w+|_ZSt17current_exceptionv", Routine({0: 8}, object=True, world=True)),
    (rf"{_STD}\d+(\w+_error|out_of_range|invalid_argument|exception|bad_\w+)[CD]\d\w+", Routine({0: 16}, object=True)),
    (r"_ZNSt6chrono3_V2\d+\w+_clock3nowEv|_ZSt11_Hash_bytesPKvmm|_ZNSt3__112__next_primeEm", Routine()),
    (r"_ZNKSt8__detail20_Prime_rehash_policy\w+", Routine({0: 16})),
    (rf"{_STD}13random_device\w+", Routine({0: inf})),
    (r"_ZNKSt5ctypeIcE\w+|_ZSt9(use|has)_facet\w+", Routine()),
    (rf"{_STD}(6locale|8ios_base)\w+", Routine({0: 8}, object=True)),
    (r"_ZNSi(rsER|10_M_extractI)[fde]\w*", Routine({0: inf, 1: 8}, returns_into=0, object=True, floats=1, scans=0)),
    (r"_ZNSi4readEPcl", Routine({0: inf, 1: inf}, returns_into=0, object=True, floats=1, scans=0)),
    (r"_ZNSi(rsER|10_M_extractI)[a-y]\w*", Routine({0: inf, 1: 8}, returns_into=0, object=True)),
    (r"_ZSt(7getline|rs)Ic\w+basic_string\w+", Routine({0: inf, 1: 8}, returns_into=0, object=True)),
    (rf"{_STD}\d+basic_([io]?fstream|filebuf)I\w+(4open|C[12])EPKc\w+", Routine({0: inf}, 0, object=True, opens=1)),
    (r"_ZN9__gnu_cxx12__to_xstring\w+", Routine(prints_to=0)),
    (rf"{_STD}{_STREAM}\w+3strEv", Routine({0: 8}, object=True, prints_to=0)),
    (
        r"_ZNSo\w+|_ZSt16__ostream_insert\w+|_ZSt(ls|4endl|5flush)I\w+",
        Routine({0: inf}, returns_into=0, object=True, prints_to=0),
    ),
    (
        rf"{_STD}({_STREAM}|12__basic_file)\w+(?<!getnEPcl)|_ZNS[id](D\d|4peek|3get|6ignore)\w+",
        Routine({0: inf}, 0, True),
    ),
    # Rust. What is not generic cannot know the user's types, and reaches them only to print them.
    (_rust("std::io::stdio::_e?print", "core::slice::memchr", "core::unicode", "core::slice::sort"), Routine()),
    (_rust("std::sys::random", "std::time", "core::time", "std::sys::thread_local", "core::any"), Routine()),
    (_rust("std::sys::sync::once"), Routine(world=True, initialises=True)),
    (_rust("std::sys::sync::mutex", "std::sys::sync::rwlock"), Routine({0: 8})),
    (_rust("core::num::dec2flt"), Routine({0: 16}, scans=1)),
    (_rust("core::fmt", "alloc::fmt"), Routine({0: 24}, object=True, prints_to=0)),
    (_rust("alloc::string", "alloc::str", "core::str", "core::num", "std::backtrace"), Routine({0: 48}, object=True)),
    (_rust("std::io::stdio", "std::io::error", "std::fs", "std::sys::fs"), Routine({0: 48, 1: inf}, object=True)),
    (_rust("core::panicking", "panic_count", "catch_unwind::cleanup", "try::cleanup"), Routine(world=True)),
]


def name(op: Op) -> str:
    return str(op.attrs["callee"]) if op.opcode == "call" else ""


def routine(op: Op) -> Routine | None:
    if name(op) == INDIRECT:
        return Routine() if _asks_what(op) else None
    if op.opcode != "call" or not (known := _routine(unquote(name(op)))):
        return None
    if all(any(isinstance(value.type, Float) for value in values) for values in (op.args, op.results)):
        return known if name(op).startswith(("lgamma", "remquo")) else None  # a pattern was too wide
    returns_in_memory = "abi" in op.attrs and any(param.has("sret") for param in op.attrs["abi"].params[:1])
    return known._replace(writes={0: inf} | known.writes, object=True) if returns_in_memory else known


def _asks_what(call: Op) -> bool:
    """Whether an indirect call is of `what`, the third virtual function of an exception that was just caught."""
    caught, entry = call.args[-1].made_by("call"), call.args[0].made_by("load")
    place = entry.args[0].made_by("ptradd") if entry and len(call.args) == 2 else None
    return bool(caught and name(caught) == "__cxa_begin_catch" and place and integer(place.args[1]) == 16)


@cache
def _routine(name: str) -> Routine | None:
    return next((known for pattern, known in _ROUTINES if re.fullmatch(pattern, name)), None)


def positions(op: Op, index: int) -> range:
    return range(op.attrs["abi"].fixed, len(op.args)) if index == VARIADIC else range(len(op.args))[index : index + 1]


def written(op: Op, known: Routine) -> dict[int, float]:
    """The bytes that a routine may write, by argument."""
    sizes = {position: size for index, size in known.writes.items() for position in positions(op, index)}
    return {position: size for position, size in sizes.items() if position not in op.attrs.get("readonly", ())}
