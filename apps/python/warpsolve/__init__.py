"""Sparse least squares and second-order cones, on GPUs and CPUs."""

from warpsolve._cones import Barrier, Cones
from warpsolve._native import DeviceError
from warpsolve._native import version as __version__
from warpsolve._results import Progress, Result, Setup, SolveWarning, Summary
from warpsolve._solver import Solver, solve

__all__ = [
    "Barrier",
    "Cones",
    "DeviceError",
    "Progress",
    "Result",
    "Setup",
    "SolveWarning",
    "Solver",
    "Summary",
    "__version__",
    "solve",
]
