"""The gradient of a minimiser, by the implicit function theorem. Only warpsolve.torch imports this.

The objective is |M x - c|^2 / 2, with M = [sqrt(weights) A; damp; smooth D] and c = [sqrt(weights) b; damp prior; 0].
For a loss whose gradient in x is g, let y be the least-norm solution of M^H y = g, and z that of M z = y. Then

    the gradient in c is  y
    the gradient in M is  (c - M x) z^H - y x^H + v u^H

where u = g - M^H y is g's part in M's null space, and v is the least-norm solution of M^H v = x - start.
Every vector here is a table with a column for each right-hand side.
"""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from warpsolve._libraries import library_of
from warpsolve._matrices import as_csr
from warpsolve._operators import Operator
from warpsolve._results import Result, SolveWarning
from warpsolve._solver import Solver

_LIMITS = ("tol", "max_iterations", "time_limit")
_METHOD = ("method", "precondition", "restart", "block_size", "near_null")
_TERMS = ("shape", "smooth", "real")
_TOLERANCE = {torch.float32: 1e-5, torch.float64: 1e-10}

# Forming y from z loses digits with the square of |M| / damp. These leave it three in single, and eight in double.
_MOST_NORM_OVER_DAMP = {torch.float32: 1e2, torch.float64: 1e4}


@dataclass(frozen=True)
class Entries:
    """A's values, which carry its gradient. `places` has their rows and columns, unless A is dense."""

    values: Tensor
    places: Tensor | None

    @staticmethod
    def of(matrix: Any, device: torch.device, dtype: str) -> "Entries":
        """Integers become `dtype`."""
        if not isinstance(matrix, Tensor):
            csr = as_csr(matrix, integers_as=dtype)
            offsets, columns, values = (torch.asarray(a, copy=True) for a in csr.arrays)
        elif matrix.layout == torch.strided:
            return Entries(matrix.to(device), None)
        elif matrix.layout == torch.sparse_csr:
            offsets, columns, values = matrix.crow_indices(), matrix.col_indices(), matrix.values()
        else:
            coo = (matrix if matrix.layout == torch.sparse_coo else matrix.to_sparse_coo()).coalesce()
            return Entries(coo.values().to(device), coo.indices().to(device))
        rows = torch.repeat_interleave(offsets.diff(), output_size=len(columns))
        return Entries(values.to(device), torch.stack([rows, columns.to(rows.dtype)]).to(device))

    def sparse(self) -> tuple[Tensor, Tensor]:
        if self.places is not None:
            return self.places.long(), self.values
        return self.values.nonzero().T, self.values[self.values != 0]

    def sample(self, left: Tensor, right: Tensor) -> Tensor:
        """left right^H where A has entries, a column at a time, so that it takes no more memory than they do."""
        if self.places is None:
            return left @ right.to(left.dtype).mH
        rows, columns = self.places
        total = left.new_zeros(self.values.shape)
        for one, other in zip(left.T, right.T.conj(), strict=True):
            total += one[rows] * other[columns]
        return total


@dataclass(frozen=True)
class Objective:
    """What a solve held constant, and how it ended."""

    solver: Solver
    entries: Entries | None
    weights: Tensor | None
    options: dict[str, Any]
    setup: dict[str, Any]
    result: Result[Any]

    def given(self, *names: str) -> dict[str, Any]:
        return {name: self.options[name] for name in names if name in self.options}

    def times(self, x: Tensor) -> Tensor:
        dtype = getattr(torch, self.solver.dtype.name)
        return torch.stack([self.solver.matvec(column) for column in x.to(dtype).T], 1)


class _Parts(NamedTuple):
    b: Tensor
    damped: Tensor  # y, in the rows of the damping.
    null: Tensor
    left: Tensor  # The gradient in A is left right^H - b x^H.
    right: Tensor


