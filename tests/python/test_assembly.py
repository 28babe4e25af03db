"""The assembly calls, against NumPy's differences and masks."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
from problems import DTYPES, problem, random

import warpsolve


def assert_holds(matrix, expected):
    assert isinstance(matrix, scipy.sparse.csr_array)
    matrix.check_format()
    assert matrix.dtype == expected.dtype
    np.testing.assert_allclose(matrix.toarray(), expected, rtol=1e-6)


@pytest.mark.parametrize("boundary", ["neumann", "dirichlet"])
@pytest.mark.parametrize(
    ("shape", "dtype", "spacing"),
    [
        (5, None, None),
        ((3, 4), "float32", 0.25),
        ((2, 1, 3), "complex128", [1e-9, 1, 1e9]),
        ((2, 1) * 4, "complex64", None),
    ],
)
def test_differences(shape, dtype, spacing, boundary):
    size = np.prod(shape)
    basis = np.eye(size).reshape(*np.atleast_1d(shape), size)
    outside = {"prepend": 0, "append": 0} if boundary == "dirichlet" else {}
    distances = np.broadcast_to(spacing or 1, basis.ndim - 1)
    d = np.vstack(
        [np.diff(basis, axis=axis, **outside).reshape(-1, size) / h for axis, h in enumerate(distances)]
    )
    assert_holds(warpsolve.gradient(shape, dtype, boundary=boundary, spacing=spacing), d.astype(dtype))
    assert_holds(
        warpsolve.laplacian(shape, dtype, boundary=boundary, spacing=spacing), (-d.T @ d).astype(dtype)
    )


@pytest.mark.parametrize("dtype", DTYPES)
def test_stack_scales_and_widens_its_blocks(dtype):
    a = problem(dtype, cols=6)[0]
    d = warpsolve.gradient((2, 3), like=a.real)
    eye = np.eye(6, dtype=d.dtype)
    stacked = warpsolve.stack([(d, 1e-20), a.tocoo(), (eye, -2), eye[:0]])
    assert_holds(stacked, np.vstack([1e-20 * d.toarray(), a.toarray(), -2 * eye]))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("form", [np.ascontiguousarray, np.asfortranarray, scipy.sparse.csc_matrix])
@pytest.mark.parametrize("least", [0.7, 100])
def test_threshold(dtype, form, least):
    a = random((7, 11), dtype)
    kept = warpsolve.threshold(form(a), least)
    assert_holds(kept, a * (abs(a) >= least))
    assert kept.nnz == np.count_nonzero(abs(a) >= least)


def test_threshold_judges_the_sums_of_repeated_entries_and_leaves_them_alone():
    a = scipy.sparse.csr_array(([0.6, 5, 0.6, -4.5], [1, 0, 1, 0], [0, 4]))
    assert_holds(warpsolve.threshold(a, 1), np.array([[0, 1.2]]))
    assert a.indices.tolist() == [1, 0, 1, 0]


@pytest.mark.filterwarnings("ignore:Sparse")
def test_tensors_give_tensors():
    torch = pytest.importorskip("torch")
    a = torch.tensor([[1j, 0.1], [0, 2]]).conj()
    stacked = warpsolve.stack([warpsolve.threshold(a, 1), (warpsolve.gradient(2, like=a), 3)])
    assert (stacked.layout, stacked.dtype) == (torch.sparse_csr, torch.complex64)
    assert stacked.to_dense().tolist() == [[-1j, 0], [0, 2], [-3, 3]]
    assert warpsolve.threshold(stacked.to_sparse_coo(), 3).values().tolist() == [-3, 3]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: warpsolve.gradient(()), ValueError, "from 1 to 8"),
        (lambda: warpsolve.gradient((1,) * 9), ValueError, "from 1 to 8"),
        (lambda: warpsolve.gradient((3, -1)), ValueError, "negative"),
        (lambda: warpsolve.laplacian((10**6, 10**6)), ValueError, "at most"),
        (lambda: warpsolve.gradient(3, "int32"), TypeError, "must be one of"),
        (lambda: warpsolve.gradient(3, boundary="periodic"), ValueError, "dirichlet"),
        (lambda: warpsolve.gradient(3, spacing=[1, 2]), ValueError, "2 spacings"),
        (lambda: warpsolve.gradient(3, like="cuda"), TypeError, "must be an array"),
        (lambda: warpsolve.stack([warpsolve.Solver(np.eye(2))]), TypeError, "entries are needed"),
        (lambda: warpsolve.stack([]), ValueError, "no blocks"),
        (lambda: warpsolve.stack(np.eye(2)), TypeError, "list of blocks"),
        (lambda: warpsolve.stack([np.eye(2), np.eye(3)]), ValueError, "3 columns"),
        (lambda: warpsolve.stack([(np.eye(2), 1j)]), TypeError, "real number"),
        (lambda: warpsolve.stack([np.eye(2, dtype="complex64"), np.eye(2)]), TypeError, 'astype."float32"'),
        (lambda: warpsolve.threshold(np.eye(2), -1), ValueError, "0 or more"),
        (lambda: warpsolve.threshold(np.ones(2), 1), ValueError, "two dimensions"),
        (lambda: warpsolve.threshold(np.full((2, 2), np.nan), 1), ValueError, "finite"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_only_these_calls_need_scipy():
    program = """
import sys
sys.modules["scipy"] = None
import warpsolve
print(warpsolve.solve([[2.0]], [6]).x.round())
warpsolve.gradient(3)
"""
    outcome = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert outcome.stdout == "[3.]\n"
    assert outcome.stderr.endswith("install scipy\n")
