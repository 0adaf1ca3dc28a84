"""The one module that every call goes through. It turns whatever would end the process into a failure to report."""

import os
from collections.abc import Callable, Sequence

from ..ir import I1, I8, I32, I64, PTR, Builder, Function, Scalar, Value, const
from ..ir.nodes import symbol
from ..llvm.syntax import quote
from ..symbols import AT, AT_EXIT, THREAD_LOCAL, UNCAUGHT
from .context import Context, Failure, fail, field, read, write
from .support import Body, allow, build, release_heap
from .writer import ModuleWriter

RUN, FINISH, THREAD_KEY, UNDEFINED = "rz.run", "rz.finish", "rz.thread_key", "rz.undefined"
_CXX_EXCEPTION = int.from_bytes(b"GNUCC++")  # how the class of an exception begins

# Our IR has no way to catch an exception, nor to return twice.
_RUN = f"""
@{THREAD_KEY} = external global i32
@_ZTISt9exception = external constant ptr
@_ZTIPKc = external constant ptr
declare i32 @pthread_setspecific(i32, ptr)
declare i32 @_setjmp(ptr) returns_twice
declare i32 @__gxx_personality_v0(...)
declare i32 @_Unwind_RaiseException(ptr)
declare void @__cxa_rethrow()

define i64 @{RUN}(ptr %function, ptr %argument, ptr %context) {{
  %key = load i32, ptr @{THREAD_KEY}
  %outer = call ptr @pthread_getspecific(i32 %key)
  call i32 @pthread_setspecific(i32 %key, ptr %context)
  %exceptions = call ptr @__cxa_get_globals()
  %before = load {{ ptr, i32 }}, ptr %exceptions
  %jump = getelementptr i8, ptr %context, i64 {Context.jump.offset}
  call void @rz.begin(ptr %context)
  %again = call i32 @_setjmp(ptr %jump) returns_twice
  %first = icmp eq i32 %again, 0
  br i1 %first, label %call, label %failed
call:
  call void @rz.catch(ptr %function, ptr %argument, ptr %context)
  br label %done
failed:
  %handled = extractvalue {{ ptr, i32 }} %before, 0
  call void @rz.recover(ptr %context, ptr %exceptions, ptr %handled)
  store {{ ptr, i32 }} %before, ptr %exceptions
  br label %done
done:
  call i32 @pthread_setspecific(i32 %key, ptr %outer)
  %at = getelementptr i8, ptr %context, i64 {Context.failure.offset}
  %failure = load i64, ptr %at
  ret i64 %failure
}}

define internal void @rz.catch(ptr %function, ptr %argument, ptr %context) personality ptr @__gxx_personality_v0 {{
  invoke void %function(ptr %argument) to label %done unwind label %caught
caught:
  %pad = landingpad {{ ptr, i32 }} catch ptr @_ZTISt9exception catch ptr @_ZTIPKc catch ptr null
  %exception = extractvalue {{ ptr, i32 }} %pad, 0
  %clause = extractvalue {{ ptr, i32 }} %pad, 1
  %standard = call i32 @llvm.eh.typeid.for.p0(ptr @_ZTISt9exception)
  %string = call i32 @llvm.eh.typeid.for.p0(ptr @_ZTIPKc)
  %is_standard = icmp eq i32 %clause, %standard
  %is_string = icmp eq i32 %clause, %string
  call void @rz.caught(ptr %context, ptr %exception, i1 %is_standard, i1 %is_string)
  unreachable
done:
  ret void
}}

define internal ptr @rz.what(ptr %object) {{
  %table = load ptr, ptr %object
  %slot = getelementptr ptr, ptr %table, i64 2
  %what = load ptr, ptr %slot
  %message = call ptr %what(ptr %object)
  ret ptr %message
}}
"""


def _current(b: Builder) -> Value:
    """The context, which is null on a thread that the user's code started."""
    return b.call("pthread_getspecific", [b.load(I32, symbol(THREAD_KEY))], [PTR])[0]


