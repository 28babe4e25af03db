"""The operands of warpsolve.linalg, converted as SciPy converts them, and one run of a method on them.

It calls the native solver itself, because a Solver's checks and results would outlast a small solve.
"""

import importlib
import math
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from warpsolve import _native
from warpsolve._libraries import NUMPY, NumPy, is_instance, library_of
from warpsolve._matrices import Csr, as_csr, sparse_arrays

Run = dict[str, Any]
"""The native summary, and x."""
Watch = Callable[[float, Any], bool | None]
"""Is given the norm of an iteration's residual, and the solver's own x. Returning True cancels the run."""

_SCALARS = {"f": "float32", "d": "float64", "F": "complex64", "D": "complex128"}
# Below so many numbers one thread does all the work, and counting the cores takes longer than that.
_FEW_NUMBERS = 2**14
_MOST_ITERATIONS = 2**52
_MOST_MISSES = 3


def common_scalar(*dtypes: Any) -> str:
    """Integers and other precisions count as double. None counts for nothing."""
    letters = {dtype.char for dtype in dtypes if dtype is not None}
    letter = "f" if letters <= {"f", "F"} else "d"
    return _SCALARS[letter if letters.isdisjoint("FDG") else letter.upper()]


def norm(vector: Any) -> float:
    if not vector.size:
        return 0.0
    # Unlike dot, vdot overflows without a warning.
    squared = abs(complex(np.vdot(vector, vector)))
    if 1e-30 < squared < 1e30:
        return math.sqrt(squared)
    largest = float(abs(vector).max())
    if not 0 < largest < math.inf:
        return largest
    scaled = abs(vector).astype("float64") / largest
    return largest * math.sqrt(float(scaled.dot(scaled)))


def dtype_of(A: Any) -> Any:
    """An operator need not have one."""
    dtype = getattr(A, "dtype", None)
    return None if dtype is None else np.dtype(dtype)


def tolerance(given: float) -> float:
    """Within the range that the solver takes."""
    return min(max(0.0, float(given)), 0.5)


def print_ending(run: Run) -> None:
    print(
        f"{run['method']} took {run['iterations']} iterations: "
        f"|r| = {run['residual_norm']:.3e}, |b| = {run['rhs_norm']:.3e}, |x| = {run['solution_norm']:.3e}"
    )


def as_map(given: Any, name: str) -> Any:
    """A sparse matrix, a dense one or an operator, with two dimensions."""
    if type(given).__name__ == "MatrixLinearOperator":
        given = given.A  # What aslinearoperator wrapped runs faster bare.
    if isinstance(given, np.ndarray):
        given = np.asarray(given if given.ndim > 1 else np.atleast_2d(given))
    elif not hasattr(given, "shape") or not (
        hasattr(given, "tocsr") or hasattr(given, "matvec") or is_instance(given, "cupy", "ndarray")
    ):
        raise TypeError(
            f"{name} must be a sparse matrix, an array or a LinearOperator, not this {type(given).__name__}"
        )
    if len(given.shape) != 2:
        raise ValueError(f"{name} has the shape {tuple(given.shape)}: expected 2-D")
    return given


def as_vector(given: Any, name: str, length: int, A: Any) -> Any:
    vector = given if is_instance(given, "cupy", "ndarray") else np.asarray(given)
    if vector.size != length or max(vector.shape, default=1) not in (length, 1):
        raise ValueError(f"the shapes of A {tuple(A.shape)} and {name} {vector.shape} are incompatible")
    return vector if vector.ndim == 1 else vector.reshape(length)


