"""Second-order cones, and what an interior-point method needs of them."""

import operator
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NoReturn, Self, Unpack

import numpy as np
from numpy.typing import DTypeLike, NDArray

from warpsolve import _native
from warpsolve._arrays import ArrayT, Dense, dense, integers
from warpsolve._options import ConeOptions, given_options, native_options


@dataclass(frozen=True, kw_only=True, eq=False)
class Barrier(Generic[ArrayT]):
    """`total` is infinite if a cone is outside. The arrays are None unless they were asked for."""

    total: float
    outside: int
    first_outside: int | None
    values: ArrayT | Any
    gradient: ArrayT | Any


class Cones:
    """A product of cones {(x0, x1) : x0 >= |x1|} that lie end to end in a vector, each head first.

    Vectors are arrays of NumPy or PyTorch or, with backend="cuda", of CuPy or PyTorch on the GPU. A result is
    a new array like the first argument, or else `out`, which may be an input. Where an operation needs a point
    inside, a cone that is not gets NaNs.

    Before those cones come so many free, zero and non-negative elements, in that order.
    """

    def __init__(
        self,
        sizes: Sequence[int] | NDArray[Any],
        dtype: DTypeLike = "float64",
        *,
        free: int = 0,
        zero: int = 0,
        nonnegative: int = 0,
        **options: Unpack[ConeOptions],
    ) -> None:
        free, zero, nonnegative = map(operator.index, (free, zero, nonnegative))
        self._make(
            dtype,
            options,
            lambda like, native: _native.Cones.mixed(
                like, free, zero, nonnegative, integers(sizes, "the cones' sizes"), native
            ),
        )

    @classmethod
    def uniform(
        cls, count: int, size: int, dtype: DTypeLike = "float64", **options: Unpack[ConeOptions]
    ) -> Self:
        count, size = operator.index(count), operator.index(size)
        cones = cls.__new__(cls)
        cones._make(dtype, options, lambda like, native: _native.Cones.uniform(like, count, size, native))
        return cones

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "Cones cannot be pickled or copied: pass the sizes, and make them where they are needed"
        )

    @property
    def count(self) -> int:
        return int(self._native.number("count"))

    @property
    def length(self) -> int:
        """The sum of the sizes."""
        return self._length

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._dtype)

    @property
    def backend(self) -> str:
        return self._native.text("backend")

    @property
    def device(self) -> str:
        """The name of the CPU or GPU that does the work."""
        return self._native.text("device")

    def barrier(self, x: ArrayT, *, values: bool = False, gradient: bool = False) -> Barrier[ArrayT]:
        """-log(x0^2 - |x1|^2) in total and, in the same pass, each cone's value and the gradient."""
        point = self._vector(x, "x")
        each = point.like(self.count) if values else None
        slope = point.like(self._length) if gradient else None
        total, outside, first = self._call(self._native.barrier, point, each, slope)
        return Barrier(
            total=total,
            outside=outside,
            first_outside=first if outside else None,
            values=each.flat if each else None,
            gradient=slope.flat if slope else None,
        )

    def barrier_along(self, x: Any, d: Any, steps: Sequence[float] | NDArray[Any]) -> NDArray[np.float64]:
        """The total at x + step d, for each of the steps."""
        alphas = dense(list(steps), "steps", "float64", "a step")
        totals = alphas.like(alphas.shape[0])
        self._call(self._native.barrier_along, self._vector(x, "x"), self._vector(d, "d"), alphas, totals)
        return np.asarray(totals.flat)

    def gradient(self, x: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
        return self._map(self._native.gradient, out, x=x)

    def hessian_product(self, x: ArrayT, v: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
        return self._map(self._native.hessian_product, out, x=x, v=v)

    def inverse_hessian_product(self, x: ArrayT, v: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
        return self._map(self._native.inverse_hessian_product, out, x=x, v=v)

    def max_step(self, x: Any, d: Any) -> float:
        """The largest step that keeps x + step d in the closed cones, or infinity."""
        return float(self._call(self._native.max_step, self._vector(x, "x"), self._vector(d, "d")))

    def margin(self, x: Any) -> float:
        """The least x0 - |x1| of any cone."""
        return float(self._call(self._native.margin, self._vector(x, "x")))

    def shift_inside(self, x: ArrayT, margin: float = 1.0, *, out: ArrayT | None = None) -> ArrayT:
        """x plus the least multiple of the identity that gives it this margin, if it has less."""
        point = self._vector(x, "x")
        shifted = point.copy() if out is None else self._output(out, point, point.shape[0])
        if out is not None and out is not x:
            shifted.flat[:] = point.flat
        self._call(lambda array: self._native.shift_inside(array, float(margin)), shifted)
        result: ArrayT = shifted.flat if out is None else out
        return result

    def identity(self, like: Any = None, *, out: Any = None) -> Any:
        """(1, 0, ..., 0) for each cone, as an array like that vector or else of NumPy."""
        model = np.empty(0, self._dtype) if like is None else like
        point = self._output(out, self._vector(model, "like"), self._length)
        self._call(self._native.fill_identity, point)
        return point.flat if out is None else out

    def project(self, x: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
        return self._map(self._native.project, out, x=x)

    def nt_scaling(
        self, s: ArrayT, z: ArrayT, *, out: tuple[ArrayT, ArrayT] | None = None
    ) -> tuple[ArrayT, ArrayT]:
        """The Nesterov-Todd scaling W, in the form that its products take, and lambda = W z = inv(W) s."""
        first = self._vector(s, "s")
        scaling, scaled = (self._output(each, first, self._length) for each in out or (None, None))
        self._call(self._native.nt_scaling, first, self._vector(z, "z"), scaling, scaled)
        return out or (scaling.flat, scaled.flat)

    def scaling_product(self, scaling: ArrayT, v: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
        return self._map(self._native.scaling_product, out, scaling=scaling, v=v)

    def inverse_scaling_product(self, scaling: ArrayT, v: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
        return self._map(self._native.inverse_scaling_product, out, scaling=scaling, v=v)

    def squared_scaling_product(self, scaling: ArrayT, v: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
        return self._map(self._native.squared_scaling_product, out, scaling=scaling, v=v)

    def scaling_pattern(self) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """The offsets and columns of W W as a CSR matrix, with two more rows for each cone of over five."""
        with self._lock:
            offsets, columns = self._native.scaling_pattern()
        return np.frombuffer(offsets, np.int64).copy(), np.frombuffer(columns, np.int32).copy()

    def scaling_values(self, scaling: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
        """One for each entry of that pattern."""
        given = self._vector(scaling, "scaling")
        values = self._output(out, given, self._scaling_entries)
        self._call(self._native.scaling_values, given, values)
        result: ArrayT = values.flat if out is None else out
        return result

    @cached_property
    def _scaling_entries(self) -> int:
        return len(self.scaling_pattern()[1])

    def jordan_product(self, x: ArrayT, y: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
        return self._map(self._native.jordan_product, out, x=x, y=y)

    def jordan_divide(self, x: ArrayT, y: ArrayT, *, out: ArrayT | None = None) -> ArrayT:
        """The u for which the Jordan product of x and u is y."""
        return self._map(self._native.jordan_divide, out, x=x, y=y)

    def _make(
        self, dtype: DTypeLike, options: ConeOptions, make: Callable[[object, _native.Options], _native.Cones]
    ) -> None:
        self._dtype = str(np.dtype(dtype))
        if self._dtype not in ("float32", "float64"):
            raise TypeError(f"cones hold float32 or float64, not {self._dtype}")
        self._lock = threading.Lock()
        self._native = make(
            np.empty(0, dtype), native_options(given_options(options, ConeOptions.__optional_keys__))
        )
        self._length = int(self._native.number("length"))

    def _vector(self, given: Any, name: str) -> Dense:
        return dense(given, name, self._dtype, "this Cones")

    def _output(self, out: Any, model: Dense, length: int) -> Dense:
        if out is None:
            return model.like(length)
        output = self._vector(out, "out")
        if not output.library.can_write(out):
            raise ValueError("out must be a contiguous array that can be written")
        if output.shape[0] != length:
            raise ValueError(f"out has {output.shape[0]} elements, but must have {length}")
        return output

    def _call(self, operation: Callable[..., Any], *arrays: Dense | None) -> Any:
        with self._lock:
            result = operation(*(array.export() if array else None for array in arrays))
        # The work may only have been queued, and the caller is free to read, change or drop these arrays.
        for array in filter(None, arrays):
            with array.library.on_device():
                array.library.resume()
        return result

    def _map(self, operation: Callable[..., None], out: ArrayT | None, **given: ArrayT) -> ArrayT:
        vectors = [self._vector(value, name) for name, value in given.items()]
        output = self._output(out, vectors[0], self._length)
        self._call(operation, *vectors, output)
        result: ArrayT = output.flat if out is None else out
        return result
