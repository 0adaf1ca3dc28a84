"""The one module that every call goes through. It turns whatever would end the process into a failure to report."""

import os
from collections.abc import Callable, Sequence

from ..ir import I32, PTR, Builder, Function, Scalar, Value, const
from ..ir.nodes import symbol
from ..llvm.syntax import quote
from ..prepare.library import THREAD_LOCAL
from .context import Context, Failure, fail
from .support import Body, build, release_heap
from .writer import ModuleWriter

RUN, THREAD_KEY, UNDEFINED = "rz.run", "rz.thread_key", "rz.undefined"

# Our IR has no way to catch an exception, nor to return twice.
_RUN = f"""
@{THREAD_KEY} = external global i32
declare i32 @pthread_setspecific(i32, ptr)
declare i32 @_setjmp(ptr) returns_twice
declare i32 @__gxx_personality_v0(...)

define i64 @{RUN}(ptr %function, ptr %context) personality ptr @__gxx_personality_v0 {{
  %key = load i32, ptr @{THREAD_KEY}
  call i32 @pthread_setspecific(i32 %key, ptr %context)
  %jump = getelementptr i8, ptr %context, i64 {Context.jump.offset}
  %again = call i32 @_setjmp(ptr %jump) returns_twice
  %first = icmp eq i32 %again, 0
  br i1 %first, label %call, label %done
call:
  invoke void %function(ptr %context) to label %done unwind label %caught
caught:
  %pad = landingpad {{ ptr, i32 }} catch ptr null
  %exception = extractvalue {{ ptr, i32 }} %pad, 0
  call void @rz.caught(ptr %context, ptr %exception)
  unreachable
done:
  call void @rz.finish(ptr %context)
  %at = getelementptr i8, ptr %context, i64 {Context.failure.offset}
  %failure = load i64, ptr %at
  ret i64 %failure
}}
"""


def _stopper(failure: Failure, *details: str) -> Callable[..., None]:
    def body(b: Builder, *args: Value) -> None:
        (context,) = b.call("pthread_getspecific", [b.load(I32, symbol(THREAD_KEY))], [PTR])
        with b.guard(b.compare("eq", context, 0)):  # on a thread that the user's code started
            b.call("abort", [])
        fail(b, failure, context, **dict(zip(details, args)))

    return body


def _thread_local(b: Builder, name: Value) -> Value:
    (address,) = b.call("dlsym", [const(PTR, 0), name], [PTR])
    with b.guard(b.compare("eq", address, 0)):
        _stopper(Failure.UNDEFINED, "text")(b, name)
    return address


# What compiled code gets in place of these symbols.
STAND_INS: dict[str, tuple[Body, Sequence[Scalar]]] = {
    **dict.fromkeys(("abort", "_ZSt9terminatev"), (_stopper(Failure.ABORT), [])),
    **dict.fromkeys(("exit", "_exit", "_Exit", "quick_exit"), (_stopper(Failure.EXIT, "number"), [I32])),
    "__assert_fail": (_stopper(Failure.ASSERTION, "text", "file", "number"), [PTR, PTR, I32]),
    "_ZSt21__glibcxx_assert_failPKciS0_S0_": (
        _stopper(Failure.ASSERTION, "file", "number", "text", "text"),
        [PTR, I32, PTR, PTR],
    ),
    UNDEFINED: (_stopper(Failure.UNDEFINED, "text"), [PTR]),
    THREAD_LOCAL: (_thread_local, [PTR]),
}


def stand_in(replaced: str) -> str:
    return f"rz.instead.{replaced}"


def _caught(b: Builder, context: Value, exception: Value) -> None:
    b.call("__cxa_begin_catch", [exception], [PTR])
    name = b.load(PTR, b.offset(b.call("__cxa_current_exception_type", [], [PTR])[0], 8))
    b.call("__cxa_end_catch", [])
    fail(b, Failure.EXCEPTION, context, text=name)


def runner() -> str:
    functions: list[Function] = [build(stand_in(name), *definition) for name, definition in STAND_INS.items()]
    functions += [build("rz.caught", _caught, [PTR, PTR]), build("rz.finish", release_heap, [PTR])]
    for function in functions:
        function.exported = True
    return _RUN + ModuleWriter().write(functions)


def undefined(names: Sequence[str]) -> str:
    """A stand-in for each function, which says that it is missing."""
    lines = [f"declare void @{UNDEFINED}(ptr)"]
    for index, name in enumerate(names):
        lines.append(f"@name.{index} = private constant [{len(os.fsencode(name)) + 1} x i8] c{quote(name + chr(0))}")
        lines.append(f"define void @{quote(name)}() {{ call void @{UNDEFINED}(ptr @name.{index}) unreachable }}")
    return "\n".join(lines)
