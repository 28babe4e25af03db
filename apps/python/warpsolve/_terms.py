"""A solve's options, with the arrays among them laid out for its unknowns, rows and right-hand sides."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from warpsolve import _native
from warpsolve._arrays import REAL_OF, Dense, dense, integers, lies_on, numbers, on_host
from warpsolve._libraries import NUMPY
from warpsolve._options import as_text, native_options
from warpsolve._results import Problem

_ALWAYS_ARRAYS = frozenset({"cones", "near_null", "prior", "dampings", "shape"})
_ARRAYS_OR_TEXT = frozenset({"weights", "lower", "upper", "damp", "l1", "noise", "subsets"})
_DESCRIBED = frozenset({"damp", "l1", "weights", "lower", "upper", "noise", "tv", "smooth"})
_PLAIN = Problem()


class Terms:
    """`image` and `data` are the shapes of one x and one b, and `count` is the number of right-hand sides."""

    def __init__(
        self,
        options: Mapping[str, Any],
        dtype: str,
        image: tuple[int, ...],
        data: tuple[int, ...],
        count: int,
    ) -> None:
        self._dtype = dtype
        self._image = image
        self._data = data
        self._count = count
        arrays = {name: value for name, value in options.items() if _is_array(name, value)}
        if "damp" in arrays and "dampings" in arrays:
            raise ValueError("dampings takes the place of an array for damp: give only one of them")
        self.is_real = "real" in options and as_text("real", options["real"]) == "true"
        self.views: dict[str, Dense] = {}
        self._plain = {name: value for name, value in options.items() if name not in arrays}
        self._lists: dict[str, Any] = {}
        self.native: _native.Options = native_options(self._plain)
        self.solutions: int | None = None
        """The columns of x, where `dampings` decides that."""
        for name, value in arrays.items():
            self._set(name, value)
        if "dampings" in arrays and count == 1:
            is_chosen = "damp" in options and as_text("damp", options["damp"]) in ("discrepancy", "gcv")
            self.solutions = len(numbers(arrays["dampings"], "dampings")) + is_chosen

    def per_element(self, given: Any, name: str, dtype: str) -> Dense:
        """One column for all right-hand sides, or one for each."""
        return self._columns(given, name, dtype, self._image, self._count)

    def describe(self) -> Problem:
        fields: dict[str, Any] = {}
        for name in self._plain.keys() & _DESCRIBED:
            text = as_text(name, self._plain[name])
            if text in ("discrepancy", "gcv"):
                fields["damp_rule"] = text
            else:
                fields[name] = text if name == "weights" else float(text)
        for name in self.views.keys() - {"near_null"}:
            fields[name.removesuffix("_factors")] = "given"
        for name in self._lists.keys() - {"subsets"}:
            values = self._lists[name]
            fields[name] = len(values) if name == "cones" else tuple(values.tolist())
        if self.is_real:
            fields["real"] = True
        return Problem(**fields) if fields else _PLAIN

    def _set(self, name: str, value: Any) -> None:
        real = REAL_OF[self._dtype]
        match name:
            case "weights":
                self._view(name, self._columns(value, name, real, self._data, self._count))
            case "lower" | "upper":
                self._view(name, self._columns(value, name, real, self._image, 1))
            case "prior":
                self._view(name, self.per_element(value, name, self._dtype))
            case "near_null":
                self._view(name, self._columns(value, name, self._dtype, self._image, None))
            case "damp" | "l1":
                self._set_strength(name, value)
            case "dampings" | "noise":
                self._copy(name, numbers(value, name))
            case "subsets":
                self._set_subsets(on_host(value, name))
            case _:
                self._copy(name, integers(value, "the cones' sizes" if name == "cones" else name))

    def _set_strength(self, name: str, value: Any) -> None:
        """An array for `damp` or `l1`: along the elements of x, the right-hand sides, or both."""
        shape, size, count = tuple(np.shape(value)), math.prod(self._image), self._count
        if shape == (size,) == (count,) and size > 1:
            raise ValueError(
                f"{name} has {size} values, and there are as many elements of x as right-hand sides: "
                f"give it the shape ({size}, 1) for the first, or (1, {count}) for the second"
            )
        real = REAL_OF[self._dtype]
        if shape in ((count,), (1, count)):
            each = numbers(on_host(value, name).reshape(-1), name)
            if count == 1:
                self.native.set(name, as_text(name, each[0]))
                self._plain[name] = each[0]
                return
            if name == "damp":
                self._copy("dampings", each)
                return
            factors = dense(each.tolist(), name, real, "the matrix's precision")
            factors = Dense(NUMPY, factors.flat.repeat(size), (size, count), real)
        elif lies_on(shape, self._image) or lies_on(shape, (size,)):
            factors = self.per_element(value, name, real)
        else:
            hint = ". For several dampings of one b, use dampings" if name == "damp" and count == 1 else ""
            raise ValueError(
                f"{name} has the shape {shape}, but needs {self._image} for each element of x, "
                f"({count},) for each right-hand side, or {(*self._image, count)} for both{hint}"
            )
        self.native.set(name, "1")
        self._view(f"{name}_factors", factors)

    def _set_subsets(self, subsets: Any) -> None:
        if subsets.shape not in (self._data, (math.prod(self._data),)):
            raise ValueError(
                f"subsets has the shape {subsets.shape}, but needs {self._data}: one for each row"
            )
        self._copy("subsets", integers(subsets.reshape(-1), "subsets"))

    def _columns(self, given: Any, name: str, dtype: str, grid: tuple[int, ...], count: int | None) -> Dense:
        """It may have one column or `count`, which is None for any number."""
        owner = "the matrix" if name in ("x0", "prior", "near_null") else "the matrix's precision"
        array = dense(given, name, dtype, owner, columns=True, grid=grid, widen=True)
        if array.shape[0] == math.prod(grid) and (count is None or array.count in (1, count)):
            return array
        if count is None:
            wanted = f"{math.prod(grid)} rows, and a column for each vector"
        else:
            wanted = f"{grid}" if count == 1 else f"{grid}, or {(*grid, count)} for each right-hand side"
        raise ValueError(f"{name} has the shape {tuple(np.shape(given))}, but needs {wanted}")

    def _view(self, name: str, array: Dense) -> None:
        self.native.set_array(name, array.export(), array)
        self.views[name] = array

    def _copy(self, name: str, array: Any) -> None:
        self.native.set_array(name, array, array)
        self._lists[name] = array


def _is_array(name: str, value: Any) -> bool:
    return name in _ALWAYS_ARRAYS or (
        name in _ARRAYS_OR_TEXT and not isinstance(value, (int, float, str)) and np.ndim(value) > 0
    )
