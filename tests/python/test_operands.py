"""What is accepted as A and b, and what is refused."""

import numpy as np
import pytest
import scipy.sparse
from problems import assert_close, least_squares, problem
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import warpsolve


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
def test_every_scipy_format(kind, layout):
    a, b = problem("complex128")
    assert_close(warpsolve.solve(getattr(scipy.sparse, f"{layout}_{kind}")(a), b).x, least_squares(a, b))


@pytest.mark.parametrize(
    "form", [np.ascontiguousarray, np.asfortranarray, np.ndarray.tolist, aslinearoperator]
)
def test_dense_forms_and_operators(form):
    a, b = problem("complex128")
    assert_close(warpsolve.solve(form(a.toarray()), b).x, least_squares(a, b))


def test_unsorted_and_repeated_entries_are_summed_and_left_alone():
    a = scipy.sparse.csr_array(([1.0, 2.0, 3.0, 5.0], np.array([1, 0, 1, 1], "int64"), [0, 3, 4]))
    assert_close(warpsolve.solve(a, [6, 5]).x, np.ones(2))
    assert a.indices.tolist() == [1, 0, 1, 1]


def test_awkward_vectors():
    a, b = problem()
    unaligned = np.frombuffer(b"\0" + b.tobytes(), offset=1)
    read_only = np.frombuffer(b.tobytes())
    for given in (unaligned, read_only, b[::-1].copy()[::-1], np.stack([b, b], axis=1)[:, 0], tuple(b)):
        assert_close(warpsolve.solve(a, given).x, least_squares(a, b))
    assert_close(warpsolve.solve(a, np.broadcast_to(2.0, 60)).x, least_squares(a, np.full(60, 2)))


@pytest.mark.filterwarnings("ignore::warpsolve.SolveWarning")
@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (3, 2)])
def test_matrices_with_no_entries(shape):
    for a in (scipy.sparse.csr_array(shape), np.zeros(shape), aslinearoperator(np.zeros(shape))):
        assert warpsolve.solve(a, np.ones(shape[0])).x.tolist() == [0] * shape[1]


@pytest.mark.parametrize(
    ("matrix", "vector", "advice"),
    [
        ("float32", "float64", 'b.astype("float32")'),
        ("complex128", "float32", 'b.astype("complex128")'),
        ("complex64", "float64", 'b.astype("complex64")'),
        ("float64", ">f4", 'b.astype("float64")'),
        ("float32", "complex128", 'b.astype("complex64")'),
        ("float16", "float64", 'A.astype("float64")'),
    ],
)
def test_a_dtype_mismatch_says_how_to_fix_it(matrix, vector, advice):
    a, b = problem()
    with pytest.raises(TypeError) as refusal:
        warpsolve.solve(a.toarray().astype(matrix), b.astype(vector))
    assert advice in str(refusal.value)


@pytest.mark.parametrize(
    ("matrix", "vector"), [(">f8", ">f8"), (">i2", ">f4"), ("float64", ">c16"), (">f8", ">i4")]
)
def test_big_endian_arrays_are_read_by_value(matrix, vector):
    a = np.array([[2, 1], [0, 4], [1, 1]])
    result = warpsolve.solve(a.astype(matrix), (a @ [3, -1]).astype(vector), x0=np.ones(2, vector))
    assert_close(result.x, np.array([3, -1]), 1e-4)


@pytest.mark.parametrize(("real", "scalar"), [("float32", "complex64"), ("float64", "complex128")])
def test_a_real_matrix_takes_complex_vectors_without_being_widened(real, scalar):
    a = problem()[0].astype(real)
    x = np.exp(1j * np.arange(a.shape[1])).astype(scalar)
    b = a @ x
    np.testing.assert_allclose(warpsolve.solve(a, b).x, x, atol=1e-3)
    solver = warpsolve.Solver(a, as_complex=True)
    assert solver.dtype == scalar
    assert (
        solver.setup.matrix_bytes < 0.8 * warpsolve.Solver((a * (1 + 1j)).astype(scalar)).setup.matrix_bytes
    )
    for factor in (2, 2j):
        solver.replace_values(a * factor)
        np.testing.assert_allclose(solver.matvec(x), factor * b, atol=1e-4)
    with pytest.raises(TypeError, match="as_complex=True"):
        warpsolve.Solver(a).solve(b)


@pytest.mark.parametrize(
    ("matrix", "vector"),
    [
        ("complex64", "float32"),
        ("complex128", "float64"),
        ("float32", "int64"),
        ("complex128", "uint8"),
        ("float64", "bool"),
    ],
)
def test_a_vector_is_widened_where_nothing_is_lost(matrix, vector):
    a = problem(matrix)[0]
    b = (np.arange(60) % 7).astype(vector)
    assert_close(warpsolve.solve(a, b).x, least_squares(a, b))
    assert_close(warpsolve.Solver(a).rmatvec(b), a.conj().T @ b)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.coo_array, aslinearoperator, np.ndarray.tolist])
