"""Kernels from eight more fields, written from their mathematics and blind to the optimiser."""

import numpy as np
from numpy.random import Generator

from .problem import Arguments, Problem


def cardiac(rng: Generator, n: int, layers: int, samples: int) -> Arguments:
    """Cardiology: a stencil in three dimensions, stepped in time. The wave starts from one corner."""
    leads = 4
    cells = np.indices((layers, n, n)).reshape(3, -1).T
    electrodes = rng.uniform([layers + 1, 0, 0], [layers + 3, n, n], size=(leads, 3))
    return {
        "n": n,
        "layers": layers,
        "leads": leads,
        "samples": samples,
        "substeps": 10,
        "dt": 0.06,
        "diffusivity": rng.uniform(0.8, 1.2, size=len(cells)),
        "threshold": rng.uniform(0.1, 0.15, size=len(cells)),
        "stimulus": 1 / (1 + (np.linalg.norm(cells, axis=1) / 5) ** 6),
        "lead_fields": (1 / np.linalg.norm(cells - electrodes[:, None], axis=2)).ravel(),
        "electrograms": rng.normal(scale=0.3, size=samples * leads),
    }


def rna(rng: Generator, n: int) -> Arguments:
    """Molecular biology: dynamic programming over the spans of a sequence."""
    strength = np.array([0.6, 1.5, 1.5, 0.3, 0.6, 0.3])  # of AU, CG, GC, GU, UA and UG
    return {
        "n": n,
        "bases": rng.integers(4, size=n, dtype=np.intc),
        "stacking": (-strength[:, None] - strength + rng.normal(scale=0.1, size=(6, 6))).ravel(),
        "loops": np.array([5, 1.5, 0.5, 4, 0.5, 1.1]),
        "pairing": rng.normal(scale=0.2, size=n),
    }


def flash(rng: Generator, m: int, n: int) -> Arguments:
    """Chemical engineering: independent items, with nested loops that run until they converge."""
    boiling_points, shift = np.linspace(300, 420, m), -45
    slopes = 9.3 * (boiling_points + shift)
    temperatures, feeds = rng.uniform(340, 370, size=n), rng.dirichlet(np.full(m, 8), size=n)
    saturation = np.exp(9.3 - slopes / (temperatures[:, None] + shift))
    bubble, dew = (feeds * saturation).sum(axis=1), 1 / (feeds / saturation).sum(axis=1)
    pressures = np.sqrt(bubble * dew)  # well inside the range where there are two phases
    vapours = feeds * saturation / (saturation + pressures[:, None]) * rng.lognormal(sigma=0.03, size=(n, m))
    return {
        "m": m,
        "n": n,
        "energies": rng.uniform(-30, 150, size=m * m),
        "antoine": np.column_stack([np.full(m, 9.3), slopes, np.full(m, shift)]).ravel(),
        "volumes": rng.uniform(60, 110, size=m),
        "temperatures": temperatures,
        "pressures": pressures,
        "feeds": feeds.ravel(),
        "vapours": (vapours / vapours.sum(axis=1, keepdims=True)).ravel(),
    }


def tomography(rng: Generator, n: int, views: int) -> Arguments:
    """Medical imaging: gathers through a sparse matrix. Lengths are in centimetres."""
    pixel, centres = 30 / n, np.arange(n) - (n - 1) / 2
    sizes, pixels, lengths = [], [], []
    for angle in np.linspace(0, np.pi, views, endpoint=False):
        # A line takes the nearest pixel in each row, or in each column if it crosses more of those.
        c, s = np.cos(angle), np.sin(angle)
        major, minor, (stride, other_stride) = (c, s, (1, n)) if abs(c) > abs(s) else (s, c, (n, 1))
        nearest = np.rint((centres[:, None] - minor * centres) / major + (n - 1) / 2).astype(np.intc)
        inside = (nearest >= 0) & (nearest < n)
        sizes.append(inside.sum(axis=1))
        pixels.append((nearest * stride + np.arange(n, dtype=np.intc) * other_stride)[inside])
        lengths.append(np.full(inside.sum(), pixel / abs(major)))
    body = (np.hypot(centres[:, None] / 0.35, centres / 0.45) < n).ravel()
    return {
        "n": n,
        "lines": views * n,
        "activity": np.where(body, 8, 0.5) * rng.uniform(0.7, 1.3, size=n * n),
        "attenuation": np.where(body, 0.096, 0.002) * rng.uniform(0.9, 1.1, size=n * n),
        "starts": np.cumsum(np.concatenate([[0], *sizes]), dtype=np.intc),
        "pixels": np.concatenate(pixels),
        "lengths": np.concatenate(lengths),
        "efficiency": rng.uniform(0.8, 1.2, size=views * n),
        "background": rng.uniform(1, 3, size=views * n),
        "counts": rng.poisson(25, size=views * n).astype(np.double),
        "smoothing": 0.1,
    }