def pull_back(
    objective: Objective,
    g: Tensor,
    x: Tensor,
    b: Tensor,
    damp: Tensor,
    prior: Tensor,
    start: Tensor,
    *,
    of_values: bool,
) -> list[Any]:
    """The gradients in A's values, b, damp, the prior and the start, before any sum over what was repeated."""
    _answered(objective.result, "the solve")
    if objective.solver.setup is not objective.result.setup:
        raise RuntimeError("the Solver's values were replaced between the solve and its backward pass")
    if not x.is_complex():
        prior, start = prior.real, start.real
    damp, prior, start = (each.expand(x.shape) for each in (damp, prior, start))
    norms = damp.new_tensor([column.matrix_norm or math.inf for column in objective.result.columns])
    spread = float((norms / damp).max())
    if spread <= _MOST_NORM_OVER_DAMP[damp.dtype]:
        parts = _by_prior(objective, g, x, b, damp, spread, of_values)
    else:
        parts = _by_adjoint(objective, g, x, b, damp, prior, start, of_values)
    values = None
    if of_values and objective.entries is not None:
        values = objective.entries.sample(
            torch.cat([parts.left, -parts.b], 1), torch.cat([parts.right, x], 1)
        )
    return [values, parts.b, -2 * parts.damped.conj() * (x - prior), damp * parts.damped, parts.null]


def _answered(result: Result[Any], what: str) -> Result[Any]:
    if not result.has_answer:
        reason = "".join(f". {warning}" for warning in result.warnings[:1])
        raise RuntimeError(f"there is no gradient, since {what} ended with {result.status}{reason}")
    return result


def _solved(solver: Solver, b: Tensor, **options: Any) -> Result[Tensor]:
    result = _answered(solver._solve(b, options), "a solve of the backward pass")
    for warning in result.warnings[:1]:
        warnings.warn(
            f"the gradient is in doubt, since a solve for it warns: {warning}", SolveWarning, stacklevel=1
        )
    return result


def _by_prior(
    objective: Objective, g: Tensor, x: Tensor, b: Tensor, damp: Tensor, spread: float, of_values: bool
) -> _Parts:
    """With ample damping, z is the minimiser for b = 0 and the prior g / damp^2: one solve on the same Solver."""
    options = objective.given(*_LIMITS, *_METHOD, *_TERMS)
    # The stopping test is relative to g / damp, rather than to g.
    tolerance = float(options.get("tol", _TOLERANCE[damp.dtype]))
    options["tol"] = max(tolerance / spread, min(tolerance, 10 * torch.finfo(damp.dtype).eps))
    weights = 1 if objective.weights is None else objective.weights
    if objective.weights is not None:
        options["weights"] = objective.weights.squeeze(1)
    unit = damp.amax(0)  # z is found times this, since damp^2 may be out of range.
    is_even = bool((damp == unit).all())
    options["damp"] = damp if not is_even else float(unit[0]) if (unit == unit[0]).all() else unit[None]
    prior = g / damp * (unit / damp)
    z = _solved(objective.solver, torch.zeros_like(b), prior=prior, x0=torch.zeros_like(g), **options).x
    z = z.reshape(x.shape)
    left = weights * (b - objective.times(x)) / unit if of_values else b[:, :0]
    return _Parts(weights * objective.times(z) / unit, damp / unit * z, torch.zeros_like(g), left, z)


def _by_adjoint(
    objective: Objective,
    g: Tensor,
    x: Tensor,
    b: Tensor,
    damp: Tensor,
    prior: Tensor,
    start: Tensor,
    of_values: bool,
) -> _Parts:
    """For any M. Right-hand sides share their solves if they share their weights and damping."""
    weights = (damp.new_ones(1, 1) if objective.weights is None else objective.weights).expand(b.shape)
    is_shared = (damp == damp[:, :1]).all() and (weights == weights[:, :1]).all()
    groups = [slice(None)] if is_shared else [slice(k, k + 1) for k in range(x.shape[1])]
    parts = []
    for group in groups:
        stack = _Stack(objective, weights[:, group][:, :1], damp[:, group][:, :1], x.dtype)
        vectors = (each[:, group] for each in (g, x, b, prior, start))
        parts.append(stack.pull_back(*vectors, of_values=of_values))
    return _Parts(*(torch.cat(pieces, 1) for pieces in zip(*parts, strict=True)))


