"""Matrices of every accepted kind, as CSR arrays or as a pair of products."""

import sys
from dataclasses import dataclass, replace
from typing import Any

from warpsolve._arrays import COMPLEX_OF, Kind, is_integral, precision_of, scalar_of, widened
from warpsolve._libraries import NumPy, PyTorch, library_of
from warpsolve._operators import Operator, as_operator, from_function, is_operator


@dataclass(frozen=True)
class Csr:
    library: NumPy
    cols: int
    dtype: str
    arrays: tuple[Any, Any, Any]

    def export(self) -> tuple[object, object, object]:
        with self.library.on_device():
            offsets, columns, values = (self.library.export(self.library.flat(a)) for a in self.arrays)
        return offsets, columns, values


def as_matrix(matrix: Any, name: str = "A", like: Kind | None = None) -> Csr | Operator:
    """Integers and booleans take the precision of `like`, or else double."""
    if is_operator(matrix):
        return as_operator(matrix, name, like)
    return as_csr(matrix, name, precision_of(like))


def as_preconditioner(inverse: Any, like: Kind, size: int) -> Csr | Operator:
    """A plain function gets NumPy's arrays, or CuPy's if b is one of those."""
    if hasattr(inverse, "solve") and not hasattr(inverse, "matvec"):
        inverse = inverse.solve  # A factorisation, such as spilu's.
    if hasattr(inverse, "shape") or hasattr(inverse, "ishape") or not callable(inverse):
        return _fitted(as_matrix(inverse, "precondition", like), like.dtype)
    return from_function(inverse, "precondition", like, size)


def as_csr(matrix: Any, name: str = "A", integers_as: str | None = None) -> Csr:
    """Integers and booleans are refused unless they are given a dtype."""
    if is_operator(matrix):
        raise TypeError(
            f"{name} is an operator, but its entries are needed: pass a sparse matrix or an array"
        )
    library = library_of(getattr(matrix, "data", None) if hasattr(matrix, "tocsr") else matrix, name)
    if not hasattr(matrix, "tocsr"):
        given = type(matrix).__name__
        matrix = library.adopt(matrix, name)
        if library.dtype(matrix) == "object":
            raise TypeError(f"{name} must be a sparse matrix, an array or a LinearOperator, not this {given}")
    if len(matrix.shape) != 2:
        raise ValueError(f"{name} has the shape {tuple(matrix.shape)}, but must have two dimensions")
    converts = integers_as is not None and is_integral(library.dtype(matrix))
    advice = f"pass {library.conversion(name, 'float64')}"
    dtype = integers_as if integers_as and converts else scalar_of(library, matrix, name, advice)
    with library.on_device():
        if isinstance(library, PyTorch):
            arrays = _tensor_arrays(matrix)
        elif hasattr(matrix, "tocsr"):
            arrays = sparse_arrays(matrix.tocsr())
        else:
            arrays = _dense_arrays(library, matrix)
        if converts:
            values = widened(library, arrays[2], dtype)
            if values is None:
                raise TypeError(
                    f"{name} holds integers too large for {dtype}. Nothing is rounded silently: "
                    f"pass {library.conversion(name, dtype)}"
                )
            arrays = (arrays[0], arrays[1], values)
    return Csr(library, int(matrix.shape[1]), dtype, arrays)


def _fitted(inverse: Csr | Operator, dtype: str) -> Csr | Operator:
    """A real preconditioner serves a complex solver of its precision."""
    if COMPLEX_OF.get(inverse.dtype) != dtype:
        return inverse
    if isinstance(inverse, Operator):
        inverse.take_complex_vectors()
        return inverse
    offsets, columns, values = inverse.arrays
    with inverse.library.on_device():
        return replace(
            inverse, dtype=dtype, arrays=(offsets, columns, inverse.library.converted(values, dtype))
        )


def sparse_arrays(csr: Any) -> tuple[Any, Any, Any]:
    # SciPy's arrays may have unused room at their ends.
    count = csr.nnz
    return csr.indptr, csr.indices[:count], csr.data[:count]


def _tensor_arrays(tensor: Any) -> tuple[Any, Any, Any]:
    torch = sys.modules["torch"]
    if tensor.layout == torch.strided:
        tensor = tensor.resolve_conj().resolve_neg()
    elif tensor.layout != torch.sparse_csr:
        tensor = tensor.to_sparse_coo()
    csr = tensor.to_sparse_csr()
    return csr.crow_indices(), csr.col_indices(), csr.values()


def _dense_arrays(library: NumPy, matrix: Any) -> tuple[Any, Any, Any]:
    kept = matrix != 0
    offsets = library.module.zeros(matrix.shape[0] + 1, "int64")
    offsets[1:] = kept.sum(axis=1).cumsum()
    columns = library.module.broadcast_to(library.module.arange(matrix.shape[1], dtype="int32"), matrix.shape)
    return offsets, columns[kept], matrix[kept]
