"""Total-variation denoising as a cone program, by an interior-point method made of warpsolve's two halves.

    minimise 1/2 x'Px + q'x   subject to   A x + s = b,   s in the cones

Each step of Mehrotra's predictor-corrector method solves two systems with one KKT matrix.
"""

import argparse
import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

import warpsolve


@dataclass(frozen=True)
class Program:
    """The rows of A are the equalities, the inequalities and then the second-order cones."""

    p: Any
    q: Any
    a: Any
    b: Any
    zero: int
    nonnegative: int
    sizes: list[int]

    def objective(self, x: Any) -> float:
        return float(x @ (self.p @ x) / 2 + self.q @ x)


def denoising(side: int, weight: float = 0.1) -> Program:
    """Over a picture u >= 0 that keeps its mean, and a bound t on each pixel's gradient: x = (u, t)."""
    i, j = np.indices((side, side)) / side
    clean = 0.6 * (np.hypot(i - 0.4, j - 0.4) < 0.25) + 0.4 * ((i > 0.55) & (j > 0.3))
    noisy = (clean + 0.1 * np.random.default_rng(0).standard_normal(clean.shape)).ravel()
    n, one = side * side, sp.identity(side)
    step = sp.diags([np.r_[-np.ones(side - 1), 0], np.ones(side - 1)], [0, 1])
    by_kind = sp.bmat([[None, sp.identity(n)], [sp.kron(step, one), None], [sp.kron(one, step), None]], "csr")
    by_pixel = by_kind[np.arange(3 * n).reshape(3, n).T.ravel()]
    mean = np.r_[np.ones(n), np.zeros(n)] / side
    return Program(
        p=sp.diags(np.r_[np.ones(n), np.zeros(n)], format="csr"),
        q=np.r_[-noisy, np.full(n, weight)],
        a=sp.vstack([sp.csr_matrix(mean), -sp.eye(n, 2 * n), -by_pixel], "csr"),
        b=np.r_[noisy.sum() / side, np.zeros(4 * n)],
        zero=1,
        nonnegative=n,
        sizes=[3] * n,
    )


class Kkt:
    """[P, A'; A, -W W], whose pattern stays the same, so that the solver keeps its plan and its ordering."""

    def __init__(self, program: Program, cones: warpsolve.Cones, xp: Any, sparse: Any) -> None:
        offsets, columns = cones.scaling_pattern()
        self.cones, self.xp, self.unknowns = cones, xp, program.a.shape[1]
        self.size = self.unknowns + len(offsets) - 1
        fixed = sp.bmat([[program.p, program.a.T], [program.a, None]], "coo")
        rows = np.r_[fixed.row, self.unknowns + np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))]
        places = sp.csr_matrix(
            (np.arange(1.0, len(rows) + 1), (rows, np.r_[fixed.col, self.unknowns + columns]))
        )
        self.order = xp.asarray(places.data.astype(int) - 1)
        self.values = xp.asarray(np.r_[fixed.data, np.zeros(len(columns))])
        self.of_scaling = self.values[fixed.nnz :]
        self.matrix = sparse.csr_matrix(places)
        self.solver: warpsolve.Solver | None = None

    def update(self, scaling: Any) -> None:
        self.cones.scaling_values(scaling, out=self.of_scaling)
        self.of_scaling *= -1
        self.matrix.data[:] = self.values[self.order]
        if self.solver is None:
            self.solver = warpsolve.Solver(self.matrix, backend=self.cones.backend)  # type: ignore[arg-type]
        else:
            self.solver.replace_values(self.matrix)

    def solve(self, first: Any, second: Any) -> tuple[Any, Any]:
        assert self.solver is not None
        end = len(first) + len(second)
        right = self.xp.concatenate([first, second, self.xp.zeros(self.size - end)])
        with warnings.catch_warnings():
            # Near the optimum, the matrix is ill-conditioned by design. The next residual shows what matters.
            warnings.simplefilter("ignore", warpsolve.SolveWarning)
            found = self.solver.solve(
                right, method="bicgstab", precondition="ilu", tol=1e-9, max_iterations=10
            )
        # Ten iterations may leave a step inexact, which later steps correct. Any other failure leaves no step.
        if not found.has_answer and found.status != "iteration_limit":
            raise RuntimeError(f"the KKT solve ended with {found.status}: {' '.join(found.warnings)}")
        return found.x[: len(first)], found.x[len(first) : end]