def _current_or_abort(b: Builder) -> Value:
    with b.guard(b.compare("eq", context := _current(b), 0)):
        b.call("abort", [])
    return context


def _stopper(failure: Failure, *details: str) -> Callable[..., None]:
    return lambda b, *args: fail(b, failure, _current_or_abort(b), **dict(zip(details, args)))


def _keep_message(b: Builder, context: Value, message: Value) -> None:
    b.call("strncpy", [field(b, "message", context), message, Context.message.size - 1], [PTR])


def _at(b: Builder, file: Value, line: Value) -> None:
    with b.when(b.compare("ne", context := _current(b), 0)):
        write(b, "user_file", file, context)
        write(b, "user_line", b.resize(line, I64), context)


def _panicking(b: Builder, file: Value, length: Value, line: Value) -> Value:
    with b.when(ours := b.compare("ne", context := _current(b), 0)):
        for name, value in {"file": file, "length": length, "number": b.resize(line, I64)}.items():
            write(b, name, value, context)
    return b.resize(ours, I32)


def _panicked(b: Builder, message: Value) -> None:
    _keep_message(b, context := _current_or_abort(b), message)
    fail(b, Failure.PANIC, context)


def _uncaught(b: Builder, exception: Value) -> None:
    with b.when(b.compare("ne", context := _current(b), 0)):
        b.call("rz.catch", [symbol("_Unwind_RaiseException"), exception, context])


def _terminate(b: Builder) -> None:
    context, (exceptions,) = _current_or_abort(b), b.call("__cxa_get_globals", [], [PTR])
    with b.when(b.compare("ne", b.load(PTR, exceptions), 0)):
        b.call("rz.catch", [symbol("__cxa_rethrow"), const(PTR, 0), context])
    fail(b, Failure.TERMINATE, context)


def _thread_local(b: Builder, name: Value) -> Value:
    (address,) = b.call("dlsym", [const(PTR, 0), name], [PTR])
    with b.guard(b.compare("eq", address, 0)):
        fail(b, Failure.UNDEFINED, _current_or_abort(b), text=name)
    return address


def _atexit(b: Builder, function: Value) -> Value:
    return b.call("__cxa_atexit", [function, const(PTR, 0), const(PTR, 0)], [I32])[0]


def _atfork(b: Builder, *handlers: Value) -> Value:
    return b.call("__register_atfork", [*handlers, const(PTR, 0)], [I32])[0]


def _guard_slot(b: Builder, context: Value, depth: Value) -> Value:
    """Initialisers nested more deeply than there are slots share the last."""
    return b.offset(field(b, "guards", context), b.op("umin", b.mul(depth, 8), Context.guards.size - 8))


def _enter_initialiser(b: Builder, guard: Value) -> Value:
    (first,) = b.call("__cxa_guard_acquire", [guard], [I32])
    with b.when(b.compare("ne", first, 0)), b.when(b.compare("ne", context := _current(b), 0)):
        depth = b.load(I64, field(b, "guard_count", context))
        b.store(_guard_slot(b, context, depth), guard)
        write(b, "guard_count", b.add(depth, 1), context)
    return first


def _leave_initialiser(function: str) -> Body:
    def body(b: Builder, guard: Value) -> None:
        b.call(function, [guard])
        with b.when(b.compare("ne", context := _current(b), 0)):
            write(b, "guard_count", b.sub(b.load(I64, field(b, "guard_count", context)), 1), context)

    return body


