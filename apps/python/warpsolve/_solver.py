"""Least squares: the prepared form, and the one-off."""

import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from types import BuiltinMethodType, MethodType
from typing import Any, NoReturn, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from warpsolve import _native
from warpsolve._arrays import COMPLEX_OF, ArrayT, Dense, dense
from warpsolve._libraries import library_of
from warpsolve._matrices import Operator, as_csr, as_matrix, as_preconditioner
from warpsolve._options import AllOptions, SolveOptions, SolverOptions, given_options, native_options
from warpsolve._results import Progress, Result, Setup, SolveWarning, make_result

_MOST_WARNINGS_SHOWN = 3
_PER_SOLVE = frozenset({"x0", "on_progress", "history"})


class Solver:
    """A matrix prepared for solves and products. Calls from several threads take turns.

    A is a sparse matrix or a dense array of SciPy, NumPy, CuPy or PyTorch, of which the solver keeps its own
    copy, or a LinearOperator of SciPy or CuPy. Every vector must have its dtype, or with as_complex=True
    the complex dtype of its precision. A real matrix is then still stored as real.
    """

    def __init__(self, A: Any, *, as_complex: bool = False, **options: Unpack[SolverOptions]) -> None:
        chosen = given_options(options, SolverOptions.__optional_keys__)
        matrix = as_matrix(A)
        if matrix.library.device is not None and chosen.get("backend") != "cpu":
            chosen.setdefault("device", matrix.library.device)
        native = native_options(chosen)
        self._lock = threading.RLock()
        self._operator = (
            matrix if isinstance(matrix, Operator) else None
        )  # The native solver only borrows it.
        self._as_complex = as_complex
        if isinstance(matrix, Operator):
            if as_complex and matrix.dtype in COMPLEX_OF:
                raise TypeError(
                    f"A is a {matrix.dtype} operator: for complex vectors, give it a complex dtype"
                )
            self._native = _native.Solver.from_operator(
                matrix.rows, matrix.cols, matrix.export_kind(), matrix, matrix.has_adjoint(), native
            )
        else:
            self._native = _native.Solver(matrix.cols, *matrix.export(), bool(as_complex), native)
        self._setup = self._read_setup()
        self._given_inverse: object = None
        self._inverse: Operator | None = None  # Borrowed too.

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a Solver cannot be pickled or copied: pass the matrix, and make one where it is needed"
        )

    @property
    def setup(self) -> Setup:
        return self._setup

    @property
    def shape(self) -> tuple[int, int]:
        return self._setup.rows, self._setup.cols

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._setup.scalar)

    @overload
    def solve(self, b: Sequence[Any], **options: Unpack[SolveOptions]) -> Result[NDArray[Any]]: ...
    @overload
    def solve(self, b: ArrayT, **options: Unpack[SolveOptions]) -> Result[ArrayT]: ...
    def solve(self, b: Any, **options: Unpack[SolveOptions]) -> Result[Any]:
        """Minimises |A x - b|, or what the options make of it. Each column of a matrix b is one problem.

        x is a new array, of b's library and on its device. Not converging is a status and a SolveWarning.
        """
        return _warned(self._solve(b, given_options(options, SolveOptions.__optional_keys__)))

    def matvec(self, x: ArrayT) -> ArrayT:
        """A x. With this and rmatvec, a Solver is itself a linear operator for SciPy."""
        product: ArrayT = self._multiply(x, "x", adjoint=False)
        return product

    def rmatvec(self, y: ArrayT) -> ArrayT:
        """The conjugate transpose of A, times y."""
        product: ArrayT = self._multiply(y, "y", adjoint=True)
        return product

    def replace_values(self, A: Any) -> None:
        """Takes new values from a matrix of the same pattern. The plan stays unless they pack differently."""
        matrix = as_csr(A)
        dtype = COMPLEX_OF.get(matrix.dtype, matrix.dtype) if self._as_complex else matrix.dtype
        if dtype != self._setup.scalar:
            advice = matrix.library.conversion("A", self._setup.scalar)
            raise TypeError(f"A is {matrix.dtype}, but the solver is {self._setup.scalar}: pass {advice}")
        with self._turn():
            self._native.replace_values(matrix.cols, *matrix.export())
            self._setup = self._read_setup()

    def preconditioner(self, **options: Unpack[SolveOptions]) -> "Preconditioner":
        """The one that a solve with these options would begin with, as an operator for another solver."""
        return Preconditioner(self, given_options(options, SolveOptions.__optional_keys__ - _PER_SOLVE))

    def peak_device_bytes(self) -> int:
        """The most GPU memory that this solver has held at once; 0 on the CPU."""
        with self._turn():
            return int(self._native.number("peak_device_bytes"))

    def matrix_norm(self) -> float:
        """An estimate of the spectral norm from below, usually within 1%."""
        with self._turn():
            return self._native.number("matrix_norm")

    def adjoint_error(self) -> float:
        """Near the dtype's epsilon if an operator's matvec and rmatvec belong together, and far above it if not."""
        with self._turn():
            return self._native.number("adjoint_error")

    def _turn(self) -> AbstractContextManager[object]:
        """The lock, for work that may call the operator."""
        for operator in (self._operator, self._inverse):
            if operator is not None:
                operator.export_kind()
        return self._lock

    def _use_inverse(self, given: object, b: Dense) -> None:
        """Keeps the user's preconditioner for as long as each solve is given the same object."""
        # Each mention of a bound method makes a new object.
        if given is self._given_inverse or (_is_same_method(given, self._given_inverse)):
            return
        if isinstance(given, Preconditioner) and given._solver is self:
            raise TypeError("a Solver takes its own preconditioner by name, such as precondition='block'")
        self._native.clear_preconditioner()
        self._given_inverse = self._inverse = None
        if given is None:
            return
        inverse = as_preconditioner(given, b, self._setup.cols)
        if inverse.dtype != self._setup.scalar:
            raise TypeError(f"precondition is {inverse.dtype}, but the solver is {self._setup.scalar}")
        if isinstance(inverse, Operator):
            self._inverse = inverse
            self._native.set_preconditioner_operator(
                inverse.rows, inverse.cols, inverse.export_kind(), inverse
            )
        else:
            self._native.set_preconditioner(inverse.cols, *inverse.export())
        self._given_inverse = given

    def _read_setup(self) -> Setup:
        native = self._native
        fields: dict[str, Any] = {name: native.text(name) for name in ("backend", "device", "plan", "scalar")}
        fields |= {name: int(native.number(name)) for name in ("rows", "cols", "nnz", "matrix_bytes")}
        return Setup(**fields, seconds=native.number("seconds"))

    def _operand(self, given: Any, name: str, *, spans_rows: bool) -> Dense:
        array = dense(given, name, self._setup.scalar, "the matrix", columns=True)
        if array.shape[0] != self.shape[0 if spans_rows else 1]:
            raise ValueError(
                f"{name} has the shape {array.shape}, which does not fit a matrix of {self.shape}"
            )
        return array

    def _vector(self, given: Any, name: str, *, spans_rows: bool) -> Dense:
        vector = self._operand(given, name, spans_rows=spans_rows)
        if vector.shape[1:] not in ((), (1,)):
            raise ValueError(f"{name} has the shape {vector.shape}, but must be one column")
        return vector

    def _precondition(self, given: Any, options: dict[str, Any]) -> Any:
        vector = self._vector(given, "r", spans_rows=False)
        product = vector.like(self._setup.cols)
        inverse = _take_inverse(options)
        native = native_options(options, self._setup.scalar, self._setup.cols)
        with self._turn():
            self._use_inverse(inverse, vector)
            self._native.precondition(vector.export(), product.export(), native)
        return product.value()

    def _multiply(self, given: Any, name: str, *, adjoint: bool) -> Any:
        vector = self._vector(given, name, spans_rows=adjoint)
        product = vector.like(self.shape[1 if adjoint else 0])
        with self._turn():
            self._native.multiply(vector.export(), product.export(), adjoint)
        return product.value()

    def _solve(self, given: Any, options: dict[str, Any]) -> Result[Any]:
        b = self._operand(given, "b", spans_rows=True)
        if b.shape[1:] == (0,):
            raise ValueError("b has no columns")
        x = b.like(self._setup.cols)
        if "x0" in options:
            x = self._start(options.pop("x0"), x)
            options["start_from_x"] = True
        on_progress = _watcher(options.pop("on_progress")) if "on_progress" in options else None
        inverse = _take_inverse(options)
        native = native_options(options, self._setup.scalar, self._setup.cols)
        count = b.shape[1] if len(b.shape) == 2 else -1
        with self._turn():
            self._use_inverse(inverse, b)
            columns = self._native.solve(count, b.export(), x.export(), native, on_progress)
            return make_result(x.value(), self._setup, columns)

    def _start(self, given: Any, x: Dense) -> Dense:
        start = self._operand(given, "x0", spans_rows=False)
        if start.shape != x.shape:
            raise ValueError(f"x0 has the shape {start.shape}, but x will have {x.shape}")
        if type(start.library) is not type(x.library) or start.library.device != x.library.device:
            raise TypeError("x0 must be an array of b's library, on b's device")
        return start.copy()


