"""Matrices that are known only by their products: SciPy's and CuPy's, and those of ASTRA, PyLops and SigPy.

None of those packages is imported. Their operators are known by their attributes.
"""

import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from warpsolve._arrays import COMPLEX_OF, Kind, dense, is_integral, precision_of, scalar_of
from warpsolve._libraries import NUMPY, CuPy, NumPy, is_instance

Product = Callable[[Any], Any]


class Operator:
    """Called with the addresses of the solver's own vectors. `matrix` takes and gives flat arrays of `library`.

    `shapes` are those of b and x in the operator's own package, which may have no flat vectors.
    """

    def __init__(
        self,
        matrix: Any,
        name: str,
        library: NumPy,
        *,
        shapes: tuple[Any, Any] | None = None,
        is_always_shaped: bool = False,
    ) -> None:
        self.matrix = matrix
        self.name = name
        self.library = library
        self.dtype = self._own_dtype = _dtype_of(matrix, name, library)
        self.rows, self.cols = map(int, matrix.shape)
        self.data, self.image = (tuple(map(int, shape)) for shape in shapes or ([self.rows], [self.cols]))
        self.is_always_shaped = is_always_shaped

    def take_complex_vectors(self) -> None:
        """A real operator is then applied to each part in turn."""
        self.dtype = COMPLEX_OF.get(self.dtype, self.dtype)

    def has_adjoint(self) -> bool:
        """A LinearOperator has the attribute either way, so a square one is tried."""
        if not hasattr(self.matrix, "rmatvec"):
            return False
        if self.rows != self.cols:
            return True
        try:
            with self.library.on_device():
                zeros = self.library.empty(self.rows, self._own_dtype)
                zeros[...] = 0
                self.matrix.rmatvec(zeros)
        except NotImplementedError:
            return False
        return True

    def __call__(self, source: int, target: int, adjoint: bool) -> None:
        method = "rmatvec" if adjoint else "matvec"
        name = f"{self.name}.{method}(x)"
        taken, given = (self.rows, self.cols) if adjoint else (self.cols, self.rows)
        library, dtype = self.library, self._own_dtype
        with library.on_device(), library.on_default_stream():
            x, y = library.view(source, taken, self.dtype), library.view(target, given, self.dtype)
            for part, out in ((x, y),) if dtype == self.dtype else ((x.real, y.real), (x.imag, y.imag)):
                # The callback may change or keep what it is given.
                product = getattr(self.matrix, method)(library.copy(part))
                checked = dense(product, name, dtype, "the operator's dtype")
                if checked.shape != (given,):
                    raise ValueError(f"{name} has the shape {checked.shape}, but must have {(given,)}")
                out[...] = checked.flat

    def export_kind(self) -> object:
        return self.library.export_kind(self.dtype)


def is_operator(given: Any) -> bool:
    return isinstance(given, Operator) or hasattr(given, "matvec") or _has(given, "ishape", "oshape", "H")


def as_operator(given: Any, name: str, like: Kind | None) -> Operator:
    """`like` is the kind of the vectors to come, for an operator that does not say what it takes."""
    if isinstance(given, Operator):
        return given
    precision = precision_of(like)
    like = like or Kind(NUMPY, "complex64")
    if not hasattr(given, "matvec"):
        return _from_sigpy(given, name, like)
    if _has(given, "vshape", "sshape", "FP", "BP"):
        astra = _flat(given.FP, given.BP, given.sshape, given.vshape, "float32")
        return Operator(astra, name, NUMPY, shapes=(given.sshape, given.vshape))
    if _has(given, "dims", "dimsd", "rmatvec"):
        rows, cols = given.shape
        pylops = _flat(given.matvec, given.rmatvec, [rows], [cols], _dtype_of(given, name, NUMPY))
        return Operator(pylops, name, _numpy_or_cupy(like), shapes=(given.dimsd, given.dims))
    on_gpu = is_instance(given, "cupyx.scipy.sparse.linalg", "LinearOperator")
    if is_integral(str(getattr(given, "dtype", None))) and hasattr(given, "rmatvec"):
        given = _flat(given.matvec, given.rmatvec, given.shape[:1], given.shape[1:], precision)
    return Operator(given, name, CuPy() if on_gpu else NUMPY)


def from_function(function: Product, name: str, like: Kind, size: int) -> Operator:
    matrix = SimpleNamespace(matvec=function, shape=(size, size), dtype=np.dtype(like.dtype))
    return Operator(matrix, name, _numpy_or_cupy(like))


def _from_sigpy(given: Any, name: str, like: Kind) -> Operator:
    library, real = _numpy_or_cupy(like), precision_of(like)
    dtype = COMPLEX_OF[real]
    forward, adjoint = given, given.H
    if like.dtype != dtype and _keeps_real(given, library, dtype):
        dtype, forward, adjoint = real, lambda x: given(x).real, lambda y: given.H(y).real
    matrix = _flat(forward, adjoint, given.oshape, given.ishape, dtype)
    return Operator(matrix, name, library, shapes=(given.oshape, given.ishape), is_always_shaped=True)


def _keeps_real(linop: Any, library: NumPy, dtype: str) -> bool:
    """The random vector has a complex dtype, so that no step can discard an imaginary part."""
    x = np.random.default_rng(0).standard_normal(linop.ishape).astype(dtype)
    with library.on_device():
        return not linop(library.module.asarray(x)).imag.any()


def _flat(forward: Product, adjoint: Product, data: Any, image: Any, dtype: str) -> SimpleNamespace:
    """A LinearOperator, from products on arrays of those shapes."""

    def apply(product: Product, x: Any) -> Any:
        y = product(x).ravel()
        # In these packages, a result's precision follows whatever arrays the operator holds.
        return y.astype(dtype, copy=False) if np.can_cast(y.dtype, dtype, "same_kind") else y

    return SimpleNamespace(
        shape=(math.prod(data), math.prod(image)),
        dtype=np.dtype(dtype),
        matvec=lambda x: apply(forward, x.reshape(image)),
        rmatvec=lambda y: apply(adjoint, y.reshape(data)),
    )


def _dtype_of(matrix: Any, name: str, library: NumPy) -> str:
    return scalar_of(library, matrix, name, "give the operator a dtype, such as dtype='float64'")


def _numpy_or_cupy(like: Kind) -> NumPy:
    return like.library if isinstance(like.library, CuPy) else NUMPY


def _has(given: Any, *names: str) -> bool:
    return all(hasattr(given, name) for name in names)
