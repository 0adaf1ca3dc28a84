"""The array forms of the fresh group."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from .loops import repeat


def cardiac(n, layers, leads, samples, substeps, dt, diffusivity, threshold, stimulus, lead_fields, electrograms):
    diffusivity, a, u = (field.reshape(layers, n, n) for field in (diffusivity, threshold, stimulus))
    faces = [lax.slice_in_dim(diffusivity, 0, -1, axis=k) + jnp.diff(diffusivity, axis=k) / 2 for k in range(3)]

    @jax.checkpoint  # Keeps the state of each step, not every intermediate.
    def step(state):
        u, v, _ = state
        current = sum(jnp.diff(faces[k] * jnp.diff(u, axis=k), axis=k, prepend=0.0, append=0.0) for k in range(3))
        excitation = current + 8 * u * (u - a) * (1 - u) - u * v
        return u + dt * excitation, v - dt * (0.002 + 0.2 * v / (u + 0.3)) * (v + 8 * u * (u - a - 1)), current

    def sample(state, _):
        state = repeat(step, state, substeps)
        return state, lead_fields.reshape(leads, -1) @ state[2].ravel()

    _, signals = lax.scan(sample, (u, jnp.zeros_like(u), jnp.zeros_like(u)), length=samples)
    return ((signals.ravel() - electrograms) ** 2).sum() / 2


def tomography(n, lines, activity, attenuation, starts, pixels, lengths, efficiency, background, counts, smoothing):
    def roughness(a, b):
        return ((a - b) ** 2 / (a + b + 2 * jnp.sqrt((a - b) ** 2 + 0.05**2))).sum()

    line_of = jnp.zeros_like(pixels).at[starts[1:-1]].add(1).cumsum()
    emitted, depth = (
        jax.ops.segment_sum(lengths * image[pixels], line_of, lines, indices_are_sorted=True)
        for image in (activity, attenuation)
    )
    expected, image = efficiency * emitted * jnp.exp(-depth) + background, activity.reshape(n, n)
    prior = roughness(image[:, :-1], image[:, 1:]) + roughness(image[:-1], image[1:])
    return (expected - counts * jnp.log(expected)).sum() + smoothing * prior


def unmix(bins, sources, frames, log_spectra, log_gains, power, noise_floor, continuity):
    log_gains = log_gains.reshape(sources, frames)
    model = jnp.exp(log_spectra.reshape(bins, sources)) @ jnp.exp(log_gains)
    ratio = power.reshape(bins, frames) / (model + noise_floor)
    return (ratio - jnp.log(ratio) - 1).sum() + continuity * (jnp.diff(log_gains) ** 2).sum()


def wing(strips, rows, chords, twists, stations, sweep, attack):
    def edges(offset):
        """The inboard and outboard points of each panel, at this fraction of its length."""
        aft = chords[:, None] * ((np.arange(rows) + offset) / rows - 0.25)
        y, twist = stations[:, None] + jnp.zeros(rows), twists[:, None]
        points = jnp.stack([y * jnp.tan(sweep) + aft * jnp.cos(twist), y, -aft * jnp.sin(twist)])
        return points[:, :-1].reshape(3, -1), points[:, 1:].reshape(3, -1)

    (inboard, outboard), control = edges(0.25), sum(edges(0.75)) / 2
    up = jnp.cross(control - inboard, outboard - inboard, axis=0)
    normal = up / jnp.linalg.norm(up, axis=0)

    def horseshoes(left, right):
        (ax, ay, az), (bx, by, bz) = ([c[:, None] - e for c, e in zip(control, end)] for end in (left, right))
        nx, ny, nz = normal[:, :, None]
        ra, rb = jnp.sqrt(ax**2 + ay**2 + az**2), jnp.sqrt(bx**2 + by**2 + bz**2)
        triple = nx * (ay * bz - az * by) + ny * (az * bx - ax * bz) + nz * (ax * by - ay * bx)
        bound = triple * (ra + rb) / (ra * rb * (ra * rb + ax * bx + ay * by + az * bz))
        return (bound + (nz * by - ny * bz) / (rb * (rb - bx)) - (nz * ay - ny * az) / (ra * (ra - ax))) / (4 * np.pi)

    mirror = np.array([[1], [-1], [1]])
    influence = horseshoes(inboard, outboard) + horseshoes(mirror * outboard, mirror * inboard)
    circulation = jnp.linalg.solve(influence, -normal[0] * jnp.cos(attack) - normal[2] * jnp.sin(attack))
    load, shed_at, widths = circulation.reshape(strips, rows).sum(axis=1), stations[1:], jnp.diff(stations)
    downwash = shed_at / (np.pi * (shed_at**2 - (shed_at - widths / 2)[:, None] ** 2)) @ -jnp.diff(load, append=0.0)
    return 2 * np.pi * stations[-1] ** 2 * (load * downwash) @ widths / (2 * load @ widths) ** 2


def radar(n, dt, log_noise, initial, plots):
    process_noise, sensor_noise = (jnp.diag(part) for part in jnp.split(jnp.exp(2 * log_noise), [5]))

    def scan(belief, plot):
        (x, y, speed, heading, turn), covariance = belief
        east, north = dt * jnp.cos(heading), dt * jnp.sin(heading)
        motion = jnp.eye(5).at[:2, 2:4].set(jnp.array([[east, -speed * north], [north, speed * east]])).at[3, 4].set(dt)
        x, y = x + speed * east, y + speed * north
        state = jnp.stack([x, y, speed, heading + dt * turn, turn])
        covariance = motion @ covariance @ motion.T + process_noise

        r = jnp.sqrt(x**2 + y**2)
        sensor = jnp.array([[x / r, y / r, 0, 0, 0], [-y / r**2, x / r**2, 0, 0, 0]])
        innovation = plot - jnp.stack([r, jnp.arctan2(y, x)])
        (a, b), (c, d) = sensor @ covariance @ sensor.T + sensor_noise
        precision = jnp.array([[d, -b], [-c, a]]) / (a * d - b * c)
        gain = covariance @ sensor.T @ precision
        kept = jnp.eye(5) - gain @ sensor
        belief = state + gain @ innovation, kept @ covariance @ kept.T + gain @ sensor_noise @ gain.T
        return belief, jnp.log(a * d - b * c) + innovation @ precision @ innovation

    return lax.scan(scan, (initial, process_noise), plots.reshape(n, 2))[1].sum() / 2


def survival(n, p, coefficients, covariates, days, died, ridge):
    scores = covariates.reshape(n, p) @ coefficients
    hazards, group = jnp.exp(scores), (jnp.diff(days, prepend=days[0]) != 0).cumsum()

    def by_day(values):
        return jax.ops.segment_sum(values, group, n, indices_are_sorted=True)

    deaths = by_day(died)
    share = (died.cumsum() - died - (deaths.cumsum() - deaths)[group]) / jnp.maximum(deaths[group], 1).astype(float)
    at_risk = by_day(hazards).cumsum()[group] - died * share * by_day(died * hazards)[group]
    return (died * (jnp.log(at_risk) - scores)).sum() + ridge / 2 * coefficients @ coefficients
