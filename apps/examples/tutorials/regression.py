"""The return to experience in a simulated panel of wages, with an effect for every worker and every firm."""

import numpy as np
import scipy.sparse

import warpsolve

random = np.random.default_rng(0)
workers, firms, rows = 20_000, 500, 100_000
worker, firm = np.arange(rows) % workers, random.integers(firms, size=rows)
skill, premium = random.normal(0, 0.3, workers), random.normal(0, 0.2, firms)
experience = random.normal(size=rows) + 2 * skill[worker]
wage = 0.05 * experience + skill[worker] + premium[firm] + random.normal(0, 0.5, rows)

pooled = warpsolve.solve(np.column_stack([experience, np.ones(rows)]), wage)
print(f"slope with no effects: {pooled.x[0]:.3f}")

dummies = [scipy.sparse.csr_array((np.ones(rows), (np.arange(rows), group))) for group in (worker, firm)]
A = scipy.sparse.hstack([experience[:, None], *dummies], "csr")
fixed = warpsolve.solve(A, wage)
print(fixed.status, fixed.method)
print(f"slope with fixed effects: {fixed.x[0]:.3f}")

damp = np.r_[np.full(workers, 0.5 / 0.3), np.full(firms, 0.5 / 0.2)]
ridge = warpsolve.solve(A[:, 1:], wage - fixed.x[0] * experience, damp=damp)
print(f"error of the worker effects, plain: {np.std(fixed.x[1:][:workers] - skill):.3f}")
print(f"error of the worker effects, ridge: {np.std(ridge.x[:workers] - skill):.3f}")
