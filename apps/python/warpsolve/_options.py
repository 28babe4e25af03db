"""The keywords and their types. Their values are read and checked by the library's one table of options."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, Literal, SupportsFloat, SupportsIndex, TypedDict

import numpy as np

from warpsolve import _native
from warpsolve._arrays import Array
from warpsolve._libraries import library_of
from warpsolve._results import Progress


class PlaceOptions(TypedDict, total=False):
    backend: Literal["auto", "cpu", "cusparse", "cuda"] | None
    threads: SupportsIndex | None
    device: SupportsIndex | None


class ConeOptions(PlaceOptions, total=False):
    convention: Literal["log", "half-log"] | None


class SolverOptions(PlaceOptions, total=False):
    deterministic: bool | None
    expected_iterations: SupportsIndex | None
    device_memory_limit: SupportsIndex | None
    check_operator: bool | None


class SolveOptions(TypedDict, total=False):
    method: (
        Literal[
            "auto", "landweber", "lsqr", "lsmr", "cgls", "cg", "bicgstab", "gmres", "minres", "sirt", "mlem"
        ]
        | None
    )
    tol: SupportsFloat | None
    max_iterations: SupportsIndex | None
    iterations: SupportsIndex | None
    time_limit: SupportsFloat | None
    step: SupportsFloat | Literal["auto"] | None
    momentum: SupportsFloat | Literal["nesterov"] | None
    damp: SupportsFloat | Literal["discrepancy", "gcv"] | Sequence[Any] | Array | None
    weights: Any
    l1: SupportsFloat | Sequence[Any] | Array | None
    lower: Any
    upper: Any
    cones: Any
    noise: SupportsFloat | Sequence[SupportsFloat] | Array | None
    precondition: Literal["auto", "none", "diagonal", "block", "amg", "ilu"] | Any
    solution: Literal["least-norm", "any"] | None
    block_size: SupportsIndex | None
    near_null: Any
    restart: SupportsIndex | None
    history: bool | None
    x0: Any
    on_progress: Callable[[Progress], object] | None
    shape: SupportsIndex | Sequence[SupportsIndex] | None
    tv: SupportsFloat | None
    smooth: SupportsFloat | None
    prior: Any
    real: bool | None
    dampings: Sequence[SupportsFloat] | Array | None
    prox: Callable[[Any, float], Any] | None
    subsets: SupportsIndex | Sequence[Any] | Array | None
    iterate_every: SupportsIndex | None


class AllOptions(SolverOptions, SolveOptions, total=False):
    pass


def given_options(options: Mapping[str, Any], known: frozenset[str]) -> dict[str, Any]:
    """Without those that are None."""
    for name in options:
        if name not in known:
            raise TypeError(f"'{name}' is not one of the options here: {', '.join(sorted(known))}")
    return {name: value for name, value in options.items() if value is not None}


def native_options(options: Mapping[str, Any]) -> _native.Options:
    """For those that are no arrays."""
    native = _native.Options()
    native.set("spelling", "keyword")
    for name, value in options.items():
        native.set(name, as_text(name, value))
    return native


def as_text(name: str, value: Any) -> str:
    if getattr(value, "ndim", None) == 0 and not isinstance(value, np.ma.MaskedArray):
        value = library_of(value, name).adopt(value, name).item()
    if isinstance(value, str):
        return value.replace("\0", r"\0")  # C would stop reading there.
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(int(value))
    if isinstance(value, (float, Real)):
        return repr(float(value))
    raise TypeError(f"{name} cannot be this {type(value).__name__}")
