"""Second-order cones, and what an interior-point method needs of them."""

import operator
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NoReturn, Self, Unpack

import numpy as np
from numpy.typing import DTypeLike, NDArray

from warpsolve import _native
from warpsolve._arrays import ArrayT, Dense, cone_sizes, dense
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
    a new array like the first argument. Where an operation needs a point inside, a cone that is not gets NaNs.
    """

    def __init__(
        self,
        sizes: Sequence[int] | NDArray[Any],
        dtype: DTypeLike = "float64",
        **options: Unpack[ConeOptions],
    ) -> None:
        self._make(
            dtype, options, lambda like, native: _native.Cones.mixed(like, cone_sizes(sizes).flat, native)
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

    def gradient(self, x: ArrayT) -> ArrayT:
        return self._map(self._native.gradient, x=x)

    def hessian_product(self, x: ArrayT, v: ArrayT) -> ArrayT:
        return self._map(self._native.hessian_product, x=x, v=v)

    def inverse_hessian_product(self, x: ArrayT, v: ArrayT) -> ArrayT:
        return self._map(self._native.inverse_hessian_product, x=x, v=v)

    def max_step(self, x: Any, d: Any) -> float:
        """The largest step that keeps x + step d in the closed cones, or infinity."""
        return float(self._call(self._native.max_step, self._vector(x, "x"), self._vector(d, "d")))

    def margin(self, x: Any) -> float:
        """The least x0 - |x1| of any cone."""
        return float(self._call(self._native.margin, self._vector(x, "x")))

    def shift_inside(self, x: ArrayT, margin: float = 1.0) -> ArrayT:
        """x plus the least multiple of the identity that gives it this margin, if it has less."""
        shifted = self._vector(x, "x").copy()
        self._call(lambda array: self._native.shift_inside(array, float(margin)), shifted)
        result: ArrayT = shifted.flat
        return result

    def identity(self, like: Any = None) -> Any:
        """(1, 0, ..., 0) for each cone, as an array like that vector or else of NumPy."""
        model = np.empty(0, self._dtype) if like is None else like
        point = self._vector(model, "like").like(self._length)
        self._call(self._native.fill_identity, point)
        return point.flat

    def project(self, x: ArrayT) -> ArrayT:
        return self._map(self._native.project, x=x)

    def nt_scaling(self, s: ArrayT, z: ArrayT) -> tuple[ArrayT, ArrayT]:
        """The Nesterov-Todd scaling W, in the form that its products take, and lambda = W z = inv(W) s."""
        first = self._vector(s, "s")
        scaling, scaled = first.like(self._length), first.like(self._length)
        self._call(self._native.nt_scaling, first, self._vector(z, "z"), scaling, scaled)
        return scaling.flat, scaled.flat

    def scaling_product(self, scaling: ArrayT, v: ArrayT) -> ArrayT:
        return self._map(self._native.scaling_product, scaling=scaling, v=v)

    def inverse_scaling_product(self, scaling: ArrayT, v: ArrayT) -> ArrayT:
        return self._map(self._native.inverse_scaling_product, scaling=scaling, v=v)

    def squared_scaling_product(self, scaling: ArrayT, v: ArrayT) -> ArrayT:
        return self._map(self._native.squared_scaling_product, scaling=scaling, v=v)

    def jordan_product(self, x: ArrayT, y: ArrayT) -> ArrayT:
        return self._map(self._native.jordan_product, x=x, y=y)

    def jordan_divide(self, x: ArrayT, y: ArrayT) -> ArrayT:
        """The u for which the Jordan product of x and u is y."""
        return self._map(self._native.jordan_divide, x=x, y=y)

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

    def _call(self, operation: Callable[..., Any], *arrays: Dense | None) -> Any:
        with self._lock:
            result = operation(*(array.export() if array else None for array in arrays))
        # The work may only have been queued, and the caller is free to read, change or drop these arrays.
        for array in filter(None, arrays):
            with array.library.on_device():
                array.library.resume()
        return result

    def _map(self, operation: Callable[..., None], **given: ArrayT) -> ArrayT:
        vectors = [self._vector(value, name) for name, value in given.items()]
        output = vectors[0].like(self._length)
        self._call(operation, *vectors, output)
        result: ArrayT = output.flat
        return result