@pytest.mark.parametrize(
    ("matrix", "vector", "scalar"),
    [
        ("int64", "int64", "float64"),
        ("bool", "float32", "float32"),
        ("uint8", "complex64", "complex64"),
        ("int32", "complex128", "complex128"),
    ],
)
def test_an_integer_matrix_takes_the_precision_of_b(form, matrix, vector, scalar):
    a = (100 * abs(problem()[0].toarray())).clip(0, 255).astype(matrix)
    b = (10 * problem("complex128" if "complex" in vector else "float64")[1]).astype(vector)
    x = warpsolve.solve(form(a), b).x
    assert x.dtype == scalar
    assert_close(x, least_squares(scipy.sparse.csr_array(a), b))


def test_new_values_and_a_preconditioner_are_widened_too():
    a, b = np.diag([1, 2, 4]), np.array([1, 2j, 4], "complex64")
    solver = warpsolve.Solver(a, like=b)
    solver.replace_values(2 * a)
    for inverse in (np.diag([4, 2, 1]), aslinearoperator(np.diag([4, 2, 1]).astype("float32"))):
        result = solver.solve(b, precondition=inverse)
        assert_close(result.x, np.array([0.5, 0.5j, 0.5]))
        assert (result.iterations, result.promoted) == (1, ("A",))


def test_an_integer_that_would_be_rounded_is_refused():
    with pytest.raises(TypeError, match=r'A.astype\("float32"\)'):
        warpsolve.solve(np.array([[2**24 + 1]]), np.ones(1, "float32"))
    a = np.ones((1, 1), "float32")
    assert warpsolve.Solver(a).matvec(np.array([1 - 2**24])).tolist() == [1 - 2**24]
    with pytest.raises(TypeError, match=r'b.astype\("float32"\)'):
        warpsolve.solve(a, np.array([-(2**24) - 1]))


def test_a_real_operator_is_given_each_part_of_a_complex_vector():
    a, b = problem()[0], problem("complex128")[1]
    operator = LinearOperator(a.shape, lambda v: a @ v.real, lambda y: a.T @ y.real, dtype="float64")
    assert_close(warpsolve.solve(operator, b).x, least_squares(a, b))


def test_other_refusals():
    a, b = problem()
    broken = a.copy()
    broken.indices[3] = 25
    for operands, error, words in [
        ((a, np.ma.masked_less(b, 0)), TypeError, "masked"),
        ((a, [np.ma.array([1.0], mask=True)] * 60), TypeError, "masked"),
        ((a.astype("float32"), [1e-50] * 60), ValueError, "range of float32"),
        ((a.astype("float32"), [1e50] * 60), ValueError, "range of float32"),
        ((a.astype("float32"), [np.ones(2)] * 60), TypeError, "float64"),
        ((a, a), TypeError, "b is sparse"),
        ((None, b), TypeError, "A must be"),
        ((a, b[1:]), ValueError, "does not fit"),
        ((a, b[:, None, None]), ValueError, "one or two dimensions"),
        ((a, np.empty((60, 0))), ValueError, "no columns"),
        ((b, b), ValueError, "two dimensions"),
        ((a, b * np.nan), ValueError, "b"),
        ((broken, b), ValueError, "25"),
    ]:
        with pytest.raises(error, match=words):
            warpsolve.solve(*operands)
    with pytest.raises(TypeError, match=r'weights.astype\("float64"\)'):
        warpsolve.solve(a, b, weights=np.ones(60, "float32"))
    with pytest.raises(TypeError, match=r'A.astype\("float64"\)'):
        warpsolve.Solver(a).replace_values(a.astype("float32"))


def test_an_operator_whose_dtype_is_a_class():
    a, b = problem("float32")
    operator = aslinearoperator(a)
    operator.dtype = np.float32
    assert_close(warpsolve.solve(operator, b).x, least_squares(a, b))


def test_an_operator_may_spoil_its_argument():
    a, b = problem()

    def spoiling(matrix):
        def product(v):
            result = matrix @ v
            v[:] = np.nan
            return result

        return product

    operator = LinearOperator(a.shape, spoiling(a), spoiling(a.T), dtype="float64")
    assert_close(warpsolve.solve(operator, b).x, least_squares(a, b))


def test_faulty_operators():
    a, b = problem()
    with pytest.raises(TypeError, match=r"matvec\(x\) is complex128"):
        warpsolve.solve(LinearOperator(a.shape, lambda v: 1j * (a @ v), a.T.dot, dtype="float64"), b)
    with pytest.raises(NotImplementedError, match="rmatvec"):
        warpsolve.solve(LinearOperator(a.shape, a.dot, dtype="float64"), b)
    mismatched = LinearOperator(a.shape, a.dot, lambda y: a.T @ y[::-1], dtype="float64")
    assert warpsolve.Solver(mismatched).adjoint_error() > 1e-3