def minimise(program: Program, backend: str = "cpu", tolerance: float = 1e-8) -> tuple[Any, int]:
    """Returns x and the number of steps."""
    xp: Any = np
    sparse: Any = sp
    if backend == "cuda":
        import cupy as xp  # type: ignore[no-redef]
        from cupyx.scipy import sparse  # type: ignore[no-redef]
    options: dict[str, Any] = {"zero": program.zero, "nonnegative": program.nonnegative, "backend": backend}
    cones = warpsolve.Cones(program.sizes, **options)
    kkt = Kkt(program, cones, xp, sparse)
    p, a, q, b = (
        sparse.csr_matrix(program.p),
        sparse.csr_matrix(program.a),
        *map(xp.asarray, (program.q, program.b)),
    )
    norm = xp.linalg.norm

    e = cones.identity(b)
    kkt.update(cones.nt_scaling(e, e)[0])
    x, z = kkt.solve(-q, b)
    s = cones.shift_inside(cones.jordan_product(e, -z))  # The product zeroes the equalities' slacks.
    z = cones.shift_inside(z)
    for steps in range(100):
        dual, primal, gap = p @ x + q + a.T @ z, a @ x + s - b, float(s @ z)
        scale = max(1.0, abs(float(x @ (p @ x) / 2 + q @ x)))
        if max(norm(dual) / (1 + norm(q)), norm(primal) / (1 + norm(b)), gap / scale) <= tolerance:
            return (x if xp is np else x.get()), steps
        scaling, scaled = cones.nt_scaling(s, z)
        kkt.update(scaling)
        target = -cones.jordan_product(scaled, scaled)
        for is_predictor in (True, False):
            shift = cones.scaling_product(scaling, cones.jordan_divide(scaled, target))
            dx, dz = kkt.solve(-dual, -primal - shift)
            ds = cones.jordan_product(e, -primal - a @ dx)
            step = min(1.0, 0.99 * cones.max_step(s, ds), 0.99 * cones.max_step(z, dz))
            if is_predictor:
                bend = cones.jordan_product(
                    cones.inverse_scaling_product(scaling, ds), cones.scaling_product(scaling, dz)
                )
                target += (1 - step) ** 3 * gap / cones.count * e - bend
        x, s, z = x + step * dx, s + step * ds, z + step * dz
    raise RuntimeError("did not converge")


def by_clarabel(program: Program) -> tuple[Any, int]:
    import clarabel

    cones = [clarabel.ZeroConeT(program.zero), clarabel.NonnegativeConeT(program.nonnegative)]
    cones += map(clarabel.SecondOrderConeT, program.sizes)
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    found = clarabel.DefaultSolver(
        sp.triu(program.p, format="csc"), program.q, program.a.tocsc(), program.b, cones, settings
    ).solve()
    if found.status != clarabel.SolverStatus.Solved:
        raise RuntimeError(f"Clarabel ended with {found.status}")
    return np.array(found.x), found.iterations


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--side", type=int, default=317, help="pixels along the picture, which has a cone for each"
    )
    parser.add_argument(
        "--backend", choices=("cpu", "cuda", "clarabel"), default="cpu", help="cuda needs CuPy"
    )
    arguments = parser.parse_args()
    program = denoising(arguments.side)
    start = time.perf_counter()
    x, steps = (
        by_clarabel(program) if arguments.backend == "clarabel" else minimise(program, arguments.backend)
    )
    print(
        f"objective {program.objective(x):.10g} after {steps} steps, in {time.perf_counter() - start:.1f} s"
    )


if __name__ == "__main__":
    main()
