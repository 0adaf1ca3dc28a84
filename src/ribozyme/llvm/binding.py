"""The only way into llvmlite's parser, passes and code generator. Misusing those ends the process."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from .. import host
from ..errors import CompileError, InternalError

Module = Any  # llvmlite has no type annotations


@cache
def _start() -> None:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    llvm.set_option("ribozyme", "-disable-auto-upgrade-debug-info")  # or invalid IR aborts inside the parser


@cache
def processor() -> tuple[str, str]:
    """The name and the features of the processor that code is generated for."""
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def features() -> frozenset[str]:
    return frozenset(name[1:] for name in processor()[1].split(",") if name.startswith("+"))


def new_machine(level: int = 3) -> Any:
    _start()
    name, features = processor()
    target = llvm.Target.from_triple(host.TRIPLE)
    return target.create_target_machine(cpu=name, features=features, opt=level, reloc="pic", codemodel="small")


machine = cache(new_machine)


def header() -> str:
    return f'target datalayout = "{machine().target_data}"\ntarget triple = "{host.TRIPLE}"\n'


Inputs = Sequence[tuple[str, bytes]]  # each a name, with text or bitcode


def link(inputs: Inputs, supply: Callable[[list[str]], Inputs] = lambda declared: ()) -> Module:
    """Reads and joins users' modules.

    From those that `supply` offers for undefined symbols, it takes what is needed.
    """
    _start()
    context, inline = llvm.create_context(), set()
    whole = _read(*inputs[0], context)
    for name, data in inputs[1:]:
        for function in (module := _read(name, data, context)).functions:
            if function.linkage.name == "linkonce_odr":  # LLVM would leave it out unless it is used
                function.linkage = "weak_odr"
                inline.add(function.name)
        _join(whole, name, module)
    for function in whole.functions if inline else ():
        if function.name in inline and function.linkage.name == "weak_odr":
            function.linkage = "linkonce_odr"
    while offered := supply([symbol.name for symbol in symbols(whole) if symbol.is_declaration]):
        for name, data in offered:
            for symbol in symbols(module := _read(name, data, context)):
                if symbol.linkage.name in ("external", "weak_odr") and not symbol.is_declaration:
                    symbol.linkage = "linkonce_odr"
            _join(whole, name, module)
    return whole


def symbols(module: Module) -> list[Any]:
    return [*module.functions, *module.global_variables]


def _read(name: str, data: bytes, context: Any) -> Module:
    try:
        if data.startswith(b"BC\xc0\xde"):
            module = llvm.parse_bitcode(data, context)
        else:
            module = llvm.parse_assembly(data.decode("utf-8-sig"), context)
        module.verify()
    except (RuntimeError, UnicodeDecodeError) as error:
        version = llvm.llvm_version_info[0]
        detail = str(error).replace("<string>", name).strip()
        raise CompileError(f"{name} is not valid IR for LLVM {version} or earlier:\n{detail}") from None
    if module.triple and not module.triple.startswith(host.MACHINE):
        raise CompileError(f"{name} is compiled for {module.triple}", f"Compile it for {host.TRIPLE}")
    module.triple, module.data_layout = host.TRIPLE, str(machine().target_data)
    return module


def _join(whole: Module, name: str, module: Module) -> None:
    try:
        whole.link_in(module)
    except RuntimeError as error:
        raise CompileError(f"{name} cannot be linked with the files before it: {error}".strip()) from None


def parse(text: str) -> Module:
    """Reads text that we wrote."""
    _start()
    try:
        module = llvm.parse_assembly(text, llvm.create_context())
        module.verify()
    except RuntimeError as error:
        raise InternalError(f"invalid LLVM IR was generated: {error}") from None
    return module


def _builder(level: int, **tuning: bool) -> Any:
    options = llvm.create_pipeline_tuning_options(speed_level=level)
    for name in ("loop_vectorization", "slp_vectorization", "loop_unrolling", "loop_interleaving"):
        setattr(options, name, tuning.get(name, False))
    return llvm.create_pass_builder(machine(), options)


def run_passes(module: Module, *names: str) -> None:
    manager = llvm.create_new_module_pass_manager()
    for name in names:
        getattr(manager, f"add_{name}_pass")()
    manager.run(module, _builder(2))


def optimise_scalar(module: Module) -> None:
    builder = _builder(2)
    builder.getModulePassManager().run(module, builder)


def unroll_constant_loops(module: Module) -> None:
    """Unlike the module pipeline, this one unrolls a loop only if it can do so fully."""
    builder = _builder(3, loop_unrolling=True)
    for function in module.functions:
        if not function.is_declaration:
            builder.getFunctionPassManager().run(function, builder)


def optimise_fully(module: Module) -> None:
    builder = _builder(3, loop_vectorization=True, slp_vectorization=True, loop_unrolling=True, loop_interleaving=True)
    builder.getModulePassManager().run(module, builder)


def optimise_thriftily(module: Module) -> None:
    """Each loop is vectorised at most once, and not unrolled."""
    builder = _builder(2, loop_vectorization=True)
    with options(enable_epilogue_vectorization=("false", "true")):
        builder.getModulePassManager().run(module, builder)


def object_code(module: Module, thrifty: bool) -> bytes:
    """The search for the cheapest addressing in each loop is otherwise a third of the work."""
    with options(lsr_complexity_limit=(128 if thrifty else 65535, 65535)):
        return bytes(machine().emit_object(module))


@contextmanager
def options(**values: tuple[object, object]) -> Iterator[None]:
    """Sets process-wide options, each given as (value, default), and puts them back for other users of llvmlite."""
    _start()

    def apply(which: int) -> None:
        for name, pair in values.items():
            llvm.set_option("ribozyme", f"-{name.replace('_', '-')}={pair[which]}")

    apply(0)
    try:
        yield
    finally:
        apply(1)
