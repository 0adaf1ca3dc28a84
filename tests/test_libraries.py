"""Programs over libraries that others wrote. `libraries/packages.txt` lists the Debian packages that they need."""

import ctypes
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pytest
from oracle import differences, native

import ribozyme as rz
from ribozyme.frontend.clang import Clang

FOLDER = Path(__file__).parent / "libraries"
QUICK = ["camera_reprojection.cpp", "chemostat_yield.cpp", "road_network_delay", "thin_film_reflectance"]
QUICK += sorted(path.name for path in FOLDER.glob("std_*"))
EXPORT = """
#[no_mangle] pub unsafe extern "C" fn native(x: *const f64) -> f64 { f(std::slice::from_raw_parts(x, 12)) }
"""


def pytest_generate_tests(metafunc):
    every = sorted(path.name for path in FOLDER.glob("[a-z]*") if path.suffix != ".txt")
    metafunc.parametrize("name", every if metafunc.config.getoption("all_libraries") else QUICK)


def cxx(path, scratch):
    if Clang(None, []).headers("c++"):
        pytest.skip("needs libstdc++'s headers")
    for header in re.findall(r"#include <(\S+[/.]\S+)>", path.read_text()):
        if not Path("/usr/include", header).exists():
            pytest.skip(f"needs <{header}>")
    return rz.load(path).f, (12,), native(path)


def rust(path, scratch):
    if not shutil.which("rustc"):
        pytest.skip("needs rustc")
    subprocess.run(
        ["rustc", "--edition=2021", "--crate-type=cdylib", "-Awarnings", path, "-o", scratch / "f.so"], check=True
    )
    reference = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_long)(("f", ctypes.CDLL(scratch / "f.so")))
    return rz.load(path, flags=["-Copt-level=0"]).f, (12,), lambda x: reference(x.ctypes.data, 12)


def crate(path, scratch):
    for name in tomllib.loads((path / "Cargo.toml").read_text())["dependencies"]:
        if not shutil.which("cargo") or not any(Path("/usr/share/cargo/registry").glob(f"{name}-*")):
            pytest.skip(f"needs cargo and Debian's package of the crate {name}")
    shutil.copytree(FOLDER / ".cargo", scratch / ".cargo")
    ours, theirs = (shutil.copytree(path, scratch / name) for name in ("ours", "theirs"))
    (theirs / "src/lib.rs").write_text((path / "src/lib.rs").read_text() + EXPORT)
    subprocess.run(["cargo", "rustc", "-q", "--crate-type=cdylib"], cwd=theirs, check=True)
    (library,) = theirs.glob("target/debug/*.so")
    reference = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p)(("native", ctypes.CDLL(str(library))))
    return rz.load(ours / "Cargo.toml").f, (), lambda x: reference(x.ctypes.data)


def test_against_the_native_build(name, tmp_path):
    f, rest, reference = {".cpp": cxx, ".rs": rust, "": crate}[Path(name).suffix](FOLDER / name, tmp_path)
    x, direction = np.random.default_rng(3).uniform(0.5, 1.5, (2, 12))
    wanted, (value, gradient) = differences(reference, x), rz.value_and_grad(f)(x, *rest)
    np.testing.assert_allclose(value, reference(x), rtol=1e-9)
    np.testing.assert_allclose(gradient, wanted, rtol=0, atol=1e-6 * np.abs(wanted).max())
    slope = rz.jvp(f)(x, *rest, tangent=direction)[1]
    np.testing.assert_allclose(slope, gradient @ direction, rtol=0, atol=1e-9 * np.abs(wanted).max())
