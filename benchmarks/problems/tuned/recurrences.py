"""Kernels in which each step needs earlier ones: time steps, sweeps, dynamic programming and recursion."""

import numpy as np
from numpy.random import Generator

from ..problem import Arguments, Problem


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


def tsunami(rng: Generator, n: int, steps: int) -> Arguments:
    """Oceanography: a staggered stencil, stepped in time. Lengths are in metres, and times in seconds."""
    gauges = 12
    y, x = np.indices((n, n)) / n
    return {
        "n": n,
        "steps": steps,
        "gauges": gauges,
        "dx": 1000.0,
        "dt": 12.0,
        "uplift": 2 * np.exp(-((x - 0.6) ** 2 + (y - 0.5) ** 2) / 0.02).ravel(),
        "depth": (20 + 130 * x + rng.uniform(-3, 3, size=(n, n))).ravel(),
        "gauge_cells": rng.choice(n * n, size=gauges, replace=False).astype(np.intc),
        "records": rng.normal(scale=0.2, size=steps * gauges),
    }


def soil(rng: Generator, n: int, steps: int) -> Arguments:
    """Hydrology: sweeps and solves in place. The soil is a loam; lengths are in metres, and times in days."""
    probes = 5
    return {
        "n": n,
        "steps": steps,
        "probes": probes,
        "dz": 0.02,
        "dt": 0.01,
        "saturated_conductivity": rng.uniform(0.2, 0.3, size=n),
        "alpha": rng.uniform(3.2, 4, size=n),
        "pore_index": rng.uniform(1.5, 1.6, size=n),
        "initial": np.linspace(-1, -0.5, n),
        "rain": rng.uniform(0, 0.02, size=steps),
        "probe_cells": np.linspace(1, n - 2, probes).astype(np.intc),
        "readings": rng.normal(-0.6, 0.05, size=steps * probes),
    }


def phylogeny(rng: Generator, taxa: int, sites: int) -> Arguments:
    """Evolutionary biology: recursion over a tree."""
    roots, children = list(range(taxa)), []
    for parent in range(taxa, 2 * taxa - 1):
        children.append([roots.pop(rng.integers(len(roots))) for _ in range(2)])
        roots.append(parent)
    branch_lengths = rng.uniform(0.02, 0.2, size=2 * taxa - 2)
    sequences = rng.integers(4, size=(2 * taxa - 1, sites), dtype=np.intc)
    for parent, pair in reversed(list(enumerate(children, taxa))):
        for child in pair:
            inherited = rng.random(sites) < np.exp(-branch_lengths[child])
            sequences[child, inherited] = sequences[parent, inherited]
    return {
        "taxa": taxa,
        "sites": sites,
        "branch_lengths": branch_lengths,
        "substitution": np.array([0.3, 0.2, 0.22, 0.28, 2]),
        "children": np.array(children, dtype=np.intc).ravel(),
        "sequences": sequences[:taxa].ravel(),
    }


def pulse(rng: Generator, n: int, controls: int, steps: int) -> Arguments:
    """Quantum control: dense products of complex matrices."""
    noise = rng.normal(size=(controls + 2, n, n)) + 1j * rng.normal(size=(controls + 2, n, n))
    hermitian = (noise + noise.conj().transpose(0, 2, 1)) / (4 * np.sqrt(n))
    return {
        "n": n,
        "controls": controls,
        "steps": steps,
        "dt": 0.1,
        "amplitudes": rng.uniform(-1, 1, size=steps * controls),
        "drift": hermitian[0].ravel().view(np.double),
        "couplings": hermitian[1:-1].ravel().view(np.double),
        "target": np.linalg.qr(noise[-1])[0].ravel().view(np.double),
    }


def movement(rng: Generator, states: int, n: int) -> Arguments:
    """Ecology: a serial recurrence, by dynamic programming over hidden states."""
    emissions = np.linspace([0.9, 0.2, np.pi, 0.2], [2, 3, 0, 0.8], states)  # from resting to travelling
    shape, scale, mean_turn, concentration = emissions[rng.integers(states, size=n // 10 + 1).repeat(10)[:n]].T
    return {
        "states": states,
        "n": n,
        "emissions": emissions.ravel(),
        "logits": (2.5 * np.eye(states) + rng.normal(scale=0.3, size=(states, states))).ravel(),
        "steps": scale * rng.weibull(shape),
        "turns": (mean_turn - np.log(concentration) * rng.standard_cauchy(n) + np.pi) % (2 * np.pi) - np.pi,
    }


PROBLEMS = (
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
    Problem(
        "nbody",
        ("masses", "positions", "velocities"),
        nbody,
        {"n": 48, "steps": 60},
        {"n": 200, "steps": 100},
        suffix="cpp",
    ),
    Problem("tsunami", ("uplift", "depth"), tsunami, {"n": 32, "steps": 40}, {"n": 110, "steps": 160}),
    Problem(
        "soil",
        ("saturated_conductivity", "alpha", "pore_index"),
        soil,
        {"n": 50, "steps": 70},
        {"n": 150, "steps": 700},
    ),
    Problem(
        "phylogeny",
        ("branch_lengths", "substitution"),
        phylogeny,
        {"taxa": 24, "sites": 2000},
        {"taxa": 120, "sites": 8000},
        suffix="cpp",
        array_form=False,
    ),
    Problem(
        "pulse",
        ("amplitudes",),
        pulse,
        {"n": 8, "controls": 3, "steps": 40},
        {"n": 16, "controls": 4, "steps": 200},
        suffix="cpp",
    ),
    Problem(
        "movement",
        ("emissions", "logits"),
        movement,
        {"states": 3, "n": 1500},
        {"states": 5, "n": 40_000},
        suffix="rs",
        lengths=("states", "n"),
    ),
)
