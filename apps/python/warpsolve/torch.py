"""A solve that PyTorch can differentiate. Importing this module imports PyTorch; warpsolve itself does not."""

import dataclasses
import math
from numbers import Real
from typing import Any, Unpack

import numpy as np
import torch

import warpsolve
from warpsolve._adjoint import Entries, Objective, pull_back
from warpsolve._operators import is_operator
from warpsolve._options import AllOptions, SolverOptions, given_options
from warpsolve._solver import _warned

__all__ = ["solve"]

_NOT_SMOOTH = "x is not a smooth function of the data under it. damp, prior and smooth are differentiable"
_STOPS_EARLY = "it stops short of the minimiser, which is what the gradient is of. Loosen tol instead"
_REFUSED = {
    **dict.fromkeys(("l1", "tv", "lower", "upper", "cones", "prox"), _NOT_SMOOTH),
    **dict.fromkeys(("iterations", "noise", "subsets"), _STOPS_EARLY),
    "dampings": "repeat b's column, and give damp a value for each",
}
_DIFFERENTIABLE = ("damp", "prior", "x0")

# gradcheck divides differences of x by a step of 1e-6, and the usual tolerance leaves them too rough for that.
_DOUBLE_TOLERANCE = 1e-13


def solve(A: Any, b: torch.Tensor, **options: Unpack[AllOptions]) -> warpsolve.Result[torch.Tensor]:
    """As warpsolve.solve, with an x that is differentiable in b, prior, damp and the values of A.

    A is a dense or sparse tensor. It may also be a prepared Solver or any other matrix, which is then a
    constant. `weights`, `smooth` and `real` are constants too. The gradient is that of the exact minimiser, by
    the implicit function theorem; `backward` raises RuntimeError if this solve or its own has no answer.
    """
    chosen = given_options(options, AllOptions.__optional_keys__)
    if not isinstance(b, torch.Tensor):
        raise TypeError(f"b must be a tensor, not this {type(b).__name__}")
    _refuse_what_has_no_gradient(chosen)
    setup = {name: chosen.pop(name) for name in SolverOptions.__optional_keys__ if name in chosen}
    if isinstance(A, warpsolve.Solver) and setup:
        raise TypeError(f"{', '.join(sorted(setup))} must be given when the Solver is made")
    with torch.no_grad():
        solver = A if isinstance(A, warpsolve.Solver) else warpsolve.Solver(A, like=b, **setup)
        result = _warned(_minimise(solver, b, chosen))
    inputs = (A, b, *map(chosen.get, _DIFFERENTIABLE))
    if not any(map(_wants_gradient, inputs)):
        return result

    # PyTorch itself takes the gradients back through these reshapings, and sums over what they repeat.
    rows, cols = solver.shape
    count = len(result.columns)
    x = result.x.reshape(cols, count)
    b = b.reshape(rows, count).to(getattr(torch, solver.dtype.name))
    precision = b.dtype.to_real()
    solver._image(chosen, is_shaped=False)  # An operator may be what gives the shape.

    def table(name: str, length: int) -> torch.Tensor:
        return _as_table(chosen.get(name, 0.0), length, count, b.device, precision)

    entries = None if is_operator(A) else Entries.of(A, b.device, solver.dtype.name)
    objective = Objective(
        solver=solver,
        entries=entries,
        weights=table("weights", rows).clone() if "weights" in chosen else None,
        options=chosen,
        setup=setup,
        result=dataclasses.replace(result, x=None),
    )
    damp = _as_table(chosen.get("damp", 0.0), cols, count, b.device, precision, may_span_columns=True)
    prior = table("prior", cols)
    start = table("x0", cols) if "x0" in chosen else prior
    values = None if entries is None else entries.values
    tracked = _Minimiser.apply(objective, x, values, b, damp, prior, start)
    return dataclasses.replace(result, x=tracked.reshape(result.x.shape))


def _minimise(solver: warpsolve.Solver, b: torch.Tensor, options: dict[str, Any]) -> warpsolve.Result[Any]:
    if "tol" in options or np.finfo(solver.dtype).bits == 32:
        return solver._solve(b, dict(options))
    result = solver._solve(b, options | {"tol": _DOUBLE_TOLERANCE})
    if any(column.status == "precision_limit" for column in result.columns):
        # Nobody asked for so much, so x is judged by the usual tolerance.
        judged = solver._solve(b, options | {"x0": result.x})
        return dataclasses.replace(judged, iterations=result.iterations + judged.iterations)
    return result


def _wants_gradient(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.requires_grad and torch.is_grad_enabled()


def _refuse_what_has_no_gradient(options: dict[str, Any]) -> None:
    def refuse(term: str, reason: str) -> None:
        raise ValueError(f"warpsolve.torch.solve cannot differentiate through {term}: {reason}")

    for name, value in options.items():
        is_off = name in ("l1", "tv") and isinstance(value, Real) and value == 0
        if name in _REFUSED and not is_off:
            refuse(name, _REFUSED[name])
        elif name == "method" and value in ("sirt", "mlem"):
            refuse(f"method={value!r}", "use a least-squares method, such as the default")
        elif name == "damp" and isinstance(value, str):
            refuse(f"damp={value!r}", "choose it with warpsolve.solve, and pass that result's damp")
        elif name == "weights" and isinstance(value, str):
            refuse(f"weights={value!r}", "they depend on A. Pass them as a constant tensor")
        elif name not in _DIFFERENTIABLE and _wants_gradient(value):
            raise ValueError(
                f"{name} requires a gradient, but only A, b, damp, prior and x0 get one: pass {name}.detach()"
            )


def _as_table(
    value: Any, length: int, count: int, device: Any, precision: Any, *, may_span_columns: bool = False
) -> torch.Tensor:
    """With one row or `length`, and one column or `count`. The solve has already checked its shape."""
    if not isinstance(value, torch.Tensor):
        is_array = hasattr(value, "__cuda_array_interface__")
        value = torch.asarray(value if is_array else np.array(value), copy=True)
    table = value.to(device, precision.to_complex() if value.is_complex() else precision)
    is_one_row = table.numel() == 1 or (may_span_columns and table.shape in ((count,), (1, count)))
    return table.reshape(1 if is_one_row else length, -1)


class _Minimiser(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """Ties an x that is already found to what it depends on."""

    @staticmethod
    def forward(ctx: Any, objective: Objective, x: torch.Tensor, *inputs: Any) -> torch.Tensor:
        ctx.objective = objective
        ctx.save_for_backward(x, *inputs)
        return x.clone()

    @staticmethod
    def backward(ctx: Any, *grad_outputs: torch.Tensor) -> Any:
        if torch.is_grad_enabled():
            raise RuntimeError("warpsolve.torch.solve has no second derivatives: leave out create_graph")
        (gradient,) = grad_outputs
        x, *inputs = ctx.saved_tensors
        wanted = ctx.needs_input_grad[2:]
        if gradient.isfinite().all():
            gradients = pull_back(ctx.objective, gradient, x, *inputs[1:], of_values=wanted[0])
        else:  # As PyTorch's own operations do, which is how a loss scaler learns of an overflow.
            gradients = [None if each is None else torch.full_like(each, math.nan) for each in inputs]
        return (
            None,
            None,
            *(
                _fitted(each, given) if needed else None
                for each, given, needed in zip(gradients, inputs, wanted, strict=True)
            ),
        )


def _fitted(gradient: Any, given: torch.Tensor) -> torch.Tensor:
    summed = (gradient if given.is_complex() else gradient.real).sum_to_size(given.shape)
    return summed.to(given.dtype)
