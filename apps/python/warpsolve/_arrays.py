"""Dense operands, checked and laid out for the native module."""

import math
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from warpsolve._libraries import NumPy, library_of

SCALARS = ("float32", "float64", "complex64", "complex128")
COMPLEX_OF = {"float32": "complex64", "float64": "complex128"}
REAL_OF = {"float32": "float32", "float64": "float64", "complex64": "float32", "complex128": "float64"}


class Array(Protocol):
    """Of any library."""

    @property
    def ndim(self) -> int: ...


ArrayT = TypeVar("ArrayT", bound=Array)


class Kind(NamedTuple):
    """Of an array or a matrix."""

    library: NumPy
    dtype: str


def kind_of(like: Any, name: str) -> Kind:
    if isinstance(like, str):
        raise TypeError(f"{name} must be an array, not the text '{like}'")
    library = library_of(getattr(like, "data", None) if hasattr(like, "tocsr") else like, name)
    return Kind(library, library.dtype(like if hasattr(like, "dtype") else library.adopt(like, name)))


class Dense:
    """A vector, or a matrix with its columns end to end, in its own library and on its own device."""

    def __init__(self, library: NumPy, flat: Any, shape: tuple[int, ...], dtype: str) -> None:
        self.library = library
        self.flat = flat
        self.shape = shape
        self.dtype = dtype

    @property
    def count(self) -> int:
        """Of its columns."""
        return self.shape[1] if len(self.shape) == 2 else 1

    def export(self) -> object:
        with self.library.on_device():
            return self.library.export(self.flat)

    def like(self, length: int, count: int | None = None) -> "Dense":
        """Uninitialised, with columns of that length, and by default as many as this has."""
        shape = (length, *self.shape[1:]) if count is None else (length, count)
        with self.library.on_device():
            return Dense(self.library, self.library.empty(math.prod(shape), self.dtype), shape, self.dtype)

    def copy(self) -> "Dense":
        with self.library.on_device():
            return Dense(self.library, self.library.copy(self.flat), self.shape, self.dtype)

    def column(self, number: int) -> "Dense":
        length = self.shape[0]
        return Dense(self.library, self.flat[number * length : (number + 1) * length], (length,), self.dtype)

    def real_part(self) -> "Dense":
        """A copy."""
        return Dense(self.library, self.flat.real, self.shape, REAL_OF[self.dtype]).copy()

    def fill_from(self, source: "Dense") -> None:
        """A single column fills all."""
        length = self.shape[0]
        with self.library.on_device():
            self.flat.reshape(self.count, length)[...] = source.flat.reshape(source.count, length)

    def value(self, grid: tuple[int, ...] = ()) -> Any:
        """With a grid, each column has that shape."""
        array = self.flat if len(self.shape) == 1 else self.flat.reshape(self.shape[::-1]).T
        return array.reshape((*grid, *self.shape[1:])) if grid else array


def dense(
    given: Any,
    name: str,
    dtype: str,
    owner: str,
    *,
    columns: bool = False,
    grid: tuple[int, ...] = (),
    widen: bool = False,
) -> Dense:
    """`owner` names what fixes the dtype. With `columns`, a matrix will do as well as a vector.

    A vector may have the shape `grid` instead. With `widen`, integers, booleans and real numbers are converted
    where that keeps their values and their precision.
    """
    library = library_of(given, name)
    if library.is_sparse(given):
        raise TypeError(f"{name} is sparse: make it a dense array")
    array = library.adopt(given, name)
    if _is_plain_list(given) and np.can_cast(array.dtype, dtype, "same_kind"):
        array = _rounded(array, name, dtype)
    with library.on_device():
        if library.dtype(array) != dtype:
            wider = widened(library, array, dtype) if widen else None
            if wider is None:
                raise TypeError(mismatch(library, library.dtype(array), name, dtype, owner))
            array = wider
        shape = tuple(array.shape)
        if grid and lies_on(shape, grid):
            array = array.reshape((math.prod(grid), *shape[len(grid) :]))
        elif len(grid) > 1 and shape[:1] != (math.prod(grid),):
            raise ValueError(
                f"{name} has the shape {shape}, which does not fit {grid} or ({math.prod(grid)},)"
            )
        if array.ndim != 1 and not (columns and array.ndim == 2):
            wanted = "one or two dimensions" if columns else "one dimension"
            wanted += f", or the shape {grid}" if len(grid) > 1 else ""
            raise ValueError(f"{name} has the shape {shape}, but must have {wanted}")
        return Dense(library, library.flat(array), tuple(array.shape), dtype)


