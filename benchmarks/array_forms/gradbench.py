"""The array forms of GradBench's problems."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.special import logsumexp, multigammaln

from .loops import repeat


def gmm(d, k, n, alpha, mu, icf, x, gamma, m):
    icf = icf.reshape(k, -1)
    log_det = icf[:, :d].sum(axis=1)
    q = jnp.zeros((k, d, d)).at[:, *np.tril_indices(d, -1)].set(icf[:, d:]) + jnp.exp(icf[:, :d, None]) * jnp.eye(d)
    # Q (x - mu) as Q x - Q mu, so that all the work is in one large matrix product.
    whitened = (x.reshape(n, d) @ q.reshape(k * d, d).T).reshape(n, k, d) - (q * mu.reshape(k, 1, d)).sum(axis=2)
    terms = alpha + log_det - 0.5 * (whitened**2).sum(axis=2)
    likelihood = logsumexp(terms, axis=1).sum() - n * logsumexp(alpha) - 0.5 * n * d * np.log(2 * np.pi)
    freedom = d + m + 1
    constant = k * (freedom * d * jnp.log(gamma / np.sqrt(2)) - multigammaln(freedom / 2, d))
    return likelihood + constant + m * log_det.sum() - 0.5 * gamma**2 * (q**2).sum()


def ba(n, cameras, points, weights, camera_of, point_of, features):
    rotation, position, focal, principal, k1, k2 = jnp.split(cameras.reshape(-1, 11)[camera_of], [3, 6, 7, 9, 10], 1)
    v = points.reshape(-1, 3)[point_of] - position
    angle_squared = (rotation**2).sum(axis=1, keepdims=True)
    angle = jnp.sqrt(jnp.where(angle_squared == 0, 1, angle_squared))
    axis, c, s = rotation / angle, jnp.cos(angle), jnp.sin(angle)
    turned = v * c + jnp.cross(axis, v) * s + axis * (axis * v).sum(axis=1, keepdims=True) * (1 - c)
    seen = jnp.where(angle_squared == 0, v + jnp.cross(rotation, v), turned)
    uv = seen[:, :2] / seen[:, 2:]
    r2 = (uv**2).sum(axis=1, keepdims=True)
    errors = uv * focal * (1 + k1 * r2 + k2 * r2**2) + principal - features.reshape(n, 2)
    return ((weights[:, None] * errors) ** 2).sum() + ((1 - weights**2) ** 2).sum()


def lstm(layers, length, width, params, outer, initial, sequence):
    params, outer, sequence = params.reshape(layers, 2, 4, width), outer.reshape(3, width), sequence.reshape(-1, width)

    def predict(states, y):
        advanced = []
        for (weight, bias), (hidden, cell) in zip(params, states):
            forget, inward, out, candidate = jnp.stack([y, hidden, y, hidden]) * weight + bias
            cell = cell * jax.nn.sigmoid(forget) + jax.nn.sigmoid(inward) * jnp.tanh(candidate)
            y = jax.nn.sigmoid(out) * jnp.tanh(cell)
            advanced.append((y, cell))
        return advanced, y

    _, outputs = lax.scan(
        predict, [tuple(state) for state in initial.reshape(layers, 2, width)], sequence[:-1] * outer[0]
    )
    return -(sequence[1:] * jax.nn.log_softmax(outputs * outer[1] + outer[2])).mean()


def kmeans(n, k, d, points, centroids):
    points, centroids = points.reshape(n, d), centroids.reshape(k, d)
    return (points**2).sum() + ((centroids**2).sum(axis=1) - 2 * points @ centroids.T).min(axis=1).sum()


def ode(n, steps, x):
    h = 2 / steps

    def slope(y):
        return x * jnp.concatenate([jnp.ones(1), y[:-1]])

    def step(y):
        k1 = slope(y)
        k2 = slope(y + h / 2 * k1)
        k3 = slope(y + h / 2 * k2)
        return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(y + h * k3))

    return repeat(step, jnp.ones(n), steps).sum()


def llsq(n, m, x):
    t = -1 + 2 * jnp.arange(n) / (n - 1)
    return ((jnp.sign(t) - jnp.polyval(x[::-1], t, unroll=m)) ** 2).sum() / 2


def lse(n, x):
    return logsumexp(x)
