"""Recovers the rates of the model in `epidemic.c` from noisy counts, with SciPy's optimiser and our gradient."""

from pathlib import Path

import numpy as np
from scipy.optimize import minimize

import ribozyme as rz

model = rz.load(Path(__file__).with_name("epidemic.c"))
population, days, true_rates = 50_000, 90, np.array([0.9, 0.3, 0.2])

infectious = np.empty(days)
model.simulate(true_rates, population, infectious, days)
cases = np.random.default_rng(1).poisson(infectious).astype(float)

fit = minimize(
    rz.value_and_grad(model.loss, wrt="rates"),
    x0=[0.6, 0.5, 0.3],
    args=(population, cases, days),
    jac=True,
    bounds=[(0.05, 3)] * 3,
)

print(f"{'':14}{'true':>8}{'fitted':>8}")
for name, true, fitted in zip(["transmission", "onset", "recovery"], true_rates, fit.x):
    print(f"{name:14}{true:8.3f}{fitted:8.3f}")
print(f"{fit.nfev} gradients")
