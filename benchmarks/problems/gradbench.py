"""GradBench's problems."""

import numpy as np
from numpy.random import Generator

from .problem import Arguments, Problem


def gmm(rng: Generator, d: int, k: int, n: int) -> Arguments:
    return {
        "d": d,
        "k": k,
        "n": n,
        "alpha": rng.normal(size=k),
        "mu": rng.uniform(size=k * d),
        "icf": rng.normal(scale=0.2, size=k * d * (d + 1) // 2),
        "x": rng.normal(size=n * d),
        "gamma": 1.5,
        "m": 2,
    }


def ba(rng: Generator, cameras: int, points: int, n: int) -> Arguments:
    # The cameras stand well back from the points, so that no depth is near zero.
    typical_camera = [0, 0, 0, 0, 0, -10, 5, 0, 0, 0, 0]
    return {
        "n": n,
        "cameras": rng.normal(typical_camera, 0.1, size=(cameras, len(typical_camera))).ravel(),
        "points": rng.uniform(-2, 2, size=3 * points),
        "weights": rng.uniform(0.5, 1.5, size=n),
        "camera_of": rng.integers(cameras, size=n, dtype=np.intc),
        "point_of": rng.integers(points, size=n, dtype=np.intc),
        "features": rng.normal(size=2 * n),
    }


def lstm(rng: Generator, layers: int, length: int, width: int) -> Arguments:
    return {
        "layers": layers,
        "length": length,
        "width": width,
        "params": rng.uniform(-1, 1, size=8 * layers * width),
        "outer": rng.uniform(-1, 1, size=3 * width),
        "initial": rng.uniform(-1, 1, size=2 * layers * width),
        "sequence": rng.integers(2, size=length * width).astype(float),
    }


def kmeans(rng: Generator, n: int, k: int, d: int) -> Arguments:
    # Distinct clusters keep the points off the boundaries, where finite differences would straddle a kink.
    centroids = rng.normal(size=(k, d))
    points = centroids[rng.integers(k, size=n)] + rng.normal(scale=0.2, size=(n, d))
    return {"n": n, "k": k, "d": d, "points": points.ravel(), "centroids": centroids.ravel()}


def ode(rng: Generator, n: int, steps: int) -> Arguments:
    return {"n": n, "steps": steps, "x": rng.uniform(size=n)}


def llsq(rng: Generator, n: int, m: int) -> Arguments:
    return {"n": n, "m": m, "x": rng.uniform(-1, 1, size=m)}


def lse(rng: Generator, n: int) -> Arguments:
    return {"n": n, "x": rng.normal(size=n)}


def det(rng: Generator, n: int) -> Arguments:
    return {"n": n, "a": rng.uniform(-1, 1, size=n * n)}


PROBLEMS = (
    Problem("gmm", ("alpha", "mu", "icf"), gmm, {"d": 10, "k": 5, "n": 200}, {"d": 20, "k": 25, "n": 2000}),
    Problem(
        "ba",
        ("cameras", "points", "weights"),
        ba,
        {"cameras": 20, "points": 1000, "n": 5000},
        {"cameras": 300, "points": 60_000, "n": 300_000},
    ),
    Problem(
        "lstm",
        ("params", "outer"),
        lstm,
        {"layers": 2, "length": 128, "width": 14},
        {"layers": 4, "length": 4096, "width": 14},
    ),
    Problem("kmeans", ("centroids",), kmeans, {"n": 3000, "k": 10, "d": 16}, {"n": 20_000, "k": 100, "d": 32}),
    Problem("ode", ("x",), ode, {"n": 500, "steps": 50}, {"n": 10_000, "steps": 200}),
    Problem("llsq", ("x",), llsq, {"n": 10_000, "m": 32}, {"n": 400_000, "m": 32}, integer="long"),
    Problem("lse", ("x",), lse, {"n": 100_000}, {"n": 5_000_000}, integer="long"),
    Problem("det", ("a",), det, {"n": 7}, {"n": 9}, array_form=False),
)