class Preconditioner:
    """Applies M^-1, as SciPy's solvers expect of their argument M. It follows its Solver's values."""

    def __init__(self, solver: Solver, options: dict[str, Any]) -> None:
        self._solver = solver
        self._options = options
        self.shape = (solver.shape[1], solver.shape[1])
        self.dtype = solver.dtype

    def matvec(self, r: ArrayT) -> ArrayT:
        product: ArrayT = self._solver._precondition(r, dict(self._options))
        return product

    __matmul__ = matvec


@overload
def solve(A: Any, b: Sequence[Any], **options: Unpack[AllOptions]) -> Result[NDArray[Any]]: ...
@overload
def solve(A: Any, b: ArrayT, **options: Unpack[AllOptions]) -> Result[ArrayT]: ...
def solve(A: Any, b: Any, **options: Unpack[AllOptions]) -> Result[Any]:
    """Solver(A).solve(b), with the options of both. It runs on b's GPU, if b is on one.

    A real A takes a complex b of its precision.
    """
    chosen = given_options(options, AllOptions.__optional_keys__)
    setup: Any = {name: chosen.pop(name) for name in SolverOptions.__optional_keys__ if name in chosen}
    library = library_of(b, "b")
    device = library.device
    if device is not None and setup.get("backend") != "cpu":
        setup.setdefault("device", device)
    each = chosen.get("iterations", chosen.get("max_iterations"))
    if isinstance(each, int) and 0 <= each < 2**31 and np.ndim(b) == 1:
        setup.setdefault("expected_iterations", int(each))
    as_complex = not library.is_sparse(b) and library.dtype(library.adopt(b, "b")).startswith("complex")
    return _warned(Solver(A, as_complex=as_complex, **setup)._solve(b, chosen))


def _take_inverse(options: dict[str, Any]) -> object:
    """Takes out a preconditioner that is the user's own rather than a name."""
    return None if isinstance(options.get("precondition", ""), str) else options.pop("precondition")


def _is_same_method(first: object, second: object) -> bool:
    return (
        isinstance(first, MethodType | BuiltinMethodType) and type(first) is type(second) and first == second
    )


def _watcher(on_progress: Callable[[Progress], object]) -> Callable[[int, int, float, float], bool]:
    def should_cancel(column: int, iteration: int, residual: float, normal: float) -> bool:
        try:
            on_progress(
                Progress(
                    column=column, iteration=iteration, residual_norm=residual, normal_residual_norm=normal
                )
            )
        except StopIteration:
            return True
        return False

    return should_cancel


def _warned(result: Result[Any]) -> Result[Any]:
    for warning in result.warnings[:_MOST_WARNINGS_SHOWN]:
        warnings.warn(warning, SolveWarning, stacklevel=3)
    if (hidden := len(result.warnings) - _MOST_WARNINGS_SHOWN) > 0:
        warnings.warn(f"{hidden} more are in the result's warnings", SolveWarning, stacklevel=3)
    return result
