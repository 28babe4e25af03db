"""Matrices of every accepted kind, as CSR arrays or as a pair of products."""

import sys
from dataclasses import dataclass
from typing import Any

from warpsolve._arrays import Kind, scalar_of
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
    return as_operator(matrix, name, like) if is_operator(matrix) else as_csr(matrix, name)


def as_preconditioner(inverse: Any, like: Kind, size: int) -> Csr | Operator:
    """A plain function gets NumPy's arrays, or CuPy's if b is one of those."""
    if hasattr(inverse, "solve") and not hasattr(inverse, "matvec"):
        inverse = inverse.solve  # A factorisation, such as spilu's.
    if hasattr(inverse, "shape") or hasattr(inverse, "ishape") or not callable(inverse):
        return as_matrix(inverse, "precondition", like)
    return from_function(inverse, "precondition", like, size)


def as_csr(matrix: Any, name: str = "A") -> Csr:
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
    dtype = scalar_of(library, matrix, name, f"pass {library.conversion(name, 'float64')}")
    with library.on_device():
        if isinstance(library, PyTorch):
            arrays = _tensor_arrays(matrix)
        elif hasattr(matrix, "tocsr"):
            arrays = _sparse_arrays(matrix.tocsr())
        else:
            arrays = _dense_arrays(library, matrix)
    return Csr(library, int(matrix.shape[1]), dtype, arrays)


def _sparse_arrays(csr: Any) -> tuple[Any, Any, Any]:
    # SciPy's arrays may have unused room at their ends.
    return csr.indptr, csr.indices[: csr.nnz], csr.data[: csr.nnz]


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
