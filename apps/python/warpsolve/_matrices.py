"""Matrices of every accepted kind, as CSR arrays or as a pair of products."""

import sys
from dataclasses import dataclass
from typing import Any

from warpsolve._arrays import SCALARS, Dense, dense
from warpsolve._libraries import NUMPY, CuPy, NumPy, PyTorch, is_instance, library_of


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


class Operator:
    """Called with the addresses of the solver's own vectors."""

    def __init__(self, matrix: Any) -> None:
        on_gpu = is_instance(matrix, "cupyx.scipy.sparse.linalg", "LinearOperator")
        self.library = CuPy() if on_gpu else NUMPY
        self.matrix = matrix
        self.dtype = _scalar_of(self.library, matrix, "give the operator a dtype, such as dtype='float64'")
        self.rows, self.cols = map(int, matrix.shape)

    def __call__(self, source: int, target: int, adjoint: bool) -> None:
        name = "rmatvec" if adjoint else "matvec"
        taken, given = (self.rows, self.cols) if adjoint else (self.cols, self.rows)
        library = self.library
        with library.on_device(), library.on_default_stream():
            # The callback may change or keep what it is given.
            product = getattr(self.matrix, name)(library.view(source, taken, self.dtype).copy())
            checked = dense(product, f"A.{name}(x)", self.dtype, "the operator's dtype")
            if checked.shape != (given,):
                raise ValueError(f"A.{name}(x) has the shape {checked.shape}, but must have {(given,)}")
            library.view(target, given, self.dtype)[...] = checked.flat

    def export_kind(self) -> object:
        """An array with the operator's dtype and place. Making it orders later work after the caller's stream."""
        return Dense(self.library, self.library.empty(1, self.dtype), (1,), self.dtype).export()


def as_matrix(matrix: Any) -> Csr | Operator:
    return Operator(matrix) if hasattr(matrix, "rmatvec") else as_csr(matrix)


def as_csr(matrix: Any) -> Csr:
    library = library_of(
        matrix.data if is_instance(matrix, "cupyx.scipy.sparse", "spmatrix") else matrix, "A"
    )
    if not hasattr(matrix, "tocsr"):
        given = type(matrix).__name__
        matrix = library.adopt(matrix, "A")
        if library.dtype(matrix) == "object":
            raise TypeError(f"A must be a sparse matrix, an array or a LinearOperator, not this {given}")
    if len(matrix.shape) != 2:
        raise ValueError(f"A has the shape {tuple(matrix.shape)}, but must have two dimensions")
    dtype = _scalar_of(library, matrix, f"pass {library.conversion('A', 'float64')}")
    with library.on_device():
        if isinstance(library, PyTorch):
            arrays = _tensor_arrays(matrix)
        elif hasattr(matrix, "tocsr"):
            arrays = _sparse_arrays(matrix.tocsr())
        else:
            arrays = _dense_arrays(library, matrix)
    return Csr(library, int(matrix.shape[1]), dtype, arrays)


def _scalar_of(library: NumPy, matrix: Any, advice: str) -> str:
    dtype = library.dtype(matrix)
    if dtype not in SCALARS:
        raise TypeError(f"A is {dtype}, but must be one of {', '.join(SCALARS)}: {advice}")
    return dtype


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