# What compiled code gets in place of these symbols.
STAND_INS: dict[str, tuple[Body, Sequence[Scalar]]] = {
    "abort": (_stopper(Failure.ABORT), []),
    **dict.fromkeys(("exit", "_exit", "_Exit", "quick_exit"), (_stopper(Failure.EXIT, "number"), [I32])),
    "__assert_fail": (_stopper(Failure.ASSERTION, "text", "file", "number"), [PTR, PTR, I32]),
    "_ZSt21__glibcxx_assert_failPKciS0_S0_": (
        _stopper(Failure.ASSERTION, "file", "number", "text", "text"),
        [PTR, I32, PTR, PTR],
    ),
    "_ZSt9terminatev": (_terminate, []),
    "__cxa_pure_virtual": (_stopper(Failure.PURE_VIRTUAL), []),
    "rz.panicking": (_panicking, [PTR, I64, I32]),
    "rz.panicked": (_panicked, [PTR]),
    AT: (_at, [PTR, I32]),
    AT_EXIT: (_atexit, [PTR]),  # glibc has these two only in a static library
    "pthread_atfork": (_atfork, [PTR, PTR, PTR]),
    "__cxa_guard_acquire": (_enter_initialiser, [PTR]),
    **{name: (_leave_initialiser(name), [PTR]) for name in ("__cxa_guard_release", "__cxa_guard_abort")},
    THREAD_LOCAL: (_thread_local, [PTR]),
    UNCAUGHT: (_uncaught, [PTR]),
    UNDEFINED: (_stopper(Failure.UNDEFINED, "text"), [PTR]),
}


def stand_in(replaced: str) -> str:
    return f"rz.instead.{replaced}"


def _begin(b: Builder, context: Value) -> None:
    write(b, "scratch", read(b, "arena_end", PTR, context), context)
    allow(b, const(I64, -1), context)
    for name in ("failure", "length", "user_file", "guard_count"):
        write(b, name, 0, context)


def _caught(b: Builder, context: Value, exception: Value, is_standard: Value, is_string: Value) -> None:
    with b.guard(b.compare("ne", b.op("lshr", b.load(I64, exception), 8), _CXX_EXCEPTION)):
        fail(b, Failure.FOREIGN, context, text=exception)
    (thrown,) = b.call("__cxa_begin_catch", [exception], [PTR])
    b.store(field(b, "message", context), const(I8, 0))
    (message,) = b.branch(
        is_standard, lambda: b.call("rz.what", [thrown], [PTR]), lambda: [b.select(is_string, thrown, 0)]
    )
    with b.when(b.compare("ne", message, 0)):
        _keep_message(b, context, message)
    (type,) = b.call("__cxa_current_exception_type", [], [PTR])
    fail(b, Failure.EXCEPTION, context, text=b.load(PTR, b.offset(type, 8)))


def _recover(b: Builder, context: Value, exceptions: Value, outer: Value) -> None:
    """Frees the exceptions that were being handled, and lets the next call retry the initialisers that had begun."""

    def any_left() -> Value:
        return b.compare("ne", b.load(PTR, exceptions), outer)

    with b.when(any_left()), b.loop() as loop:
        b.call("__cxa_end_catch", [])
        loop.body.yields = [any_left()]
    begun = b.op("umin", b.load(I64, field(b, "guard_count", context)), Context.guards.size // 8)
    with b.when(b.compare("ne", begun, 0)), b.loop(begun) as loop:
        b.call("__cxa_guard_abort", [b.load(PTR, _guard_slot(b, context, loop.body.params[0]))])


def runner() -> str:
    functions: list[Function] = [build(stand_in(name), *definition) for name, definition in STAND_INS.items()]
    functions += [
        build("rz.begin", _begin, [PTR]),
        build("rz.caught", _caught, [PTR, PTR, I1, I1]),
        build("rz.recover", _recover, [PTR, PTR, PTR]),
        build(FINISH, release_heap, [PTR]),
    ]
    for function in functions:
        function.exported = True
    return _RUN + ModuleWriter(["rz.catch", "rz.what"]).write(functions)


def undefined(names: Sequence[str]) -> str:
    """A stand-in for each function, which says that it is missing."""
    lines = [f"declare void @{UNDEFINED}(ptr)"]
    for index, name in enumerate(names):
        lines.append(f"@name.{index} = private constant [{len(os.fsencode(name)) + 1} x i8] c{quote(name + chr(0))}")
        lines.append(f"define void @{quote(name)}() {{ call void @{UNDEFINED}(ptr @name.{index}) unreachable }}")
    return "\n".join(lines)
