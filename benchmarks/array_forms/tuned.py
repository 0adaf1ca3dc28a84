"""The array forms of the tuned group."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.linalg import solve_triangular
from jax.scipy.special import ndtr

from .loops import repeat


def options(n, kind, quantity, spot, strike, expiry, volatility, rate):
    digital, side = kind == 2, jnp.where(kind == 1, -1, 1)
    time = jnp.where(expiry > 0, expiry, 1)
    deviation = volatility * jnp.sqrt(time)
    d1 = (jnp.log(spot / strike) + rate * time) / deviation + deviation / 2
    exercise = jnp.exp(-rate * time) * ndtr(side * (d1 - deviation))
    price = jnp.where(digital, exercise, side * (spot * ndtr(side * d1) - strike * exercise))
    payoff = jnp.where(digital, spot > strike, jnp.maximum(side * (spot - strike), 0))
    return (quantity * jnp.where(expiry > 0, price, payoff)).sum()


def lj(n, positions, box, cutoff):
    def potential(r):
        return 4 * (r**-12 - r**-6)

    separations = (axis[:, None] - axis for axis in positions.reshape(n, 3).T)
    r2 = sum((s - box * jnp.rint(s / box)) ** 2 for s in separations)
    near = (r2 < cutoff**2) & ~jnp.eye(n, dtype=bool)
    r = jnp.sqrt(jnp.where(near, r2, cutoff**2))  # The shifted potential is zero there.
    return (potential(r) - potential(cutoff) + (r - cutoff) * 24 * (2 * cutoff**-13 - cutoff**-7)).sum() / 2


def fem(n, nodes, corners, rest_inverses, volumes, mu, lame):
    points = nodes.reshape(-1, 3)[corners.reshape(n, 4)]
    deformation = rest_inverses.reshape(n, 3, 3) @ (points[:, 1:] - points[:, :1])
    log_volume = jnp.log((deformation[:, 0] * jnp.cross(deformation[:, 1], deformation[:, 2])).sum(axis=1))
    stretch = (deformation**2).sum(axis=(1, 2))
    return (volumes * (mu / 2 * (stretch - 3) - mu * log_volume + lame / 2 * log_volume**2)).sum()


def arm(joints, poses, geometry, angles, measured):
    def turn(a, b, angle):
        return jnp.cos(angle) * a - jnp.sin(angle) * b, jnp.sin(angle) * a + jnp.cos(angle) * b

    def link(tip, parameters):
        (length, twist, height, offset), angle = parameters
        x, y, z = tip
        y, z = turn(y, z, twist)
        return (*turn(x + length, y, angle + offset), z + height), None

    # From the last link to the first, so that only a point is carried. Unrolled, XLA's fusion makes it far slower.
    links = (geometry.reshape(joints, 4), angles.reshape(poses, joints).T)
    tip, _ = lax.scan(link, (jnp.zeros(poses),) * 3, links, reverse=True)
    return ((jnp.stack(tip) - measured.reshape(poses, 3).T) ** 2).sum()


def mlp(layers, width, batch, weights, biases, inputs, targets):
    x = inputs.reshape(batch, width)
    for layer, (weight, bias) in enumerate(zip(weights.reshape(layers, width, width), biases.reshape(layers, width))):
        x = (jnp.tanh(x) if layer else x) @ weight + bias
    return ((x - targets.reshape(batch, width)) ** 2).sum() / batch


def heat(n, steps, dt, initial, source, target):
    source = source.reshape(n, n)[1:-1, 1:-1]

    @jax.checkpoint  # Keeps one grid for each step, not every intermediate.
    def step(u):
        here, neighbours = u[1:-1, 1:-1], (u[:-2, 1:-1], u[2:, 1:-1], u[1:-1, :-2], u[1:-1, 2:])
        inflow = sum((1 + 0.5 * ((here + other) / 2) ** 2) * (other - here) for other in neighbours)
        return u + jnp.pad(dt * (inflow + source - 1e-4 * here**4), 1)

    return ((repeat(step, initial.reshape(n, n), steps).ravel() - target) ** 2).sum() / 2


def cholesky(n, covariance, y):
    lower = jnp.tril(covariance.reshape(n, n))
    factor = jnp.linalg.cholesky(lower + jnp.tril(lower, -1).T, symmetrize_input=False)
    z = solve_triangular(factor, y, lower=True)
    return 0.5 * n * np.log(2 * np.pi) + jnp.log(jnp.diag(factor)).sum() + 0.5 * z @ z


def assimilate(n, state, forecast, forecast_precision, observed, observed_precision):
    return (forecast_precision * (state - forecast) ** 2 + observed_precision * (state - observed) ** 2).sum() / 2


def nbody(n, steps, dt, softening, masses, positions, velocities):
    @jax.checkpoint  # Keeps the state of each step, not every pair.
    def step(state):
        x, v = state
        x += dt / 2 * v
        separations = x[:, None, :] - x[:, :, None]
        r2 = sum(s**2 for s in separations) + softening**2
        v += dt * (masses * lax.rsqrt(r2) ** 3 * separations).sum(axis=2)
        return x + dt / 2 * v, v

    x, _ = repeat(step, (positions.reshape(n, 3).T, velocities.reshape(n, 3).T), steps)
    return (masses * x**2).sum()


def etas(n, log_parameters, times, east, north, magnitudes, duration, area, reach):
    background, productivity, alpha, c, p, d, q = jnp.exp(log_parameters) + np.array([0, 0, 0, 0, 1, 0, 1])
    offspring = productivity * jnp.exp(alpha * magnitudes)
    r2 = (east[:, None] - east) ** 2 + (north[:, None] - north) ** 2
    near = jnp.tri(n, k=-1, dtype=bool) & (r2 <= reach**2)
    decay = jnp.exp(-p * jnp.log(1 + jnp.abs(times[:, None] - times) / c) - q * jnp.log(1 + r2 / d**2))
    rates = background + (p - 1) / c * (q - 1) / (np.pi * d**2) * (jnp.where(near, decay, 0) @ offspring)
    within = (1 - (1 + (duration - times) / c) ** (1 - p)) * (1 - (1 + reach**2 / d**2) ** (1 - q))
    return background * area * duration + offspring @ within - jnp.log(rates).sum()


def powerflow(buses, lines, voltage, phase, i, j, g, b, charging, line_readings, bus_readings):
    vi, vj, angle, shunt = voltage[i], voltage[j], phase[i] - phase[j], b + charging / 2
    c, s = vi * vj * jnp.cos(angle), vi * vj * jnp.sin(angle)
    sent = jnp.stack([g * vi**2 - g * c - b * s, -shunt * vi**2 + b * c - g * s], axis=1)
    returned = jnp.stack([g * vj**2 - g * c + b * s, -shunt * vj**2 + b * c + g * s], axis=1)
    injected = jnp.zeros((buses, 2)).at[i].add(sent).at[j].add(returned)
    return ((sent.ravel() - line_readings) ** 2).sum() + ((injected.ravel() - bus_readings) ** 2).sum()


def tsunami(n, steps, gauges, dx, dt, uplift, depth, gauge_cells, records):
    depth = depth.reshape(n, n)

    def accelerate(along, across, slope, column):
        return (along - dt * 9.81 * slope) / (1 + dt * 2.5e-3 * jnp.sqrt(along**2 + across**2 + 0.05**2) / column)

    def centred(w):
        return (w[1:, 1:] + w[1:, :-1] + w[:-1, 1:] + w[:-1, :-1]) / 4

    @jax.checkpoint  # Keeps three grids for each step, not every intermediate.
    def step(state, _):
        eta, u, v = state  # The velocities are those of the inner faces.
        walls_x, walls_y = ((0, 0), (1, 1)), ((1, 1), (0, 0))
        water = depth + eta
        column_x, column_y = (water[:, 1:] + water[:, :-1]) / 2, (water[1:] + water[:-1]) / 2
        u = accelerate(u, centred(jnp.pad(v, walls_y)), jnp.diff(eta, axis=1) / dx, column_x)
        v = accelerate(v, centred(jnp.pad(u, walls_x)), jnp.diff(eta, axis=0) / dx, column_y)
        outflow = jnp.diff(jnp.pad(column_x * u, walls_x), axis=1) + jnp.diff(jnp.pad(column_y * v, walls_y), axis=0)
        eta -= dt / dx * outflow
        return (eta, u, v), eta.ravel()[gauge_cells]

    _, heights = lax.scan(step, (uplift.reshape(n, n), jnp.zeros((n, n - 1)), jnp.zeros((n - 1, n))), length=steps)
    return ((heights.ravel() - records) ** 2).sum() / 2


def soil(n, steps, probes, dz, dt, saturated_conductivity, alpha, pore_index, initial, rain, probe_cells, readings):
    m = 1 - 1 / pore_index

    def step(head, inflow):
        suction = (-alpha * head) ** pore_index
        saturation, drained = (1 + suction) ** -m, suction / (1 + suction)
        storage = -0.35 * (pore_index - 1) * saturation * drained / head * dz / dt
        conductivity = saturated_conductivity * jnp.sqrt(saturation) * (1 - drained**m) ** 2
        faces = (conductivity[:-1] + conductivity[1:]) / 2
        above, below = jnp.pad(faces, (1, 0)) / dz, jnp.pad(faces, (0, 1)) / dz
        right = storage * head - jnp.diff(jnp.concatenate([inflow[None], faces, conductivity[-1:]]))
        head = lax.linalg.tridiagonal_solve(-above, storage + above + below, -below, right[:, None])[:, 0]
        return head, head[probe_cells]

    return ((lax.scan(step, initial, rain)[1].ravel() - readings) ** 2).sum() / 2


def pulse(n, controls, steps, dt, amplitudes, drift, couplings, target):
    drift, couplings, target = (lax.complex(a[::2], a[1::2]) for a in (drift, couplings, target))
    hamiltonians = drift + amplitudes.reshape(steps, controls) @ couplings.reshape(controls, n * n)

    def evolve(gate, hamiltonian):
        term = gate
        for order in range(1, 9):
            term = -1j * dt / order * (hamiltonian @ term)
            gate += term
        return gate, None

    gate, _ = lax.scan(evolve, jnp.eye(n, dtype=complex), hamiltonians.reshape(steps, n, n))
    return 1 - jnp.abs(jnp.vdot(target, gate)) ** 2 / n**2


def movement(states, n, emissions, logits, steps, turns):
    shape, scale, mean_turn, rho = emissions.reshape(states, 4).T
    switches = jax.nn.softmax(logits.reshape(states, states))
    power = (steps[:, None] / scale) ** shape
    of_steps = shape / steps[:, None] * power * jnp.exp(-power)
    of_turns = (1 - rho**2) / (2 * np.pi * (1 + rho**2 - 2 * rho * jnp.cos(turns[:, None] - mean_turn)))

    def observe(belief, density):
        joint = belief @ switches * density
        return joint / joint.sum(), joint.sum()

    return jnp.log(lax.scan(observe, jnp.full(states, 1 / states), of_steps * of_turns)[1]).sum()
