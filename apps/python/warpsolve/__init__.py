"""Sparse least squares and second-order cones, on GPUs and CPUs."""

from warpsolve._assembly import gradient, laplacian, stack, threshold
from warpsolve._cones import Barrier, Cones
from warpsolve._native import DeviceError
from warpsolve._native import version as __version__
from warpsolve._options import ConeOptions, SolveOptions, SolverOptions
from warpsolve._results import (
    Multigrid,
    Objective,
    Problem,
    Progress,
    Result,
    Setup,
    SolveWarning,
    Status,
    Summary,
)
from warpsolve._solver import Preconditioner, Solver, solve

__all__ = [
    "Barrier",
    "ConeOptions",
    "Cones",
    "DeviceError",
    "Multigrid",
    "Objective",
    "Preconditioner",
    "Problem",
    "Progress",
    "Result",
    "Setup",
    "SolveOptions",
    "SolveWarning",
    "Solver",
    "SolverOptions",
    "Status",
    "Summary",
    "__version__",
    "gradient",
    "laplacian",
    "solve",
    "stack",
    "threshold",
]

# Pickles record these names, and the modules behind them are private.
for _public in (
    Barrier,
    Cones,
    DeviceError,
    Multigrid,
    Objective,
    Preconditioner,
    Problem,
    Progress,
    Result,
    Setup,
    SolveWarning,
    Solver,
    Summary,
):
    _public.__module__ = __name__