class Products:
    """A matrix or an operator, applied to vectors of one library and dtype, less `shift` times them."""

    def __init__(self, matrix: Any, name: str, library: NumPy, dtype: str, shift: float = 0) -> None:
        self.name = name
        self.library = library
        self.dtype = dtype
        self.rows, self.cols = map(int, matrix.shape)
        self.is_operator = hasattr(matrix, "matvec")
        is_sparse = not self.is_operator and hasattr(matrix, "tocsr")
        # BLAS multiplies a dense array on the host where it lies, in less time than a copy would take.
        self.is_stored = is_sparse or not (self.is_operator or type(matrix) is np.ndarray)
        if is_sparse:
            matrix = matrix.tocsr()
        if not self.is_operator and matrix.dtype != dtype:
            matrix = matrix.astype(dtype)
        if shift and is_sparse:
            sparse = importlib.import_module("scipy.sparse" if library is NUMPY else "cupyx.scipy.sparse")
            matrix, shift = (matrix - float(shift) * sparse.identity(self.rows, dtype, "csr")).tocsr(), 0
        self.is_stored &= not shift
        self.matrix = matrix
        self.shift = float(shift)

    def stored(self) -> Csr:
        matrix = self.matrix
        if not hasattr(matrix, "indptr"):
            return as_csr(matrix, self.name)
        return Csr(library_of(matrix.data, self.name), self.cols, self.dtype, sparse_arrays(matrix))

    def times(self, x: Any, adjoint: bool = False) -> Any:
        matrix = self.matrix
        if self.is_operator:
            y = self._ask_operator(x, adjoint)
        else:
            y = matrix.T.dot(x.conj()).conj() if adjoint else matrix.dot(x)
        return y - self.shift * x if self.shift else y

    def __call__(self, source: int, target: int, adjoint: bool) -> None:
        """For the native solver, with the addresses of its own vectors."""
        taken, given = (self.rows, self.cols) if adjoint else (self.cols, self.rows)
        library = self.library
        x, y = library.view(source, taken, self.dtype), library.view(target, given, self.dtype)
        if library is NUMPY:
            y[...] = self.times(x, adjoint)
            return
        with library.on_device(), library.on_default_stream():
            y[...] = self.times(x, adjoint)

    def is_hermitian(self) -> bool:
        x, y = self.library.module.asarray(
            np.random.default_rng(0).standard_normal((2, self.rows)), self.dtype
        )
        of_x, of_y = self.times(x), self.times(y)
        apart = abs(complex(y.dot(of_x)) - complex(of_y.conj().dot(x)))
        return apart <= math.sqrt(np.finfo(self.dtype).eps) * norm(of_x) * norm(y)

    def _ask_operator(self, x: Any, adjoint: bool) -> Any:
        length = self.cols if adjoint else self.rows
        # A product may be dear, and a start from zero needs none. On a GPU the question would cost a wait.
        if self.library is NUMPY and not np.count_nonzero(x):
            return np.zeros(length, self.dtype)
        # The operator may change or keep what it is given.
        product = self.matrix.rmatvec if adjoint else self.matrix.matvec
        y = self.library.module.asarray(product(x.copy())).reshape(length)
        if y.dtype.kind == "c" and x.dtype.kind != "c":
            raise TypeError(f"{self.name} gave a complex product of a real vector: give it a complex dtype")
        return y.astype(x.dtype, copy=False)