def unmix(rng: Generator, bins: int, sources: int, frames: int) -> Arguments:
    """Audio processing: a dense matrix product of low rank."""
    log_spectra = rng.normal(size=(bins, sources)) - np.linspace(0, 4, bins)[:, None]
    log_gains = np.sin(rng.uniform(0.02, 0.3, size=(sources, 1)) * np.arange(frames))
    return {
        "bins": bins,
        "sources": sources,
        "frames": frames,
        "log_spectra": (log_spectra + rng.normal(scale=0.3, size=log_spectra.shape)).ravel(),
        "log_gains": (log_gains + rng.normal(scale=0.3, size=log_gains.shape)).ravel(),
        "power": rng.exponential(np.exp(log_spectra) @ np.exp(log_gains)).ravel(),
        "noise_floor": 1e-3,
        "continuity": 0.5,
    }


def wing(rng: Generator, strips: int, rows: int) -> Arguments:
    """Aerodynamics: all pairs, with small vectors, and then a dense solve in place. Lengths are in metres."""
    return {
        "strips": strips,
        "rows": rows,
        "chords": np.linspace(5, 1.5, strips + 1) + rng.normal(scale=0.01, size=strips + 1),
        "twists": np.linspace(0.03, -0.03, strips + 1) + rng.normal(scale=0.001, size=strips + 1),
        "stations": np.linspace(0, 16, strips + 1),
        "sweep": 0.4,
        "attack": 0.07,
    }


def radar(rng: Generator, n: int) -> Arguments:
    """Navigation: a serial recurrence of small matrices. The ship circles to the east, so bearings never wrap."""
    dt = 2.5
    times = dt * np.arange(n + 2)
    track = 4000 + 900 * np.exp(0.008j * times) + 120 * np.exp(-0.0131j * times)  # metres east and north
    velocity = (track[1] - track[0]) / dt
    plots = np.column_stack([np.abs(track), np.angle(track)])[1:-1] + rng.normal(scale=[10, 0.004], size=(n, 2))
    return {
        "n": n,
        "dt": dt,
        "log_noise": np.log([1, 1, 0.1, 0.01, 0.001, 12, 0.005]),
        "initial": np.array([track[0].real, track[0].imag, abs(velocity), np.angle(velocity), 0.01]),
        "plots": plots.ravel(),
    }


def survival(rng: Generator, n: int, p: int) -> Arguments:
    """Biostatistics: one pass over a large table, and then running sums over groups of uneven size."""
    covariates, effects = rng.normal(size=(n, p)), rng.normal(scale=p**-0.5, size=p)
    lifetimes, followed = rng.exponential(3000 * np.exp(-covariates @ effects)), rng.uniform(30, 3650, size=n)
    days = np.ceil(np.minimum(lifetimes, followed)).astype(np.intc)
    order = np.argsort(-days, kind="stable")
    return {
        "n": n,
        "p": p,
        "coefficients": effects / 2,
        "covariates": covariates[order].ravel(),
        "days": days[order],
        "died": (lifetimes < followed)[order].astype(np.intc),
        "ridge": 1.0,
    }


PROBLEMS = (
    Problem(
        "cardiac",
        ("diffusivity", "threshold"),
        cardiac,
        {"n": 14, "layers": 4, "samples": 8},
        {"n": 36, "layers": 8, "samples": 30},
    ),
    Problem("rna", ("stacking", "loops", "pairing"), rna, {"n": 42}, {"n": 140}, array_form=False),
    Problem("flash", ("energies", "antoine"), flash, {"m": 4, "n": 120}, {"m": 8, "n": 4000}, array_form=False),
    Problem("tomography", ("activity", "attenuation"), tomography, {"n": 56, "views": 60}, {"n": 180, "views": 200}),
    Problem(
        "unmix",
        ("log_spectra", "log_gains"),
        unmix,
        {"bins": 129, "sources": 16, "frames": 150},
        {"bins": 513, "sources": 48, "frames": 1200},
    ),
    Problem("wing", ("chords", "twists"), wing, {"strips": 20, "rows": 4}, {"strips": 50, "rows": 8}, suffix="cpp"),
    Problem("radar", ("log_noise",), radar, {"n": 1200}, {"n": 50_000}, suffix="cpp"),
    Problem(
        "survival",
        ("coefficients",),
        survival,
        {"n": 16_000, "p": 12},
        {"n": 350_000, "p": 24},
        suffix="rs",
        lengths=("n", "p"),
    ),
)
