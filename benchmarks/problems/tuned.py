"""Kernels from twelve fields, one for each shape of loop, which were at hand while the optimiser was tuned."""

import itertools

import numpy as np
from numpy.random import Generator

from .problem import Arguments, Problem


def lattice(side: int) -> np.ndarray:
    """The integer points of a cube, one in each row."""
    return np.indices((side, side, side)).reshape(3, -1).T


def options(rng: Generator, n: int) -> Arguments:
    """A reduction over independent items, with branches and special functions."""
    return {
        "n": n,
        "kind": rng.integers(3, size=n, dtype=np.intc),
        "quantity": rng.uniform(-1, 2, size=n),
        "spot": rng.uniform(80, 120, size=n),
        "strike": 5.0 * rng.integers(16, 25, size=n),
        "expiry": rng.integers(1, 37, size=n) / 12,
        "volatility": rng.uniform(0.15, 0.5, size=n),
        "rate": 0.03,
    }


def lj(rng: Generator, side: int) -> Arguments:
    """Pairs with a cut-off."""
    spacing = 1.1  # the density of a liquid
    positions = spacing * lattice(side) + rng.uniform(-0.1, 0.1, size=(side**3, 3))
    return {"n": side**3, "positions": positions.ravel(), "box": spacing * side, "cutoff": 2.5}


def fem(rng: Generator, side: int) -> Arguments:
    """Gathers through an index table."""
    rest = lattice(side) + rng.uniform(-0.1, 0.1, size=(side**3, 3))
    # A cube is cut into six tetrahedra, one for each path along its edges between two opposite corners.
    strides = (side * side, side, 1)
    paths = np.array([np.cumsum([0, *order]) for order in itertools.permutations(strides)])
    corners = ((lattice(side - 1) @ strides)[:, None, None] + paths).reshape(-1, 4)
    edges = rest[corners[:, 1:]] - rest[corners[:, :1]]
    return {
        "n": len(corners),
        "nodes": (rest * [1.2, 0.95, 0.9] + rng.uniform(-0.05, 0.05, size=rest.shape)).ravel(),
        "corners": corners.astype(np.intc).ravel(),
        "rest_inverses": np.linalg.inv(edges).ravel(),
        "volumes": np.abs(np.linalg.det(edges)) / 6,
        "mu": 1.0,
        "lambda": 4.0,
    }


def arm(rng: Generator, joints: int, poses: int) -> Arguments:
    """Small matrices and vectors, passed by value."""
    return {
        "joints": joints,
        "poses": poses,
        "geometry": rng.uniform([0.1, -1.6, 0, -0.1], [0.5, 1.6, 0.3, 0.1], size=(joints, 4)).ravel(),
        "angles": rng.uniform(-np.pi, np.pi, size=poses * joints),
        "measured": rng.normal(scale=0.5, size=3 * poses),
    }


def kepler(rng: Generator, planets: int, n: int) -> Arguments:
    """An inner loop that runs until it converges."""
    return {
        "planets": planets,
        "n": n,
        "elements": rng.uniform([5, 20, 0.05, 0, 0], [50, 400, 0.7, 6, 6], size=(planets, 5)).ravel(),
        "times": np.sort(rng.uniform(0, 1000, size=n)),
        "velocities": rng.normal(scale=30, size=n),
        "errors": rng.uniform(1, 3, size=n),
    }


def mlp(rng: Generator, layers: int, width: int, batch: int) -> Arguments:
    """Dense matrix products."""
    return {
        "layers": layers,
        "width": width,
        "batch": batch,
        "weights": rng.normal(scale=width**-0.5, size=layers * width * width),
        "biases": rng.normal(scale=0.1, size=layers * width),
        "inputs": rng.normal(size=batch * width),
        "targets": rng.normal(size=batch * width),
    }


