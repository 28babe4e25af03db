"""Matrices of every accepted kind, as CSR arrays or as a pair of products."""

import sys
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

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

    def __init__(self, matrix: Any, name: str = "A", library: NumPy | None = None) -> None:
        on_gpu = is_instance(matrix, "cupyx.scipy.sparse.linalg", "LinearOperator")
        self.library = library or (CuPy() if on_gpu else NUMPY)
        self.matrix = matrix
        self.name = name
        self.dtype = _scalar_of(
            self.library, matrix, name, "give the operator a dtype, such as dtype='float64'"
        )
        self.rows, self.cols = map(int, matrix.shape)

    def has_adjoint(self) -> bool:
        """A LinearOperator has the attribute either way, so a square one is tried."""
        if not hasattr(self.matrix, "rmatvec"):
            return False
        if self.rows != self.cols:
            return True
        try:
            with self.library.on_device():
                self.matrix.rmatvec(self.library.module.zeros(self.rows, self.dtype))
        except NotImplementedError:
            return False
        return True

    def __call__(self, source: int, target: int, adjoint: bool) -> None:
        name = "rmatvec" if adjoint else "matvec"
        taken, given = (self.rows, self.cols) if adjoint else (self.cols, self.rows)
        library = self.library
        with library.on_device(), library.on_default_stream():
            # The callback may change or keep what it is given.
            product = getattr(self.matrix, name)(library.view(source, taken, self.dtype).copy())
            checked = dense(product, f"{self.name}.{name}(x)", self.dtype, "the operator's dtype")
            if checked.shape != (given,):
                raise ValueError(
                    f"{self.name}.{name}(x) has the shape {checked.shape}, but must have {(given,)}"
                )
            library.view(target, given, self.dtype)[...] = checked.flat

    def export_kind(self) -> object:
        """An array with the operator's dtype and place. Making it orders later work after the caller's stream."""
        return Dense(self.library, self.library.empty(1, self.dtype), (1,), self.dtype).export()


def as_matrix(matrix: Any, name: str = "A") -> Csr | Operator:
    return Operator(matrix, name) if hasattr(matrix, "matvec") else as_csr(matrix, name)


def as_preconditioner(inverse: Any, b: Dense, size: int) -> Csr | Operator:
    """A plain function gets NumPy's arrays, or CuPy's if b is one of those."""
    if hasattr(inverse, "solve") and not hasattr(inverse, "matvec"):
        inverse = inverse.solve  # A factorisation, such as spilu's.
    if hasattr(inverse, "shape") or not callable(inverse):
        return as_matrix(inverse, "precondition")
    function = SimpleNamespace(matvec=inverse, shape=(size, size), dtype=np.dtype(b.dtype))
    return Operator(function, "precondition", b.library if isinstance(b.library, CuPy) else NUMPY)


def as_csr(matrix: Any, name: str = "A") -> Csr:
    library = library_of(getattr(matrix, "data", None) if hasattr(matrix, "tocsr") else matrix, name)
    if not hasattr(matrix, "tocsr"):
        given = type(matrix).__name__
        matrix = library.adopt(matrix, name)
        if library.dtype(matrix) == "object":
            raise TypeError(f"{name} must be a sparse matrix, an array or a LinearOperator, not this {given}")
    if len(matrix.shape) != 2:
        raise ValueError(f"{name} has the shape {tuple(matrix.shape)}, but must have two dimensions")
    dtype = _scalar_of(library, matrix, name, f"pass {library.conversion(name, 'float64')}")
    with library.on_device():
        if isinstance(library, PyTorch):
            arrays = _tensor_arrays(matrix)
        elif hasattr(matrix, "tocsr"):
            arrays = _sparse_arrays(matrix.tocsr())
        else:
            arrays = _dense_arrays(library, matrix)
    return Csr(library, int(matrix.shape[1]), dtype, arrays)


def _scalar_of(library: NumPy, matrix: Any, name: str, advice: str) -> str:
    dtype = library.dtype(matrix)
    if dtype not in SCALARS:
        raise TypeError(f"{name} is {dtype}, but must be one of {', '.join(SCALARS)}: {advice}")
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