def lies_on(shape: tuple[int, ...], grid: tuple[int, ...]) -> bool:
    """Whether it is the grid's shape, with or without a last axis for columns."""
    return grid in (shape, shape[:-1])


def is_integral(dtype: str) -> bool:
    return dtype.startswith(("bool", "int", "uint"))


def precision_of(like: Kind | None) -> str:
    """The real dtype that goes with it, which for integers is double."""
    return REAL_OF.get(like.dtype, "float64") if like else "float64"


def widened(library: NumPy, array: Any, dtype: str) -> Any:
    """None if that would change a value or the precision."""
    given = library.dtype(array)
    if COMPLEX_OF.get(given) == dtype:
        return library.converted(array, dtype)
    if not is_integral(given):
        return None
    converted = library.converted(array, dtype)
    return converted if (abs(converted) < 2.0 ** (np.finfo(dtype).nmant + 1)).all() else None


def _is_plain_list(given: Any) -> bool:
    """Python's own numbers have no precision to keep, but arrays in a list have."""
    return isinstance(given, (list, tuple)) and np.ndarray not in set(map(type, given))


def _rounded(array: Any, name: str, dtype: str) -> Any:
    with np.errstate(over="ignore"):
        rounded = array.astype(dtype)
    if (np.isinf(rounded) != np.isinf(array)).any() or (array.any() and not rounded.any()):
        raise ValueError(f"{name} is beyond the range of {dtype}: rescale it, or use double precision")
    return rounded


def mismatch(library: NumPy, given: str, name: str, dtype: str, owner: str) -> str:
    if given.startswith("complex") and not dtype.startswith("complex"):
        # Converting the operand would drop its imaginary parts.
        advice = "make the Solver with as_complex=True" if owner == "the matrix" else "it must be real"
    else:
        advice = f"pass {library.conversion(name, dtype)}"
    return f"{name} is {given}, but {owner} needs {dtype}. That is not converted silently: {advice}"


def scalar_of(library: NumPy, matrix: Any, name: str, advice: str) -> str:
    dtype = library.dtype(matrix)
    if dtype not in SCALARS:
        raise TypeError(f"{name} is {dtype}, but must be one of {', '.join(SCALARS)}: {advice}")
    return dtype


def on_host(given: Any, name: str) -> Any:
    """As a NumPy array, for what the library reads on the host."""
    library = library_of(given, name)
    return library.to_host(library.adopt(given, name))


def integers(given: Any, name: str) -> Any:
    """A sequence of them, on the host."""
    array = on_host(given, name)
    if array.ndim != 1 or (array.size > 0 and array.dtype.kind not in "iu"):
        raise TypeError(f"{name} must be a sequence of integers")
    return array.astype(np.int64)


def numbers(given: Any, name: str) -> Any:
    """One or a sequence of them, as doubles on the host."""
    array = on_host(given, name)
    if array.ndim > 1 or array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must be a real number or a sequence of them")
    if array.size == 0:
        raise ValueError(f"{name} is empty")
    return array.astype(np.float64).reshape(-1)


def grid_of(shape: Any) -> tuple[int, ...]:
    """As in NumPy, a lone integer is one axis."""
    return tuple(integers([shape] if np.ndim(shape) == 0 else shape, "shape").tolist())