def heat(rng: Generator, n: int, steps: int) -> Arguments:
    """A nonlinear stencil, stepped in time. It is stable for any number of steps."""
    return {
        "n": n,
        "steps": steps,
        "dt": 0.1,
        "initial": rng.uniform(0.5, 1.5, size=n * n),
        "source": rng.uniform(0, 2e-4, size=n * n),
        "target": rng.uniform(0.5, 1, size=n * n),
    }


def cholesky(rng: Generator, n: int) -> Arguments:
    """A factorisation and a solve, in place."""
    sites = rng.uniform(0, 10, size=n)
    covariance = np.exp(-np.abs(sites[:, None] - sites)) + np.eye(n)
    return {"n": n, "covariance": covariance.ravel(), "y": rng.normal(size=n)}


def dtw(rng: Generator, n: int, m: int) -> Arguments:
    """Dynamic programming."""
    return {
        "n": n,
        "m": m,
        "x": np.sin(np.linspace(0, 12, n)) + rng.normal(scale=0.2, size=n),
        "y": np.sin(12 * np.linspace(0, 1, m) ** 1.3) + rng.normal(scale=0.2, size=m),
        "gamma": 1.0,
    }


def garch(rng: Generator, n: int) -> Arguments:
    """A serial recurrence."""
    return {
        "n": n,
        "returns": rng.standard_t(6, size=n),
        "mean": np.array([0.05, 0.3, -0.2]),
        "volatility": np.array([0.1, 0.1, 0.8]),
    }


def assimilate(rng: Generator, n: int) -> Arguments:
    """A loop bound by memory."""
    fields = ("state", "forecast", "forecast_precision", "observed", "observed_precision")
    return {"n": n} | {name: rng.uniform(0.5, 1.5, size=n) for name in fields}


def nbody(rng: Generator, n: int, steps: int) -> Arguments:
    """Particles, stepped in time."""
    return {
        "n": n,
        "steps": steps,
        "dt": 0.01,
        "softening": 0.2,
        "masses": rng.uniform(0.5, 1.5, size=n) / n,
        "positions": rng.normal(size=3 * n),
        "velocities": rng.normal(scale=0.3, size=3 * n),
    }


PROBLEMS = (
    Problem("options", ("spot", "volatility"), options, {"n": 5000}, {"n": 200_000}),
    Problem("lj", ("positions",), lj, {"side": 7}, {"side": 14}),
    Problem("fem", ("nodes",), fem, {"side": 13}, {"side": 40}, suffix="rs", lengths=("n",)),
    Problem(
        "arm", ("geometry", "angles"), arm, {"joints": 7, "poses": 1000}, {"joints": 7, "poses": 30_000}, suffix="cpp"
    ),
    Problem(
        "kepler",
        ("elements",),
        kepler,
        {"planets": 3, "n": 600},
        {"planets": 5, "n": 12_000},
        suffix="rs",
        lengths=("planets", "n"),
        array_form=False,
    ),
    Problem(
        "mlp",
        ("weights", "biases"),
        mlp,
        {"layers": 3, "width": 48, "batch": 96},
        {"layers": 4, "width": 192, "batch": 384},
        suffix="cpp",
    ),
    Problem("heat", ("initial", "source"), heat, {"n": 64, "steps": 80}, {"n": 256, "steps": 200}),
    Problem("cholesky", ("covariance", "y"), cholesky, {"n": 130}, {"n": 450}),
    Problem(
        "dtw",
        ("x", "y"),
        dtw,
        {"n": 90, "m": 80},
        {"n": 550, "m": 500},
        suffix="rs",
        lengths=("n", "m"),
        array_form=False,
    ),
    Problem("garch", ("mean", "volatility"), garch, {"n": 30_000}, {"n": 2_000_000}, array_form=False),
    Problem("assimilate", ("state",), assimilate, {"n": 200_000}, {"n": 3_000_000}, integer="long"),
    Problem(
        "nbody",
        ("masses", "positions", "velocities"),
        nbody,
        {"n": 48, "steps": 60},
        {"n": 200, "steps": 100},
        suffix="cpp",
    ),
)
