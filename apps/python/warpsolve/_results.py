"""What a solve reports. The names are those of the command line's JSON."""

import math
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

ArrayT_co = TypeVar("ArrayT_co", covariant=True)

# Best first.
Status = Literal[
    "converged",
    "noise_level",
    "completed",
    "precision_limit",
    "iteration_limit",
    "time_limit",
    "cancelled",
    "breakdown",
    "diverged",
]
_NORMS = ("rhs_norm", "residual_norm", "normal_residual_norm", "solution_norm")


class SolveWarning(RuntimeWarning):
    """A solve gave no answer, or a reason to doubt the one that it gave."""


@dataclass(frozen=True, kw_only=True)
class Progress:
    """The norms that the method sees, after the latest batch of iterations."""

    column: int
    iteration: int
    residual_norm: float
    normal_residual_norm: float


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What a Solver settled on when it was made."""

    backend: str
    device: str
    plan: str
    scalar: str
    rows: int
    cols: int
    nnz: int
    matrix_bytes: int
    seconds: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Summary:
    """How a solve ended. The norms are recomputed on the x that is returned."""

    status: Status
    has_answer: bool
    stopped_by: str | None
    warnings: tuple[str, ...]
    method: str
    abandoned_method: str | None
    iterations: int
    tolerance: float
    rhs_norm: float
    residual_norm: float
    normal_residual_norm: float
    solution_norm: float
    matrix_norm: float | None
    condition_estimate: float | None
    step: float | None
    seconds: float
    history: NDArray[np.float64] = field(repr=False)
    """With history=True, a row for each iteration: its residual norm and its normal residual norm."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Result(Summary, Generic[ArrayT_co]):
    """x and its summary.

    For several right-hand sides the norms are over all columns, `iterations` is the most that any took, and
    the rest is the worst column's. Each has its own summary in `columns`.
    """

    x: ArrayT_co
    setup: Setup
    columns: tuple[Summary, ...] = field(repr=False)


def make_result(x: Any, setup: Setup, native: list[dict[str, Any]]) -> Result[Any]:
    columns = [_fields(column) for column in native]
    overall = columns[0] if len(columns) == 1 else _overall(columns)
    return Result(x=x, setup=setup, columns=tuple(Summary(**column) for column in columns), **overall)


def _fields(native: dict[str, Any]) -> dict[str, Any]:
    return {
        **native,
        **{name: native[name] or None for name in ("stopped_by", "abandoned_method")},
        **{
            name: None if math.isnan(native[name]) else native[name]
            for name in ("matrix_norm", "condition_estimate", "step")
        },
        "has_answer": bool(native["has_answer"]),
        "iterations": int(native["iterations"]),
        "warnings": tuple(native["warnings"].splitlines()),
        "history": np.frombuffer(native["history"]).reshape(2, -1).T,
    }


def _overall(columns: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        **max(columns, key=lambda column: (get_args(Status).index(column["status"]), column["iterations"])),
        **{name: math.hypot(*(column[name] for column in columns)) for name in _NORMS},
        "iterations": max(column["iterations"] for column in columns),
        "warnings": tuple(
            f"column {number}: {warning}"
            for number, column in enumerate(columns)
            for warning in column["warnings"]
        ),
    }
