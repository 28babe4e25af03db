"""Dense operands, checked and laid out for the native module."""

from typing import Any, Protocol, TypeVar

import numpy as np

from warpsolve._libraries import NUMPY, NumPy, library_of

SCALARS = ("float32", "float64", "complex64", "complex128")
COMPLEX_OF = {"float32": "complex64", "float64": "complex128"}


class Array(Protocol):
    """Of any library."""

    @property
    def ndim(self) -> int: ...


ArrayT = TypeVar("ArrayT", bound=Array)


class Dense:
    """A vector, or a matrix with its columns end to end, in its own library and on its own device."""

    def __init__(self, library: NumPy, flat: Any, shape: tuple[int, ...], dtype: str) -> None:
        self.library = library
        self.flat = flat
        self.shape = shape
        self.dtype = dtype

    def export(self) -> object:
        with self.library.on_device():
            return self.library.export(self.flat)

    def like(self, length: int) -> "Dense":
        """Uninitialised, with columns of that length."""
        count = self.shape[1] if len(self.shape) == 2 else 1
        with self.library.on_device():
            flat = self.library.empty(length * count, self.dtype)
        return Dense(self.library, flat, (length, *self.shape[1:]), self.dtype)

    def copy(self) -> "Dense":
        with self.library.on_device():
            return Dense(self.library, self.library.copy(self.flat), self.shape, self.dtype)

    def value(self) -> Any:
        return self.flat if len(self.shape) == 1 else self.flat.reshape(self.shape[::-1]).T


def dense(given: Any, name: str, dtype: str, owner: str, *, columns: bool = False) -> Dense:
    """`owner` names what fixes the dtype. With `columns`, a matrix will do as well as a vector."""
    library = library_of(given, name)
    if library.is_sparse(given):
        raise TypeError(f"{name} is sparse: make it a dense array")
    array = library.adopt(given, name)
    if _is_plain_list(given) and np.can_cast(array.dtype, dtype, "same_kind"):
        array = _rounded(array, name, dtype)
    if library.dtype(array) != dtype:
        raise TypeError(mismatch(library, library.dtype(array), name, dtype, owner))
    if array.ndim != 1 and not (columns and array.ndim == 2):
        wanted = "one or two dimensions" if columns else "one dimension"
        raise ValueError(f"{name} has the shape {tuple(array.shape)}, but must have {wanted}")
    with library.on_device():
        return Dense(library, library.flat(array), tuple(array.shape), dtype)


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
    return f"{name} is {given}, but {owner} needs {dtype}. Nothing is converted silently: {advice}"


def cone_sizes(given: Any) -> Dense:
    sizes = np.asarray(given.tolist() if library_of(given, "sizes") is not NUMPY else given)
    if sizes.ndim != 1 or (sizes.size > 0 and sizes.dtype.kind not in "iu"):
        raise TypeError("the cones' sizes must be a sequence of integers")
    return Dense(NUMPY, sizes.astype(np.int64), sizes.shape, "int64")
