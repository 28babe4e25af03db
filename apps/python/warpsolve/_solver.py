"""Least squares: the prepared form, and the one-off."""

import math
import threading
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from types import BuiltinMethodType, MethodType
from typing import Any, NoReturn, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from warpsolve import _native
from warpsolve._arrays import COMPLEX_OF, REAL_OF, ArrayT, Dense, Kind, dense, grid_of, kind_of, lies_on
from warpsolve._callbacks import proximal_map, watcher
from warpsolve._matrices import as_csr, as_matrix, as_preconditioner
from warpsolve._objective import add_objectives
from warpsolve._operators import Operator
from warpsolve._options import AllOptions, SolveOptions, SolverOptions, given_options, native_options
from warpsolve._results import Result, Setup, SolveWarning, make_result
from warpsolve._terms import Terms

_MOST_WARNINGS_SHOWN = 3
_PER_SOLVE = frozenset({"x0", "on_progress", "history", "prox", "iterate_every"})


class Solver:
    """A matrix prepared for solves and products. Calls from several threads take turns.

    A is a sparse matrix or a dense array of SciPy, NumPy, CuPy or PyTorch, of which the solver keeps its own
    copy, or an operator of SciPy, CuPy, ASTRA, PyLops or SigPy. Every vector must have its precision. With
    as_complex=True a real matrix takes complex vectors, and is still stored as real.

    `like` is an array of the kind that b will be. The solver then runs on its GPU, and is complex if it is. An
    operator that names no dtype or device takes those of `like`.
    """

    def __init__(
        self, A: Any, *, as_complex: bool = False, like: Any = None, **options: Unpack[SolverOptions]
    ) -> None:
        chosen = given_options(options, SolverOptions.__optional_keys__)
        kind = None if like is None else kind_of(like, "b")
        as_complex = as_complex or (kind is not None and kind.dtype.startswith("complex"))
        matrix = as_matrix(A, like=kind)
        is_real = matrix.dtype in COMPLEX_OF
        if as_complex and isinstance(matrix, Operator):
            matrix.take_complex_vectors()
        for operand in filter(None, (kind, matrix)):
            if operand.library.device is not None and chosen.get("backend") != "cpu":
                chosen.setdefault("device", operand.library.device)
        native = native_options(chosen)
        self._lock = threading.RLock()
        self._operator = (
            matrix if isinstance(matrix, Operator) else None
        )  # The native solver only borrows it.
        self._as_complex = as_complex
        self._is_promoted = bool(as_complex) and is_real
        if isinstance(matrix, Operator):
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
        matrix = as_csr(A, integers_as=REAL_OF[self._setup.scalar])
        dtype = COMPLEX_OF.get(matrix.dtype, matrix.dtype) if self._as_complex else matrix.dtype
        if dtype != self._setup.scalar:
            advice = matrix.library.conversion("A", self._setup.scalar)
            raise TypeError(f"A is {matrix.dtype}, but the solver is {self._setup.scalar}: pass {advice}")
        with self._turn():
            self._native.replace_values(matrix.cols, *matrix.export())
            self._setup = self._read_setup()
            self._is_promoted = matrix.dtype != dtype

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
        inverse = as_preconditioner(given, Kind(b.library, b.dtype), self._setup.cols)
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

    def _operand(self, given: Any, name: str, *, spans_rows: bool, grid: tuple[int, ...] = ()) -> Dense:
        array = dense(given, name, self._setup.scalar, "the matrix", columns=True, grid=grid, widen=True)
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
        image = self._image(options, is_shaped=False)
        native = Terms(options, self._setup.scalar, image, self._data(), 1).native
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

    def _data(self) -> tuple[int, ...]:
        """The shape of one b, if it is not given flat."""
        return self._operator.data if self._operator else (self._setup.rows,)

    def _image(self, options: dict[str, Any], *, is_shaped: bool) -> tuple[int, ...]:
        """The shape of one x, which the options then hold if their terms need it. `is_shaped` says that b is."""
        cols, operator = self._setup.cols, self._operator
        if operator and len(operator.image) > 1 and ("tv" in options or "smooth" in options):
            options.setdefault("shape", operator.image)
        if "shape" not in options:
            return operator.image if operator and (is_shaped or operator.is_always_shaped) else (cols,)
        image = options["shape"] = grid_of(options["shape"])
        if math.prod(image) != cols or min(image, default=0) < 1:
            raise ValueError(
                f"shape is {image}, but its extents must be positive and multiply to x's {cols} elements"
            )
        return image

    def _solve(self, given: Any, options: dict[str, Any]) -> Result[Any]:
        data = self._data()
        b = self._operand(given, "b", spans_rows=True, grid=data if len(data) > 1 else ())
        if b.count == 0:
            raise ValueError("b has no columns")
        image = self._image(options, is_shaped=len(data) > 1 and lies_on(tuple(np.shape(given)), data))
        start, on_progress, prox = (options.pop(name, None) for name in ("x0", "on_progress", "prox"))
        inverse = _take_inverse(options)
        terms = Terms(options, b.dtype, image, data, b.count)

        x = b.like(self._setup.cols, terms.solutions)
        promoted = ["A"] if self._is_promoted else []
        if b.dtype not in COMPLEX_OF:
            promoted += [name for name, array in (("b", given), ("x0", start)) if _is_real(array, name)]
        if start is not None:
            start = terms.per_element(start, "x0", b.dtype)
            if not start.library.shares_place(b.library):
                raise TypeError("x0 must be an array of b's library, on b's device")
            x.fill_from(start)
            terms.native.set("start_from_x", "true")
        narrows = terms.is_real and b.dtype not in COMPLEX_OF
        if on_progress is not None:
            on_progress = watcher(on_progress, x if "iterate_every" in options else None, image, narrows)
        if prox is not None:
            kind = Kind(b.library, REAL_OF[b.dtype] if narrows else b.dtype)
            prox = proximal_map(prox, kind, image, self._setup.cols)

        count = b.count if len(x.shape) == 2 else -1
        with self._turn():
            self._use_inverse(inverse, b)
            columns = self._native.solve(
                count, x.count, b.export(), x.export(), terms.native, on_progress, prox
            )
            setup = self._setup
        x = x.real_part() if narrows else x
        problem = terms.describe()
        add_objectives(columns, x, problem, terms.views)
        if problem.damp == "given":
            for column in columns:
                column["damp"] = None
        return make_result(x.value(image if len(image) > 1 else ()), setup, problem, tuple(promoted), columns)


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

    Of A and b, one may be real and the other complex.
    """
    chosen = given_options(options, AllOptions.__optional_keys__)
    setup: Any = {name: chosen.pop(name) for name in SolverOptions.__optional_keys__ if name in chosen}
    each = chosen.get("iterations", chosen.get("max_iterations"))
    if isinstance(each, int) and 0 <= each < 2**31 and np.ndim(b) == 1:
        setup.setdefault("expected_iterations", int(each))
    return _warned(Solver(A, like=b, **setup)._solve(b, chosen))


def _take_inverse(options: dict[str, Any]) -> object:
    """Takes out a preconditioner that is the user's own rather than a name."""
    return None if isinstance(options.get("precondition", ""), str) else options.pop("precondition")


def _is_real(array: Any, name: str) -> bool:
    return array is not None and not kind_of(array, name).dtype.startswith("complex")


def _is_same_method(first: object, second: object) -> bool:
    return (
        isinstance(first, MethodType | BuiltinMethodType) and type(first) is type(second) and first == second
    )


def _warned(result: Result[Any]) -> Result[Any]:
    for warning in result.warnings[:_MOST_WARNINGS_SHOWN]:
        warnings.warn(warning, SolveWarning, stacklevel=3)
    if (hidden := len(result.warnings) - _MOST_WARNINGS_SHOWN) > 0:
        warnings.warn(f"{hidden} more are in the result's warnings", SolveWarning, stacklevel=3)
    return result
