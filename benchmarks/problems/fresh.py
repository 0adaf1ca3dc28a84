"""Kernels from eight more fields, written from their mathematics after the optimiser was tuned, and blind to it."""

import numpy as np
from numpy.random import Generator

from .problem import Arguments, Problem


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
    Problem("etas", ("log_parameters",), etas, {"n": 400}, {"n": 1800}),
    Problem("powerflow", ("voltage", "phase"), powerflow, {"buses": 8000}, {"buses": 120_000}),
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
        "lens",
        ("shapes", "indices"),
        lens,
        {"elements": 3, "n": 250},
        {"elements": 5, "n": 6000},
        suffix="rs",
        lengths=("count", "n"),
        array_form=False,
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
