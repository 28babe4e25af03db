"""Sparse matrices, built by the library where their operands are, and returned in the operands' library."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal, SupportsFloat, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from warpsolve import _native
from warpsolve._arrays import COMPLEX_OF, REAL_OF, SCALARS, Kind, grid_of, kind_of, numbers, scalar_of
from warpsolve._libraries import NUMPY, NumPy, library_of
from warpsolve._matrices import Csr, as_csr
from warpsolve._options import native_options

Shape = SupportsIndex | Sequence[SupportsIndex]
Spacing = SupportsFloat | Sequence[SupportsFloat] | None
Boundary = Literal["neumann", "dirichlet"]


def gradient(
    shape: Shape,
    dtype: DTypeLike | None = None,
    *,
    boundary: Boundary = "neumann",
    spacing: Spacing = None,
    like: Any = None,
    threads: SupportsIndex | None = None,
) -> Any:
    """Forward differences D on a grid in C order: the rows for the first axis, then the second, and so on.

    It is a CSR matrix of the library, device and dtype of the array or matrix `like`, or else SciPy's in float64.
    """
    return _stencil(_native.Matrix.gradient, shape, dtype, boundary, spacing, like, threads)


def laplacian(
    shape: Shape,
    dtype: DTypeLike | None = None,
    *,
    boundary: Boundary = "neumann",
    spacing: Spacing = None,
    like: Any = None,
    threads: SupportsIndex | None = None,
) -> Any:
    """The sum of the second differences: -D.T @ D, where D is the gradient with the same arguments."""
    return _stencil(_native.Matrix.laplacian, shape, dtype, boundary, spacing, like, threads)


def stack(blocks: Iterable[Any], *, threads: SupportsIndex | None = None) -> Any:
    """One matrix above another, in the first one's library: stack([A, (D, 0.1)]) is [A; 0.1 D].

    The blocks have one precision and lie on one device. The result is complex if any of them is.
    """
    if hasattr(blocks, "shape"):
        raise TypeError("stack takes a list of blocks, such as [A, (D, 0.1)]")
    scaled = [_scaled_block(block, f"blocks[{place}]") for place, block in enumerate(blocks)]
    if not scaled:
        raise ValueError("there are no blocks to stack")
    first = scaled[0][0]
    real = REAL_OF[first.dtype]
    for place, (block, _) in enumerate(scaled):
        if block.library.device != first.library.device:
            raise TypeError(
                f"blocks[{place}] is not on the device of blocks[0]: move it, or build it with like="
            )
        if REAL_OF[block.dtype] != real:
            wanted = real if block.dtype in COMPLEX_OF else COMPLEX_OF[real]
            advice = block.library.conversion(f"blocks[{place}]", wanted)
            raise TypeError(
                f"blocks[{place}] is {block.dtype}, but blocks[0] is {first.dtype}: pass {advice}"
            )
    dtype = real if all(block.dtype == real for block, _ in scaled) else COMPLEX_OF[real]
    widened = [(_with_dtype(block, dtype), scale) for block, scale in scaled]
    arrays = [(block.cols, *block.export(), scale) for block, scale in widened]
    return _result(_native.Matrix.stack(arrays, _options(first.library, threads)), first.library, dtype)


def threshold(A: Any, threshold: SupportsFloat, *, threads: SupportsIndex | None = None) -> Any:
    """The entries of a dense or sparse matrix whose magnitude is `threshold` or more, as CSR in A's library."""
    library, least = library_of(A, "A"), float(threshold)
    if library.is_sparse(A):
        sparse = as_csr(_canonical(A))
        options = _options(sparse.library, threads)
        made = _native.Matrix.drop_below(sparse.cols, *sparse.export(), least, options)
        return _result(made, sparse.library, sparse.dtype)
    array = library.adopt(A, "A")
    if array.ndim != 2:
        raise ValueError(f"A has the shape {tuple(array.shape)}, but must have two dimensions")
    dtype = scalar_of(library, array, "A", f"pass {library.conversion('A', 'float64')}")
    with library.on_device():
        by_rows = library.export(library.flat(array.T))
    rows, cols = array.shape
    made = _native.Matrix.from_dense(rows, cols, by_rows, least, _options(library, threads))
    return _result(made, library, dtype)


def _stencil(
    build: Callable[[object, object, _native.Options], _native.Matrix],
    shape: Shape,
    dtype: DTypeLike | None,
    boundary: Boundary,
    spacing: Spacing,
    like: Any,
    threads: SupportsIndex | None,
) -> Any:
    library, scalar = Kind(NUMPY, "float64") if like is None else kind_of(like, "like")
    scalar = scalar if dtype is None else str(np.dtype(dtype))
    if scalar not in SCALARS:
        raise TypeError(f"the dtype is {scalar}, but must be one of {', '.join(SCALARS)}")
    extents = np.array(grid_of(shape), np.int64)
    options = _options(library, threads, boundary=boundary)
    if spacing is not None:
        distances = numbers(spacing, "spacing")
        distances = distances.repeat(len(extents)) if len(distances) == 1 else distances
        options.set_array("spacing", distances, distances)
    return _result(build(extents, library.export_kind(scalar), options), library, scalar)


def _scaled_block(block: Any, name: str) -> tuple[Csr, float]:
    if not (isinstance(block, tuple) and len(block) == 2 and np.ndim(block[1]) == 0):
        return as_csr(block, name), 1.0
    return as_csr(block[0], name), float(numbers(block[1], f"the scale of {name}")[0])


def _with_dtype(matrix: Csr, dtype: str) -> Csr:
    offsets, columns, values = matrix.arrays
    with matrix.library.on_device():
        return replace(
            matrix, dtype=dtype, arrays=(offsets, columns, matrix.library.converted(values, dtype))
        )


def _canonical(sparse: Any) -> Any:
    """With its repeated entries summed and its rows sorted, as PyTorch's always are in CSR."""
    if not hasattr(sparse, "tocsr"):
        return sparse
    with kind_of(sparse, "A").library.on_device():
        csr = sparse.tocsr()
        if not csr.has_canonical_format:
            csr = csr.copy()
            csr.sum_duplicates()
    return csr


def _options(library: NumPy, threads: SupportsIndex | None, **others: str) -> _native.Options:
    given = {"threads": threads, "device": library.device, **others}
    return native_options({name: value for name, value in given.items() if value is not None})


def _result(matrix: _native.Matrix, library: NumPy, dtype: str) -> Any:
    """A copy. On a GPU, destroying `matrix` waits until that has been made."""
    rows, cols, entries, *addresses = matrix.contents()
    index = "int32" if entries < 2**31 else "int64"
    parts = ((rows + 1, "int64", index), (entries, "int32", index), (entries, dtype, dtype))
    arrays = []
    with library.on_device():
        for address, (size, held, wanted) in zip(addresses, parts, strict=True):
            arrays.append(library.empty(size, wanted))
            arrays[-1][...] = library.view(address, size, held)
        offsets, columns, values = arrays
        return library.csr(offsets, columns, values, (rows, cols))
