"""The keywords and their types. Their values are read and checked by the library's one table of options."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, Literal, SupportsFloat, SupportsIndex, TypedDict

import numpy as np

from warpsolve import _native
from warpsolve._arrays import cone_sizes, dense
from warpsolve._libraries import library_of
from warpsolve._results import Progress

_ARRAY_OPTIONS = ("weights", "lower", "upper")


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


class SolveOptions(TypedDict, total=False):
    method: Literal["auto", "landweber", "lsqr", "lsmr", "cgls", "cg", "bicgstab", "gmres", "minres"] | None
    tol: SupportsFloat | None
    max_iterations: SupportsIndex | None
    iterations: SupportsIndex | None
    time_limit: SupportsFloat | None
    step: SupportsFloat | Literal["auto"] | None
    momentum: SupportsFloat | Literal["nesterov"] | None
    damp: SupportsFloat | None
    weights: Any
    l1: SupportsFloat | None
    lower: Any
    upper: Any
    cones: Any
    noise: SupportsFloat | None
    precondition: Literal["auto", "none", "diagonal", "block", "amg", "ilu"] | Any
    solution: Literal["least-norm", "any"] | None
    block_size: SupportsIndex | None
    near_null: Any
    restart: SupportsIndex | None
    history: bool | None
    x0: Any
    on_progress: Callable[[Progress], object] | None


class AllOptions(SolverOptions, SolveOptions, total=False):
    pass


def given_options(options: Mapping[str, Any], known: frozenset[str]) -> dict[str, Any]:
    """Without those that are None."""
    for name in options:
        if name not in known:
            raise TypeError(f"'{name}' is not one of the options here: {', '.join(sorted(known))}")
    return {name: value for name, value in options.items() if value is not None}


def native_options(options: Mapping[str, Any], dtype: str = "", cols: int = 0) -> _native.Options:
    """Arrays among them must have the precision of `dtype`, and suit a matrix of `cols` columns."""
    native = _native.Options()
    native.set("spelling", "keyword")
    for name, value in options.items():
        if name == "cones":
            sizes = cone_sizes(value)
            native.set_array(name, sizes.export(), sizes)
        elif name == "near_null":
            vectors = dense(value, name, dtype, "the matrix", columns=True)
            if vectors.shape[0] != cols:
                raise ValueError(
                    f"near_null has the shape {vectors.shape}, but needs {cols} rows, and a column for each vector"
                )
            native.set_array(name, vectors.export(), vectors)
        elif name in _ARRAY_OPTIONS and np.ndim(value) > 0:
            real = "float32" if dtype in ("float32", "complex64") else "float64"
            array = dense(value, name, real, "the matrix's precision")
            native.set_array(name, array.export(), array)
        else:
            native.set(name, _as_text(name, value))
    return native


def _as_text(name: str, value: Any) -> str:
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
