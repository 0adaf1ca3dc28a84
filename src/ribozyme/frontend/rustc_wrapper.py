"""Rewrites rustc's arguments so that it makes unoptimised IR. Cargo runs this file, alone, in place of rustc.

A wrapper, unlike RUSTFLAGS, leaves a project's own flags in force, and can tell its crates from their build scripts.
"""

import json
import os
import re
import shutil
import subprocess
import sys

FLAGS_VARIABLE = "RIBOZYME_RUSTC_FLAGS"

# At level 3 a crate has its own copy of each generic that it uses, where at level 0 it borrows those of std.
# No pass of LLVM's may run: see `prepare.protect`.
_UNOPTIMISED_IR = ["opt-level=3", "no-prepopulate-passes", "codegen-units=1", "debuginfo=2", "panic=unwind"]
_OUTPUTS = {"bin": "{}", "cdylib": "lib{}.so", "dylib": "lib{}.so", "staticlib": "lib{}.a"}


def _take(arguments: list[str], option: str, pattern: str = ".*") -> tuple[list[str], list[str]]:
    """Splits off the values of an option that match a pattern, whether they are joined to it or follow it."""
    values: list[str] = []
    others: list[str] = []
    for word in arguments:
        if others[-1:] == [option] and re.fullmatch(pattern, word):
            values.append(word)
            others.pop()
        elif joined := re.fullmatch(f"{option}=?({pattern})", word) if word != option else None:
            values.append(joined[1])
        else:
            others.append(word)
    return values, others


def adapted(arguments: list[str], own: bool) -> list[str]:
    """Every crate becomes an rlib. One of the user's `own` keeps the functions that nothing calls."""
    levels, arguments = _take(["-Copt-level=3" if word == "-O" else word for word in arguments], "-C", "opt.level=.*")
    _, arguments = _take(arguments, "-C", "(lto|embed.bitcode|incremental|linker.plugin.lto)(=.*)?")
    _, arguments = _take(arguments, "--crate-type")
    checks = "on" if not levels or levels[-1].endswith("=0") else "off"  # rustc's default; an explicit flag comes later
    ours = [f"-C{option}" for option in _UNOPTIMISED_IR + ["link-dead-code"] * own]
    return [f"-Cdebug-assertions={checks}", *arguments, "--crate-type=rlib", *ours]


def main(rustc: str, *given: str) -> int:
    arguments = list(given)
    if "--target" not in arguments or not any(word.startswith("--json") for word in arguments):
        os.execvp(rustc, [rustc, *arguments])  # a build script, a macro, or a question about the compiler
    own = "CARGO_PRIMARY_PACKAGE" in os.environ
    # For the linker plugin an rlib holds bitcode, so no time goes on machine code.
    flags = [*adapted(arguments + json.loads(os.environ[FLAGS_VARIABLE]), own), "-Clinker-plugin-lto"]
    if status := subprocess.call([rustc, *flags], close_fds=False):
        return status
    (folder,), (crate,) = _take(arguments, "--out-dir")[0], _take(arguments, "--crate-name")[0]
    stem = crate + "".join(value.partition("=")[2] for value in _take(arguments, "-C", "extra-filename=.*")[0])
    for kind in _OUTPUTS.keys() & _take(arguments, "--crate-type")[0]:  # cargo looks for the files that it asked for
        shutil.copy(os.path.join(folder, f"lib{stem}.rlib"), os.path.join(folder, _OUTPUTS[kind].format(stem)))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
