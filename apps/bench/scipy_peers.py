"""Times what a Python user would otherwise try on a problem: SciPy's solvers, its sparse LU, and PyAMG."""

import contextlib
import multiprocessing
import os
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import scipy.sparse as sp
from hypre_peer import HINTS, Peer
from scipy.sparse import linalg

Solve = Callable[[Any, Any, float], Any]
Residual = Callable[[Any], float]


def by_lu(ordering: str) -> Solve:
    def solve(a: Any, b: Any, _: float) -> Any:
        if a.shape[0] != a.shape[1]:
            # A slight ridge lets a rank-deficient matrix through, and a second step takes it out again.
            normal = (a.T @ a).tocsc()
            factors = linalg.splu(
                normal + 1e-13 * sp.diags(normal.diagonal()), ordering, 0, options={"SymmetricMode": True}
            )
            x = factors.solve(a.T @ b)
            return x + factors.solve(a.T @ (b - a @ x))
        return linalg.splu(a.tocsc(), ordering, 0.01, options={"SymmetricMode": ordering != "COLAMD"}).solve(
            b
        )

    return solve


def by_krylov(method: str, scaled: bool) -> Solve:
    def solve(a: Any, b: Any, tolerance: float) -> Any:
        if method == "lsmr":
            factors = 1 / linalg.norm(a, axis=0) if scaled else np.ones(a.shape[1])
            # Its own test uses the Frobenius norm, and so would stop short of ours.
            strict = tolerance / 100
            return factors * linalg.lsmr(a @ sp.diags(factors), b, 0, strict, strict, 0, 10**6)[0]
        diagonal = np.abs(a.diagonal())
        inverse = sp.diags(1 / np.where(diagonal > 0, diagonal, 1)) if scaled else None
        strict = tolerance * (1e-5 if method == "minres" else 1)
        return getattr(linalg, method)(a, b, rtol=strict, M=inverse, maxiter=10**6)[0]

    return solve


def by_pyamg(kind: str, method: str, block_size: int) -> Solve:
    def solve(a: Any, b: Any, tolerance: float) -> Any:
        import pyamg

        if a.shape[0] != a.shape[1]:
            a, b, tolerance = (a.T @ a).tocsr(), a.T @ b, tolerance / 10
        nodal = a.tobsr((block_size, block_size)) if block_size > 1 and kind != "ruge_stuben" else a
        return getattr(pyamg, f"{kind}_solver")(nodal).solve(b, tol=tolerance, accel=method, maxiter=1000)

    return solve


def candidates(name: str, a: Any) -> dict[str, Solve]:
    is_square = a.shape[0] == a.shape[1]
    is_hermitian = is_square and abs(a - a.conj().T).max() <= 1e-12 * abs(a).max()
    is_definite = is_hermitian and a.diagonal().min() > 0
    method = "lsmr" if not is_square else "cg" if is_definite else "minres" if is_hermitian else "bicgstab"
    found = {f"{method}{', scaled' * scaled}": by_krylov(method, scaled) for scaled in (True, False)}
    for kind in ("smoothed_aggregation", "ruge_stuben"):
        accelerator = "cg" if is_definite or not is_square else "bicgstab"
        found[f"PyAMG {kind}"] = by_pyamg(kind, accelerator, HINTS.get(name, ("", 1))[1])
    return found | {f"splu {ordering}": by_lu(ordering) for ordering in ("MMD_AT_PLUS_A", "COLAMD")}


def send_time(solve: Solve, a: Any, b: Any, tolerance: float, residual: Residual, to: Connection) -> None:
    # PyAMG prints its troubles, which would spoil the table and the JSON.
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    # One that cannot take the matrix has no answer.
    with contextlib.suppress(RuntimeError, TypeError, ValueError, ArithmeticError):
        start = time.perf_counter()
        x = solve(a, b, tolerance)
        seconds = time.perf_counter() - start
        if residual(x) <= 2 * tolerance:
            to.send(seconds)


def time_scipy(
    name: str, a: Any, b: Any, tolerance: float, residual: Residual, limit: float, repeats: int
) -> Peer | None:
    """The soonest to an answer. Each runs in a process of its own, which is ended once it cannot be that."""
    import pyamg  # noqa: F401 (so that no candidate pays for importing it)

    fork = multiprocessing.get_context("fork")

    def seconds_for(solve: Solve, most: float) -> float:
        receiver, sender = fork.Pipe(duplex=False)
        process = fork.Process(target=send_time, args=(solve, a, b, tolerance, residual, sender))
        process.start()
        process.join(most + 0.3)
        process.kill()
        return float(receiver.recv()) if receiver.poll() else np.inf

    solves = candidates(name, a)
    times: dict[str, float] = {}
    for label, solve in solves.items():
        times[label] = seconds_for(solve, min([limit, *times.values()]))
    best = min(times, key=times.__getitem__)
    if times[best] == np.inf:
        return None
    return Peer(
        best, None, min([times[best]] + [seconds_for(solves[best], limit) for _ in range(repeats - 1)]), None
    )
