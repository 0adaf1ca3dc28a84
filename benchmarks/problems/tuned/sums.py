"""Kernels that add up independent terms: one for each item, pair or element of a mesh."""

import itertools

import numpy as np
from numpy.random import Generator

from ..problem import Arguments, Problem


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


def assimilate(rng: Generator, n: int) -> Arguments:
    """A loop bound by memory."""
    fields = ("state", "forecast", "forecast_precision", "observed", "observed_precision")
    return {"n": n} | {name: rng.uniform(0.5, 1.5, size=n) for name in fields}


def etas(rng: Generator, n: int) -> Arguments:
    """Seismology: pairs with a cut-off. Distances are in kilometres, and times in days."""
    side, duration = 500.0, 3650.0
    faults = rng.uniform(0, side, size=(25, 2))
    east, north = (faults[rng.integers(len(faults), size=n)] + rng.normal(scale=12, size=(n, 2))).T.copy()
    return {
        "n": n,
        "log_parameters": np.log([0.5 * n / (side**2 * duration), 0.2, 1.2, 0.02, 0.15, 3, 0.6]),
        "times": np.sort(rng.uniform(0, duration, size=n)),
        "east": east,
        "north": north,
        "magnitudes": rng.exponential(1 / np.log(10), size=n),
        "duration": duration,
        "area": side**2,
        "reach": 50.0,
    }


def powerflow(rng: Generator, buses: int) -> Arguments:
    """Power systems: gathers and scatters through an index table."""
    # A spanning tree, and half as many lines again to close loops. Lines join buses whose numbers are near.
    start = np.concatenate([np.arange(1, buses), rng.integers(1, buses, size=buses // 2)])
    end = start - rng.integers(1, np.minimum(start, 200) + 1)
    lines = len(start)
    admittance = 1 / (rng.uniform(0.01, 0.05, size=lines) + 1j * rng.uniform(0.05, 0.25, size=lines))
    return {
        "buses": buses,
        "lines": lines,
        "voltage": rng.uniform(0.95, 1.05, size=buses),
        "phase": rng.normal(scale=0.1, size=buses),
        "from": start.astype(np.intc),
        "to": end.astype(np.intc),
        "conductance": admittance.real.copy(),
        "susceptance": admittance.imag.copy(),
        "charging": rng.uniform(0, 0.05, size=lines),
        "line_readings": rng.normal(scale=0.5, size=2 * lines),
        "bus_readings": rng.normal(size=2 * buses),
    }


def lens(rng: Generator, elements: int, n: int) -> Arguments:
    """Optics: independent items, with small vectors and a loop that runs until it converges."""
    count, focal_length = 2 * elements, 6.0
    shapes = rng.uniform([-0.02, -1, -0.005, 0.2], [0.02, 0.5, 0.005, 0.4], size=(count, 4))
    shapes[:, 0] += np.tile([0.2, 0.2 - 1 / (0.6 * elements * focal_length)], elements)  # menisci that share the power
    shapes[-1, 3] = focal_length - shapes[:-1, 3].sum() / 2
    indices = np.ones(count + 1)
    indices[1::2] = rng.uniform(1.5, 1.7, size=elements)
    radius, azimuth = np.sqrt(rng.random(n)), rng.uniform(0, 2 * np.pi, size=n)
    rays = np.column_stack([radius * np.cos(azimuth), radius * np.sin(azimuth), rng.uniform(-0.15, 0.15, size=(n, 2))])
    return {
        "count": count,
        "n": n,
        "shapes": shapes.ravel(),
        "indices": indices,
        "rays": rays.ravel(),
        "focal_length": focal_length,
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
    Problem("assimilate", ("state",), assimilate, {"n": 200_000}, {"n": 3_000_000}, integer="long"),
    Problem("etas", ("log_parameters",), etas, {"n": 400}, {"n": 1800}),
    Problem("powerflow", ("voltage", "phase"), powerflow, {"buses": 8000}, {"buses": 120_000}),
    Problem(
        "lens",
        ("shapes", "indices"),
        lens,
        {"elements": 3, "n": 250},
        {"elements": 5, "n": 6000},
        suffix="rs",
        lengths=("count", "n"),
        array_form=False,
    ),
)
