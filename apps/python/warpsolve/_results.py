"""What a solve reports. The names are those of the command line's JSON."""

import math
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

ArrayT_co = TypeVar("ArrayT_co", covariant=True)
SummaryT = TypeVar("SummaryT", bound="Summary")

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
_NO_HISTORY = np.empty((0, 2))
_NORMS = ("rhs_norm", "residual_norm", "normal_residual_norm", "solution_norm")


class SolveWarning(RuntimeWarning):
    """A solve gave no answer, or a reason to doubt the one that it gave."""


@dataclass(frozen=True, kw_only=True)
class Progress:
    """The norms that the method sees, after the latest batch of iterations.

    While the matrix is probed for null vectors, the iteration is 0 and the norms are NaNs.
    """

    column: int
    iteration: int
    residual_norm: float
    normal_residual_norm: float
    x: Any = field(default=None, repr=False, compare=False)
    """With iterate_every, a copy of that column's iterate."""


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
    ranks: int = 1


@dataclass(frozen=True, kw_only=True)
class Problem:
    """What the options made of the problem. "given" stands for an array."""

    damp: float | Literal["given"] = 0.0
    """As it was given: the summary has the one that a rule chose."""
    damp_rule: str | None = None
    dampings: tuple[float, ...] | None = None
    prior: Literal["given"] | None = None
    l1: float | Literal["given"] = 0.0
    weights: str | None = None
    lower: float | Literal["given"] | None = None
    upper: float | Literal["given"] | None = None
    cones: int = 0
    """How many there are."""
    noise: float | tuple[float, ...] | None = None
    shape: tuple[int, ...] | None = None
    tv: float = 0.0
    smooth: float = 0.0
    real: bool = False


class Objective(NamedTuple):
    """Its value at x, and the terms of that sum. The term behind a prox is unknown, and left out."""

    total: float
    misfit: float
    damping: float
    l1: float
    smooth: float
    tv: float


@dataclass(frozen=True, kw_only=True)
class Multigrid:
    """The hierarchy that precondition="amg" built."""

    level_sizes: tuple[int, ...]
    operator_complexity: float
    block_size: int
    single_precision: bool
    lean: bool
    refreshed: bool


@dataclass(frozen=True, kw_only=True, eq=False)
class Summary:
    """How a solve ended. The norms are recomputed on the x that is returned."""

    status: Status
    has_answer: bool
    stopped_by: str | None
    warnings: tuple[str, ...]
    method: str
    abandoned_method: str | None
    precondition: str
    solution: str
    iterations: int
    tolerance: float
    rhs_norm: float
    residual_norm: float
    normal_residual_norm: float
    solution_norm: float
    objective: Objective
    matrix_norm: float | None
    condition_estimate: float | None
    error_estimate: float | None
    """Of |x - the solution| / |x|, erring high."""
    step: float | None
    seconds: float
    precondition_seconds: float
    multigrid: Multigrid | None
    history: NDArray[np.float64] = field(repr=False)
    """With history=True, a row for each iteration: its residual norm and its normal residual norm."""
    damp: float | None = None
    """As it was given or chosen. It is None if it differs between elements or columns."""
    subsets: int | None = None
    """Of sirt and mlem."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Result(Summary, Generic[ArrayT_co]):
    """x and its summary.

    Several right-hand sides are summed up as in the command line's JSON, and `history` is the worst one's.
    Each has its own summary in `columns`.
    """

    x: ArrayT_co
    setup: Setup
    problem: Problem
    promoted: tuple[str, ...]
    """Those of A, b and x0 that were real in a complex problem."""
    columns: tuple[Summary, ...] = field(repr=False)


def make_result(
    x: Any, setup: Setup, problem: Problem, promoted: tuple[str, ...], native: list[dict[str, Any]]
) -> Result[Any]:
    for column in native:
        column["warnings"] = tuple(column["warnings"].splitlines())
        if fields := column["multigrid"]:
            sizes = tuple(map(int, fields.pop("level_sizes").split()))
            column["multigrid"] = Multigrid(level_sizes=sizes, **fields)
        column["history"] = (
            np.frombuffer(column["history"]).reshape(2, -1).T if column["history"] else _NO_HISTORY
        )
    result = _filled(Result, native[0] if len(native) == 1 else _overall(native))
    columns = tuple([_filled(Summary, column) for column in native])
    vars(result).update(x=x, setup=setup, problem=problem, promoted=promoted, columns=columns)
    if problem.damp_rule and problem.dampings:
        vars(result)["damp"] = columns[-1].damp
    return result


def _filled(kind: type[SummaryT], fields: dict[str, Any]) -> SummaryT:
    """A frozen dataclass's own constructor is slow enough to show in a short solve."""
    summary = kind.__new__(kind)
    vars(summary).update(fields)
    return summary


def _overall(columns: list[dict[str, Any]]) -> dict[str, Any]:
    def known(name: str) -> list[Any]:
        return [column[name] for column in columns if column[name] is not None]

    def agreed(name: str) -> Any:
        values = {column[name] for column in columns}
        return values.pop() if len(values) == 1 else None

    worst = max(columns, key=lambda column: (get_args(Status).index(column["status"]), column["iterations"]))
    fallen_back = next((column for column in columns if column["abandoned_method"]), worst)
    return {
        **worst,
        **{name: fallen_back[name] for name in ("method", "abandoned_method", "precondition", "multigrid")},
        **{name: math.hypot(*(column[name] for column in columns)) for name in _NORMS},
        **{
            name: max(known(name), default=None)
            for name in ("iterations", "matrix_norm", "condition_estimate", "precondition_seconds")
        },
        "error_estimate": max(known("error_estimate"))
        if len(known("error_estimate")) == len(columns)
        else None,
        "objective": Objective(*map(sum, zip(*known("objective"), strict=True))),
        "step": min(known("step"), default=None),
        **{name: agreed(name) for name in ("stopped_by", "damp")},
        "warnings": tuple(
            f"column {number}: {warning}"
            for number, column in enumerate(columns)
            for warning in column["warnings"]
        ),
    }
