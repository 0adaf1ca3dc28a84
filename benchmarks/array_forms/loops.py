"""The loop that array forms of every group share."""

from jax import lax


def repeat(step, state, times):
    return lax.scan(lambda state, _: (step(state), None), state, length=times)[0]