class System:
    """A, M and b in one dtype, prepared on the back end that suits them. A and M are from as_map."""

    def __init__(self, method: str, A: Any, b: Any, dtype: str, *, M: Any = None, shift: float = 0) -> None:
        self.method = method
        self._is_square = method not in ("lsqr", "lsmr")
        self.library = library = library_of(b, "b")
        self.dtype = dtype
        self.A = Products(A, "A", library, dtype, shift)
        self.M = None if M is None else Products(M, "M", library, dtype)
        self.b = self.vector(b)
        rows, cols = self.A.rows, self.A.cols
        stored = self.A.stored() if self.A.is_stored else None
        self.is_small = (
            library is NUMPY and rows + cols + (stored.arrays[2].size if stored else 0) < _FEW_NUMBERS
        )
        options = _native.Options()
        if library.device is not None:
            options.set("device", str(library.device))
        elif self.is_small:
            options.set("threads", "1")
        if stored:
            self._native = _native.Solver(cols, *stored.export(), False, options)
        else:
            if self._is_square and self.A.is_operator:
                # SciPy's square methods spend no products on checks, and their users count products.
                options.set("check_operator", "false")
            kind = library.export_kind(dtype)
            self._native = _native.Solver.from_operator(
                rows, cols, kind, self.A, not self._is_square, options
            )
        if self.M and self.M.is_stored:
            self._native.set_preconditioner(cols, *self.M.stored().export())
        elif self.M:
            self._native.set_preconditioner_operator(cols, cols, library.export_kind(dtype), self.M)

    def vector(self, given: Any) -> Any:
        return self.library.flat(self.library.module.asarray(given, self.dtype))

    def residual(self, x: Any) -> Any:
        return self.b - self.A.times(x)

    def matrix_norm(self) -> float:
        """From below. An operator's takes two steps of the power method, and is rough."""
        if self.A.is_stored:
            return self._native.number("matrix_norm")
        x = self.A.times(self.b, adjoint=not self._is_square)
        size = norm(x)
        return norm(self.A.times(x / size)) if size > 0 else 0.0

    def left_preconditioned(self, x: Any) -> "System":
        """M A d = M (b - A x), for the change d to x."""
        A, M = self.A, self.M
        assert M is not None
        product = SimpleNamespace(shape=(A.rows, A.cols), matvec=lambda d: M.times(A.times(d)))
        return System(self.method, product, M.times(self.residual(x)), self.dtype)

    def refined(self, x: Any, limit: int, goal: float, **options: Any) -> tuple[Any, float]:
        """x and |r| after iterative refinement, which gets past the level where a run stops for rounding."""
        r = self.residual(x)
        size, misses = norm(r), 0
        best = x, size
        # That near, the residual goes up and down by chance.
        while size > goal and limit > 0 and misses < _MOST_MISSES:
            run = self.run(None, limit, b=r, goal=size / 100, **options)
            x, limit = x + run["x"], limit - max(1, run["iterations"])
            size = norm(r := self.residual(x))
            best, misses = ((x, size), 0) if size < best[1] else (best, misses + 1)
        return best

    def run(
        self,
        start: Any,
        limit: int,
        *,
        b: Any = None,
        method: str | None = None,
        goal: float,
        tol: float = 0,
        watch: Watch | None = None,
        every: int = 1,
        needs_first_step: bool = False,
        **others: float,
    ) -> Run:
        """Iterates until |r| <= goal, or the solver's tests hold for `tol`. A start of None is zero,
        and a b of None is the system's own.

        The noise stop is what makes this the plain method, with no scaling and no estimate of the error.
        With `needs_first_step`, a breakdown in the first iteration cancels the run instead of restarting it.
        """
        library = self.library
        options = _native.Options()
        options.set("method", method or self.method)
        options.set("max_iterations", str(int(max(0, min(limit, _MOST_ITERATIONS)))))
        options.set("noise", repr(min(goal, sys.float_info.max)))
        options.set("tol", repr(tol))
        for name, value in others.items():
            options.set(name, repr(value))
        x = library.empty(self.A.cols, self.dtype)
        if start is not None:
            x[...] = start
            options.set("start_from_x", "true")
        if watch:
            options.set("iterate_every", str(every))
        seen = 0

        def should_cancel(column: int, iteration: int, residual: float, normal_residual: float) -> bool:
            nonlocal seen
            # The solver also reports between those iterations, and may report one twice.
            if watch and iteration > seen and iteration % every == 0:
                seen = iteration
                with library.on_device(), library.on_default_stream():
                    return bool(watch(residual, x))
            return needs_first_step and iteration == 0

        on_progress = should_cancel if watch or needs_first_step else None
        run = self._native.solve(
            -1, 1, library.export(self.b if b is None else b), library.export(x), options, on_progress, None
        )[0]
        run["x"] = x
        return run
