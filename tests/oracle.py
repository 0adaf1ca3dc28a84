"""The independent answer: finite differences of a build that only clang and its linker have touched."""

import ctypes
import mmap
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import ribozyme as rz
from ribozyme import host
from ribozyme.frontend.clang import Clang

FENCE_MARGIN = 0  # bytes


def run_clang(source, *flags):
    clang = Clang(None, [])
    language = "c++" if Path(source).suffix == ".cpp" else "c"
    subprocess.run(
        [*clang.command, "-x", language, *clang.headers(language), "-w", "-fPIC", *flags, source], check=True
    )


def shared_library(source, library):
    compiled = Path(library).with_suffix(".o")
    run_clang(source, "-O1", "-fno-c++-static-destructors", "-c", "-o", compiled)
    linker = [Clang(None, []).command[0], "ld.lld", "-shared", "-Bsymbolic", "--eh-frame-hdr"]
    subprocess.run([*linker, compiled, "-o", library], check=True)


def native(source):
    """The `f(x, n)` of a source file."""
    host.process()
    with tempfile.TemporaryDirectory() as folder:
        shared_library(source, library := Path(folder, "f.so"))
        # Bound lazily, since libc++'s headers mention functions that only its own run-time library has.
        dlopen = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int)(("dlopen", host.process()))
        f = ctypes.CDLL(str(library), handle=dlopen(bytes(library), os.RTLD_LAZY)).f
    f.argtypes, f.restype = [ctypes.c_void_p, ctypes.c_long], ctypes.c_double
    return lambda x: f(x.ctypes.data, x.size)


def fenced(x):
    """Two copies of an array: one ends where a page that cannot be touched begins, and one begins where such ends."""
    page, room = mmap.PAGESIZE, -(-(x.nbytes + FENCE_MARGIN) // mmap.PAGESIZE) * mmap.PAGESIZE
    block = np.frombuffer(mmap.mmap(-1, 2 * room + page), np.uint8)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(block.ctypes.data + room), ctypes.c_size_t(page), 0) == 0
    copies = [block[start : start + x.nbytes].view(x.dtype) for start in (room - x.nbytes - FENCE_MARGIN, room + page)]
    for copy in copies:
        copy[:] = x
    return copies


def differences(f, x, step=1e-5):
    """The Jacobian of `f` at `x`, with the output's axes first."""
    columns = [
        (np.asarray(f(x + d)) - np.asarray(f(x - d))) / (2 * step) for d in step * np.eye(x.size).reshape(-1, *x.shape)
    ]
    return np.moveaxis(np.array(columns), 0, -1).reshape(np.shape(columns[0]) + x.shape)


def assert_derivatives(f, reference, points, single=False):
    """Forward mode against finite differences, and each way of running reverse mode against forward mode."""
    step, tolerance, rounding = (2.5e-3, 4e-3, 1e-4) if single else (1e-5, 1e-6, 1e-10)
    for x in points:
        before, value, wanted = x.copy(), reference(x), differences(reference, x, step)
        scale = np.abs(wanted).max()
        slopes = [rz.jvp(f)(x, x.size, tangent=unit) for unit in np.eye(x.size)]
        forward = np.array([slope for _, slope in slopes])
        np.testing.assert_allclose(forward, wanted, rtol=0, atol=tolerance * scale, equal_nan=False)

        (first, gradient), (second, pullback) = rz.value_and_grad(f)(x, x.size), rz.vjp(f)(x, x.size)
        np.testing.assert_allclose([f(x, x.size), slopes[0][0], first, second], value, rtol=rounding, equal_nan=False)
        for reverse in (gradient, pullback(1.0), pullback(-2.0) / -2):
            np.testing.assert_allclose(reverse, forward, rtol=0, atol=rounding * scale, equal_nan=False)
        np.testing.assert_array_equal(x, before)


def assert_jacobian(f, reference, x, *rest):
    """Every mode of a function of an array, against finite differences of the same function in NumPy."""
    before, value, wanted = x.copy(), reference(x), differences(reference, x)
    random = np.random.default_rng(0)
    tangent, cotangent = random.normal(size=x.shape), random.normal(size=np.shape(value))
    (first, slope), (second, pullback) = rz.jvp(f)(x, *rest, tangent=tangent), rz.vjp(f)(x, *rest)
    for found in (f(x, *rest), first, second):
        np.testing.assert_allclose(found, value, strict=bool(np.ndim(value)))
    np.testing.assert_allclose(slope, np.tensordot(wanted, tangent, x.ndim), atol=1e-7)
    for scale in (1, -2):
        gradient = np.tensordot(cotangent, wanted, cotangent.ndim)
        np.testing.assert_allclose(pullback(scale * cotangent), scale * gradient, atol=1e-7)
    if not np.ndim(value):
        np.testing.assert_allclose(rz.grad(f)(x, *rest), wanted, atol=1e-7)
    assert rz.check(f, x, *rest)
    np.testing.assert_array_equal(x, before)
