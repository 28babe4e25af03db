"""What lsqr and lsmr share: SciPy's stopping tests and results, from runs of our methods."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from warpsolve._linalg_system import (
    Run,
    System,
    Watch,
    as_vector,
    common_scalar,
    dtype_of,
    norm,
    print_ending,
    tolerance,
)


class Fit(NamedTuple):
    x: Any
    istop: int
    itn: int
    misfit: float
    normr: float
    normar: float
    norma: float
    conda: float
    normx: float
    var: Any


def least_squares(
    method: str,
    A: Any,
    b: Any,
    x0: Any,
    damp: float,
    atol: float,
    btol: float,
    conlim: float,
    limit: int,
    *,
    show: bool,
    calc_var: bool,
) -> Fit:
    b = as_vector(b, "b", A.shape[0], A)
    x0 = None if x0 is None else as_vector(x0, "x0", A.shape[1], A)
    dtype = common_scalar(dtype_of(A), b.dtype, None if x0 is None else x0.dtype)
    system = System(method, A, b, dtype)
    size, damp = norm(system.b), abs(float(damp))
    start = origin = None if x0 is None else system.vector(x0)
    if origin is not None and (damp or size == 0):
        # The change from x0 is what is damped, and fits what x0 leaves of b. A b of zeros would discard x0.
        system.b, start = system.vector(system.residual(origin)), None

    norma = math.hypot(system.matrix_norm(), damp)
    # The solver has no test with |x| in it, and a look at x costs a copy or a wait.
    between_looks = 1 if system.is_small else 10 if system.library.device is None else 50

    def fits(residual: float, x: Any) -> bool:
        return residual <= btol * size + atol * norma * norm(x)

    def run_for(iterations: int, watch: Watch = fits, every: int = between_looks) -> Run:
        goal = 0.0 if damp else max(0.0, float(btol) * size)
        return system.run(
            start, iterations, goal=goal, tol=tolerance(atol), watch=watch, every=every, damp=damp
        )

    run = run_for(limit)
    if 0 < conlim < _condition(run):
        run = _first_beyond(conlim, run, run_for)
    var = system.library.module.zeros(A.shape[1])
    if calc_var:
        run_for(run["iterations"], _variance_into(var, system, start, damp), 1)
    if show:
        print_ending(run)

    x = run["x"] if start is origin else run["x"] + origin
    misfit, normar = run["residual_norm"], run["normal_residual_norm"]
    norma = max(norma, run["matrix_norm"] or 0.0)
    normr, normx = math.hypot(misfit, damp * run["solution_norm"]), norm(x)
    if run["iterations"] == 0 and (normar == 0 or limit <= 0):
        istop = 0
    elif run["status"] == "cancelled" or fits(normr, run["x"]):
        istop = 1
    elif normar <= atol * norma * normr:
        istop = 2
    elif 0 < conlim < _condition(run):
        istop = 3
    elif run["has_answer"]:
        istop = 5 if run["stopped_by"] == "normal_residual" else 4
    else:
        istop = 7 if run["status"] == "iteration_limit" else 6
    if x0 is None:
        x = x.astype(common_scalar(x.dtype, var.dtype), copy=False)  # As SciPy's, which starts from doubles.
    return Fit(x, istop, run["iterations"], misfit, normr, normar, norma, _condition(run), normx, var)


def _condition(run: Run) -> float:
    return float(run["condition_estimate"] or 1.0)


def _first_beyond(conlim: float, last: Run, run_for: Callable[[int], Run]) -> Run:
    """By bisection: the estimate of the condition number never falls, but is known only when a run ends."""
    within = 0
    while last["iterations"] - within > 1:
        middle = (within + last["iterations"]) // 2
        run = run_for(middle)
        if _condition(run) > conlim:
            last = run
        else:
            within = middle
    return last


def _variance_into(var: Any, system: System, start: Any, damp: float) -> Watch:
    """LSQR's steps are conjugate, so once normalised their outer products sum to the inverse."""
    last = 0 if start is None else start
    rounding = 100 * np.finfo(system.dtype).eps

    def add_step(residual: float, x: Any) -> None:
        nonlocal last
        step, last = x - last, x.copy()
        if norm(step) > rounding * norm(x):
            var[...] += abs(step / math.hypot(norm(system.A.times(step)), damp * norm(step))) ** 2

    return add_step
