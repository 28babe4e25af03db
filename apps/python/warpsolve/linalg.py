"""The iterative solvers of scipy.sparse.linalg and cupyx.scipy.sparse.linalg, run by warpsolve.

Change the import line and nothing else. The signatures here are SciPy's; a call whose b is an array of CuPy's
has CuPy's arguments and results instead. docs/scipy.md lists what differs from the originals.
"""

import warnings
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np

from warpsolve import _linalg_cupy as cupy_variant
from warpsolve._linalg_cupy import on_cupy
from warpsolve._linalg_fit import least_squares
from warpsolve._linalg_system import (
    Run,
    System,
    Watch,
    as_map,
    as_vector,
    common_scalar,
    dtype_of,
    norm,
    print_ending,
    tolerance,
)

__all__ = ["bicgstab", "cg", "gmres", "lsmr", "lsqr", "minres"]

Callback = Callable[[Any], object]

_LONGEST_CYCLE = 1000
_BREAKDOWN = -10


@on_cupy(cupy_variant.square)
def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback | None = None,
) -> tuple[Any, int]:
    """Solves A x = b by conjugate gradients, for a Hermitian definite A. Returns x and info.

    It stops once |b - A x| <= max(rtol |b|, atol), and info is then 0. Otherwise info is maxiter, which is
    10 n by default. M approximates the inverse of A, and callback is given each iterate.
    """
    system, start = _square_system("cg", A, b, x0, M)
    goal, watch = _goal(system, rtol, atol), _iterates_to(callback)
    limit = 10 * system.A.rows if maxiter is None else maxiter
    run = _run_hermitian(system, "bicgstab", start, limit, goal=goal, watch=watch)
    # SciPy's goes on where A proves indefinite, and often arrives.
    if run["status"] == "breakdown" and run["method"] == "cg":
        run = system.run(run["x"], limit - run["iterations"], method="minres", goal=goal, watch=watch)
    return run["x"], 0 if _is_solved(system, run, goal) else limit


@on_cupy(cupy_variant.square)
def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback | None = None,
) -> tuple[Any, int]:
    """Solves A x = b by BiCGSTAB, for a square A. It is as cg, but a breakdown makes info negative."""
    system, start = _square_system("bicgstab", A, b, x0, M)
    goal = _goal(system, rtol, atol)
    limit = 10 * system.A.rows if maxiter is None else maxiter
    run = system.run(start, limit, goal=goal, watch=_iterates_to(callback), needs_first_step=True)
    return run["x"], 0 if _is_solved(system, run, goal) else _failure(run, limit)


@on_cupy(cupy_variant.gmres)
def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback | None = None,
    callback_type: Literal["x", "pr_norm", "legacy"] | None = None,
) -> tuple[Any, int]:
    """Solves A x = b by GMRES, for a square A. It stops as cg does, and returns x and info.

    maxiter counts cycles of `restart` iterations, which are 20 by default. With callback_type "x", callback
    is given the iterate after each cycle. With "pr_norm" it is given |M r| / |b| after each iteration.
    "legacy" is the same, except that maxiter then counts iterations.
    """
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise ValueError(f"callback_type is {callback_type!r}, but must be 'x', 'pr_norm' or 'legacy'")
    if callback is not None and callback_type is None:
        message = "gmres was called without specifying `callback_type`, so 'legacy' is assumed, as in SciPy"
        warnings.warn(message, DeprecationWarning, stacklevel=3)
    system, start = _square_system("gmres", A, b, x0, M)
    goal = _goal(system, rtol, atol)
    maxiter = 10 * system.A.rows if maxiter is None else maxiter
    restart = int(min(20 if restart is None else restart, max(1, system.A.rows)))
    limit, watch, every = maxiter * restart, None, 1
    if callback is not None and callback_type == "x":
        watch, every = _iterates_to(callback), restart
    elif callback is not None:
        watch = _residuals_to(callback, system)
        limit = limit if callback_type == "pr_norm" else maxiter
    cycle = min(restart, _LONGEST_CYCLE)
    run = system.run(start, limit, goal=goal, watch=watch, every=every, restart=cycle)
    x, residual_norm = run["x"], run["residual_norm"]
    if system.M and not residual_norm <= goal:
        # Ours is preconditioned on the right, and a singular M stalls it or leads it astray. SciPy's is
        # preconditioned on the left, and then still finds an x with M A x = M b.
        has_strayed = not residual_norm <= 1.01 * norm(system.b if start is None else system.residual(start))
        if has_strayed:
            x = 0 * system.b if start is None else start
        if has_strayed or run["status"] == "breakdown":
            left = limit if has_strayed else limit - run["iterations"]
            x = x + system.left_preconditioned(x).run(None, left, goal=0, restart=cycle)["x"]
            residual_norm = norm(system.residual(x))
    if residual_norm > goal and run["status"] in ("converged", "precision_limit"):
        x, residual_norm = system.refined(x, limit - run["iterations"], goal, restart=cycle)
    if callback is not None and run["iterations"] % every:
        callback(x.copy())  # The last cycle ended early.
    return x, 0 if residual_norm <= goal else maxiter


