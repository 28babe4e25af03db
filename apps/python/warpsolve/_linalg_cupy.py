"""Where CuPy's solvers differ from SciPy's.

Each function here has CuPy's arguments, and calls ours with SciPy's. Keywords that only SciPy has pass
through.
"""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from warpsolve._libraries import is_instance

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
Solve = Callable[..., Any]


def on_cupy(variant: Solve) -> Callable[[Callable[Arguments, Returned]], Callable[Arguments, Returned]]:
    """Sends the calls whose b is CuPy's through `variant`, on b's device."""

    def decorate(solve: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
        @functools.wraps(solve)
        def dispatch(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
            b: Any = args[1] if len(args) > 1 else kwargs.get("b")
            if not is_instance(b, "cupy", "ndarray"):
                return solve(*args, **kwargs)
            with b.device:
                result: Returned = variant(solve, *args, **kwargs)
            return result

        return dispatch

    return decorate


def square(solve: Solve, A: Any, b: Any, x0: Any = None, **options: Any) -> Any:
    # These are the spellings of CuPy 13.
    if "tol" in options:
        options["rtol"] = options.pop("tol")
    if options.get("atol", 0) is None:
        del options["atol"]
    return solve(A, _in_precision_of(A, b), x0, **options)


def gmres(
    solve: Solve,
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    restart: int | None = None,
    maxiter: int | None = None,
    callback: Callable[[Any], object] | None = None,
    callback_type: str | None = None,
    **options: Any,
) -> Any:
    """maxiter counts iterations, rounded up to whole cycles, and the callback comes once in a cycle."""
    if callback_type not in (None, "x", "pr_norm"):
        raise ValueError(
            f"callback_type is {callback_type!r}, but must be 'x' or 'pr_norm' with CuPy's arrays"
        )
    restart = max(1, min(20 if restart is None else restart, b.size))
    cycles = -(-(10 * b.size if maxiter is None else maxiter) // restart)
    flat = _in_precision_of(A, b).ravel()

    def report_residual(x: Any) -> None:
        assert callback is not None
        callback((abs(flat - A @ x) ** 2).sum() ** 0.5 / (abs(flat) ** 2).sum() ** 0.5)

    if callback is not None and callback_type == "x":
        callback(0 * flat if x0 is None else x0.ravel().copy())
    each = callback if callback is None or callback_type == "x" else report_residual
    x, info = square(
        solve, A, b, x0, restart=restart, maxiter=cycles, callback=each, callback_type="x", **options
    )
    return x, info * restart


def minres(
    solve: Solve,
    A: Any,
    b: Any,
    x0: Any = None,
    shift: float = 0.0,
    tol: float = 1e-5,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Any], object] | None = None,
    check: bool = False,
    **options: Any,
) -> Any:
    options.setdefault("rtol", tol)
    x, info = square(
        solve, A, b, x0, shift=shift, maxiter=maxiter, M=M, callback=callback, check=check, **options
    )
    return (x.astype("float64") if x.dtype == "float32" else x), info


def lsqr(solve: Solve, A: Any, b: Any, *args: Any, **options: Any) -> Any:
    """CuPy's takes only A and b, and is a direct solver. So that call is solved to rounding level."""
    if args or options:
        return solve(A, b, *args, **options)
    return solve(A, b, atol=0, btol=0, conlim=0, iter_lim=max(100_000, 10 * b.size))


def lsmr(
    solve: Solve,
    A: Any,
    b: Any,
    x0: Any = None,
    damp: float | None = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float | None = 1e8,
    maxiter: int | None = None,
    **options: Any,
) -> Any:
    limit = 5 * min(A.shape) if maxiter is None else maxiter
    x, *rest = solve(
        A, b, damp or 0.0, atol, btol, 1e8 if conlim is None else conlim, limit, x0=x0, **options
    )
    return x.astype("complex128" if x.dtype.kind == "c" else "float64", copy=False), *rest


def _in_precision_of(A: Any, b: Any) -> Any:
    """CuPy casts b to A's dtype. We keep its imaginary parts, though."""
    letter = getattr(getattr(A, "dtype", None), "char", "?")
    if letter not in "fdFD":
        return b
    return b.astype(letter.upper() if b.dtype.kind == "c" else letter, copy=False)
