"""What is known of functions that have no body. Any other is refused if it can reach an active value."""

import re
from math import inf
from typing import NamedTuple

from ..ir import Op


class Allocator(NamedTuple):
    size: tuple[int, ...] = (0,)  # the arguments whose product is the size
    alignment: int | None = None  # the argument that gives it
    zeroed: bool = False


ALLOCATORS = {
    "malloc": Allocator(),
    "calloc": Allocator((0, 1), zeroed=True),
    "aligned_alloc": Allocator((1,), 0),
    "memalign": Allocator((1,), 0),
    **{f"_Zn{form}m{nothrow}": Allocator() for form in "wa" for nothrow in ("", "RKSt9nothrow_t")},
    **{
        f"_Zn{form}mSt11align_val_t{nothrow}": Allocator((0,), 1) for form in "wa" for nothrow in ("", "RKSt9nothrow_t")
    },
}
MEASURE = "malloc_usable_size"
STACK_SAVE, STACK_RESTORE = "llvm.stacksave.p0", "llvm.stackrestore.p0"
_FREE = re.compile(r"free|_Zd[la]Pvm?(St11align_val_t)?(RKSt9nothrow_t)?")


class Routine(NamedTuple):
    """Reads what it likes, keeps no pointer, and lets no derivative out. `writes` gives the bytes by argument."""

    writes: dict[int, float] = {}  # noqa: RUF012
    variadic_writes: bool = False
    returns_into: int | None = None  # the argument that its result points into
    object: bool = False  # what it writes is a C++ library object, which holds pointers and no float of the user's


_ROUTINES = [
    (r"v?f?printf|__v?f?printf_chk|f?puts|f?putc|putchar|fwrite|fflush|perror|write|f?getc|getchar", Routine()),
    (
        r"fopen(64)?|fclose|fseek|ftell|rewind|feof|ferror|remove|getenv|__errno_location|__emutls_get_address",
        Routine(),
    ),
    (r"clock|s?rand(om)?|[dlms]rand48|omp_get_\w+|fe[gs]etround|fe\w+except|nan[fl]?|ato[fil]|sleep|usleep", Routine()),
    (
        r"strn?len|strn?(case)?cmp|memcmp|bcmp|to(low|upp)er|__ctype_\w+|__cxa_(thread_)?atexit|pthread_mutex_\w+",
        Routine(),
    ),
    (rf"{MEASURE}|{STACK_SAVE}|{STACK_RESTORE}|llvm\.(readcyclecounter|objectsize.*)", Routine()),
    (r"_ZNSt6chrono3_V2\d+\w+_clock3nowEv|_ZNKSt5ctypeIcE13_M_widen_initEv|_ZSt11_Hash_bytesPKvmm", Routine()),
    (r"strr?chr|memchr|strstr|__dynamic_cast", Routine(returns_into=0)),
    (r"strn?cpy|strn?cat|fgets", Routine({0: inf}, returns_into=0)),
    (r"v?sn?printf|__sn?printf_chk", Routine({0: inf})),
    (r"(__isoc\d+_)?[fs]?scanf", Routine(variadic_writes=True)),
    (r"fread", Routine({0: inf})),
    (r"time|rand_r|[enj]rand48|__cxa_guard_\w+", Routine({0: 8})),
    (r"gettimeofday", Routine({0: 16})),
    (r"clock_gettime", Routine({1: 16})),
    (r"lgamma[fl]?_r", Routine({1: 4})),
    (r"remquo[fl]?", Routine({2: 4})),
    (
        r"_ZNSo(ls|\d)\w+|_ZSt16__ostream_insert\w+|_ZSt(ls|4endl|5flush)I\w+",
        Routine({0: 8}, returns_into=0, object=True),
    ),
]


def name(op: Op) -> str:
    return str(op.attrs["callee"]) if op.opcode == "call" else ""


def allocator(op: Op) -> Allocator | None:
    return ALLOCATORS.get(name(op))


def frees(op: Op) -> bool:
    return op.opcode == "call" and bool(_FREE.fullmatch(name(op)))


def routine(op: Op) -> Routine | None:
    return next((known for pattern, known in _ROUTINES if re.fullmatch(pattern, name(op))), None)