@on_cupy(cupy_variant.minres)
def minres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback | None = None,
    show: bool = False,
    check: bool = False,
) -> tuple[Any, int]:
    """Solves (A - shift I) x = b by MINRES, for a Hermitian A and a positive definite M. Returns x and info.

    It stops once |r| <= rtol |b| or, if there is no solution, |A r| <= rtol |A| |r|. maxiter is 5 n by
    default. With check=True, an A or M that is not Hermitian is a ValueError. show=True prints how the solve
    ended.
    """
    system, start = _square_system("minres", A, b, x0, M, shift)
    for products in (system.A, system.M) if check else ():
        if products and not products.is_hermitian():
            raise ValueError(f"{products.name} is non-symmetric, but minres needs a Hermitian one")
    goal, watch = _goal(system, rtol, 0), _iterates_to(callback)
    limit = 5 * system.A.rows if maxiter is None else maxiter
    run = _run_hermitian(system, "gmres", start, limit, goal=goal, tol=tolerance(rtol), watch=watch)
    if show:
        print_ending(run)
    if run["has_answer"]:
        return run["x"], 0
    # SciPy's tests are weaker, and may hold for a run that ended early.
    x, slack = run["x"], rtol * system.matrix_norm()
    r = system.residual(x)
    z = system.M.times(r) if system.M else r
    if norm(r) <= slack * norm(x) or norm(system.A.times(z)) <= slack * norm(z):
        return x, 0
    return x, _failure(run, limit)


@on_cupy(cupy_variant.lsqr)
def lsqr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    iter_lim: int | None = None,
    show: bool = False,
    calc_var: bool = False,
    x0: Any = None,
) -> tuple[Any, int, int, float, float, float, float, float, float, Any]:
    """Minimises |A x - b|^2 + damp^2 |x - x0|^2 by LSQR, in at most iter_lim iterations (2 n by default).

    Returns x, istop, itn, r1norm, r2norm, anorm, acond, arnorm, xnorm and var. r1norm is |b - A x|, and
    r2norm includes the damping. With calc_var=True, var estimates the diagonal of (A^H A + damp^2 I)^-1. The
    rest are as for lsmr.
    """
    A = as_map(A, "A")
    limit = 2 * A.shape[1] if iter_lim is None else iter_lim
    fit = least_squares("lsqr", A, b, x0, damp, atol, btol, conlim, limit, show=show, calc_var=calc_var)
    return (
        fit.x,
        fit.istop,
        fit.itn,
        fit.misfit,
        fit.normr,
        fit.norma,
        fit.conda,
        fit.normar,
        fit.normx,
        fit.var,
    )