class _Stack:
    """M. For a real x on a complex solver, A's rows stand in it twice: their real and their imaginary parts."""

    def __init__(self, objective: Objective, weights: Tensor, damp: Tensor, dtype: torch.dtype) -> None:
        self.objective = objective
        self.roots = weights.sqrt()
        self.damp = damp
        self.dtype = dtype
        self.is_split = objective.solver.dtype.kind == "c" and not dtype.is_complex
        self.data_rows = objective.solver.shape[0] * (2 if self.is_split else 1)
        self.damped = damp.nonzero()[:, 0]
        self.penalty = self._penalty()
        self.shape = (self.data_rows + self.penalty.shape[0], len(damp))
        self.is_plain = self.shape == objective.solver.shape and objective.weights is None

    def pull_back(
        self, g: Tensor, x: Tensor, b: Tensor, prior: Tensor, start: Tensor, *, of_values: bool
    ) -> _Parts:
        solve_adjoint = self._inverse(adjoint=True)
        found = solve_adjoint(g)
        y = found.x
        is_singular = any(column.stopped_by != "residual" for column in found.columns)
        null = g - self._adjoint_times(y) if is_singular else torch.zeros_like(g)
        if self.objective.result.solution == "any" and (null.norm(dim=0) > 1e-2 * g.norm(dim=0)).any():
            raise RuntimeError(
                "there is no gradient, since x is one of many solutions: pass solution='least-norm', or damp"
            )
        lefts, rights = [y[:, :0]], [x[:, :0]]
        is_exact = self.penalty.shape[0] == 0 and all(
            column.stopped_by == "residual" for column in self.objective.result.columns
        )
        if of_values and not is_exact:
            pulled = self._padded((self.damp * prior)[self.damped])
            residual = torch.cat([self._weighted(b), pulled]) - self._times(x)
            # z can be vast, and would magnify the part of this that is only the error of x.
            lefts.append(residual - solve_adjoint(self._adjoint_times(residual)).x)
            scale = y.abs().amax(0).clamp(min=torch.finfo(self.damp.dtype).tiny)
            lefts[-1] *= scale
            rights.append(self._inverse(adjoint=False)(y / scale).x)
        if of_values and is_singular:
            lefts.append(solve_adjoint(x - start).x)
            rights.append(null)
        damped = torch.zeros_like(g)
        damped[self.damped] = y[self.data_rows :][: len(self.damped)]
        return _Parts(self._spread(y), damped, null, self._spread(torch.cat(lefts, 1)), torch.cat(rights, 1))

    def _penalty(self) -> Tensor:
        """The rows of the damping where it is not zero, and then those of smooth D."""
        places, values = [self.damped], [self.damp[self.damped, 0]]
        rows = [torch.arange(len(self.damped), device=self.damp.device)]
        count = len(self.damped)
        if smooth := float(self.objective.options.get("smooth", 0)):
            shape = self.objective.options["shape"]
            grid = torch.arange(len(self.damp), device=self.damp.device).reshape(shape)
            for axis, length in enumerate(shape):
                for first, value in enumerate((-smooth, smooth)):
                    places.append(grid.narrow(axis, first, length - 1).ravel())
                    rows.append(count + torch.arange(len(places[-1]), device=grid.device))
                    values.append(self.damp.new_full(places[-1].shape, value))
                count += len(places[-1])
        indices = torch.stack([torch.cat(rows), torch.cat(places)])
        return _sparse(indices, torch.cat(values).to(self.dtype), (count, len(self.damp)))

    def _padded(self, damped: Tensor) -> Tensor:
        return torch.cat([damped, damped.new_zeros(self.penalty.shape[0] - len(damped), damped.shape[1])])

    def _weighted(self, data: Tensor) -> Tensor:
        """From A's rows to M's."""
        data = self.roots * data
        return torch.cat([data.real, data.imag]) if self.is_split else data

    def _spread(self, y: Tensor) -> Tensor:
        """The adjoint of that."""
        data = y[: self.data_rows]
        return self.roots * (torch.complex(*data.tensor_split(2)) if self.is_split else data)

    def _times(self, x: Tensor) -> Tensor:
        return torch.cat([self._weighted(self.objective.times(x)), _product(self.penalty, x)])

    def _adjoint_times(self, y: Tensor) -> Tensor:
        data = torch.stack([self.objective.solver.rmatvec(column) for column in self._spread(y).T], 1)
        return (data.real if self.is_split else data) + _product(self.penalty, y[self.data_rows :], True)

    def _inverse(self, *, adjoint: bool) -> Callable[[Tensor], Result[Tensor]]:
        """Least-norm solves with M, or with M^H."""
        objective = self.objective
        options = objective.given(*_LIMITS)
        is_hermitian = all(column.method in ("cg", "minres") for column in objective.result.columns)
        if self.is_plain and (is_hermitian or not adjoint):
            solver = objective.solver
            options |= objective.given(*_METHOD, "solution")
        elif objective.entries is not None:
            solver = Solver(self._stored(objective.entries, adjoint), **objective.setup)
            if self.is_plain and self.shape[0] == self.shape[1]:
                # A preconditioner of the user's own stands for A, and would not suit its adjoint.
                named = objective.given(*_METHOD, "solution").items()
                options |= {
                    name: each for name, each in named if name != "precondition" or isinstance(each, str)
                }
        else:
            solver = Solver(self._operator(adjoint))
        return lambda b: _solved(solver, b, **options)

    def _stored(self, entries: Entries, adjoint: bool) -> Tensor:
        places, values = entries.sparse()
        values = self.roots[places[0], 0] * values
        down = places.new_tensor([[1], [0]])
        if self.is_split:
            places = torch.cat([places, places + down * len(self.roots)], 1)
            values = torch.cat(
                [values.real, values.imag if values.is_complex() else torch.zeros_like(values)]
            )
        places = torch.cat([places, self.penalty.indices() + down * self.data_rows], 1)
        values = torch.cat([values, self.penalty.values()])
        if adjoint:
            return _sparse(places.flip(0), values.conj_physical(), self.shape[::-1])
        return _sparse(places, values, self.shape)

    def _operator(self, adjoint: bool) -> Operator:
        """For a Solver that was prepared, whose entries cannot be read back."""
        order = -1 if adjoint else 1
        forward, backward = (self._times, self._adjoint_times)[::order]
        products = SimpleNamespace(
            shape=self.shape[::order],
            dtype=self.dtype,
            matvec=lambda x: forward(x[:, None])[:, 0],
            rmatvec=lambda y: backward(y[:, None])[:, 0],
        )
        return Operator(products, "A", library_of(self.damp, "b"))


def _sparse(places: Tensor, values: Tensor, shape: tuple[int, ...]) -> Tensor:
    return torch.sparse_coo_tensor(places, values, shape, check_invariants=False).coalesce()


def _product(matrix: Tensor, x: Tensor, transposed: bool = False) -> Tensor:
    """Unlike PyTorch's own, this takes every dtype on every device, and a matrix with no rows."""
    order = -1 if transposed else 1
    rows, columns = matrix.indices().unbind()[::order]
    total = x.new_zeros(matrix.shape[::order][0], x.shape[1])
    return total.index_add_(0, rows, matrix.values()[:, None] * x[columns])
