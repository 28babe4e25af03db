"""Poisson's equation on the unit square, and then the heat equation by implicit steps."""

import numpy as np
import scipy.sparse

import warpsolve

n = 255
h = 1 / (n + 1)
A = -warpsolve.laplacian((n, n), boundary="dirichlet", spacing=h)

y, x = h * (np.indices((n, n)) + 1)
exact = np.sin(np.pi * x) * y * (1 - y)
f = np.pi**2 * exact + 2 * np.sin(np.pi * x)

solver = warpsolve.Solver(A)
steady = solver.solve(f.ravel(), shape=(n, n))
print(steady.status, steady.method, steady.precondition)
print(f"largest error: {abs(steady.x - exact).max():.1e}")

plain = solver.solve(f.ravel(), method="cg")
multigrid = solver.solve(f.ravel(), precondition="amg")
print(f"iterations: {plain.iterations} plain, {multigrid.iterations} with multigrid")

dt = 0.01
stepper = warpsolve.Solver(scipy.sparse.identity(n * n) + dt * A)
u = np.zeros(n * n)
for _ in range(20):
    u = stepper.solve(u + dt * f.ravel(), x0=u, tol=1e-8).x
print(f"share of the steady temperature: {u.max() / steady.x.max():.3f}")