@on_cupy(cupy_variant.lsmr)
def lsmr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    maxiter: int | None = None,
    show: bool = False,
    x0: Any = None,
) -> tuple[Any, int, int, float, float, float, float, float]:
    """Minimises |A x - b|^2 + damp^2 |x - x0|^2 by LSMR, in at most maxiter iterations (min(m, n) by
    default).

    Returns x, istop, itn, normr, normar, norma, conda and normx, where the damping counts as rows of A and r.
    istop is 0 if the start is the solution, 1 if |r| <= btol |b| + atol |A| |x|, 2 if |A^H r| <= atol |A|
    |r|, and 3 if conda has passed conlim. It is 4, 5 or 6 where rounding ended those tests, and 7 at the
    iteration limit.
    """
    A = as_map(A, "A")
    limit = min(A.shape) if maxiter is None else maxiter
    fit = least_squares("lsmr", A, b, x0, damp, atol, btol, conlim, limit, show=show, calc_var=False)
    return fit.x, fit.istop, fit.itn, fit.normr, fit.normar, fit.norma, fit.conda, fit.normx


def _square_system(method: str, A: Any, b: Any, x0: Any, M: Any, shift: float = 0) -> tuple[System, Any]:
    """And its start, which is None for zero."""
    if M is None and hasattr(A, "psolve"):
        M = SimpleNamespace(shape=A.shape, matvec=A.psolve)
    A, M = as_map(A, "A"), None if M is None else as_map(M, "M")
    rows, cols = A.shape
    if rows != cols:
        raise ValueError(f"expected a square matrix, but A has the shape {(rows, cols)}")
    if M is not None and tuple(M.shape) != (rows, cols):
        raise ValueError(f"A and M have different shapes: {(rows, cols)} and {tuple(M.shape)}")
    b = as_vector(b, "b", rows, A)
    # M's precision has no say, but its products must fit.
    of_m = np.dtype("complex64") if getattr(getattr(M, "dtype", None), "kind", "") == "c" else None
    system = System(method, A, b, common_scalar(dtype_of(A), b.dtype, of_m), M=M, shift=shift)
    if not isinstance(x0, str):
        return system, None if x0 is None else system.vector(as_vector(x0, "x0", cols, A))
    if x0 != "Mb":
        raise ValueError(f"x0 is {x0!r}, but must be an array or 'Mb'")
    return system, system.M.times(system.b) if system.M else system.b


def _goal(system: System, rtol: float, atol: Any) -> float:
    if atol is None or isinstance(atol, str) or not atol >= 0:
        raise ValueError(f"atol is {atol!r}, but must be a number that is not negative")
    return max(float(atol), float(rtol) * norm(system.b))


def _run_hermitian(system: System, general: str, start: Any, limit: int, **options: Any) -> Run:
    """SciPy lets a matrix pass that Dirichlet rows, say, have made unsymmetric. `general` solves that."""
    try:
        return system.run(start, limit, **options)
    except ValueError as error:
        if not str(error).startswith(
            (f"{system.method} needs a symmetric", f"{system.method} needs a Hermitian")
        ):
            raise
    return system.run(start, limit, method=general, **options)


def _is_solved(system: System, run: Run, goal: float) -> bool:
    """SciPy trusts its recurrences, which fall on when the true residual has reached rounding level."""
    residual, size = run["residual_norm"], run["rhs_norm"]
    if residual <= goal:
        return True
    if run["status"] == "iteration_limit" or not residual <= size / 10:
        return False
    epsilon = float(np.finfo(system.dtype).eps)
    return bool(residual <= 10 * epsilon * (system.matrix_norm() * run["solution_norm"] + size))


def _failure(run: Run, limit: int) -> int:
    return limit if run["status"] == "iteration_limit" else _BREAKDOWN


def _iterates_to(callback: Callback | None) -> Watch | None:
    if callback is None:
        return None

    def report(residual: float, x: Any) -> None:
        callback(x.copy())

    return report


def _residuals_to(callback: Callback, system: System) -> Watch:
    """Our GMRES is preconditioned on the right, and so does not know |M r| itself."""
    size, M = norm(system.b), system.M

    def report(residual: float, x: Any) -> None:
        callback(np.float64((norm(M.times(system.residual(x))) if M else residual) / size))

    return report
