"""CuPy's arrays, and the order of work on the caller's streams."""

import os
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
from problems import DTYPES, assert_close, least_squares, problem, random

import warpsolve
import warpsolve.linalg

cupy = pytest.importorskip("cupy")
torch = pytest.importorskip("torch")
sparse = pytest.importorskip("cupyx.scipy.sparse")
linalg = pytest.importorskip("cupyx.scipy.sparse.linalg")
if not torch.cuda.is_available():
    pytest.skip("no GPU", allow_module_level=True)

# About 50 ms, in which unordered work would be done with the wrong values.
DELAY_CYCLES = 10**8


def on_gpu(a):
    arrays = cupy.asarray(a.data), cupy.asarray(a.indices), cupy.asarray(a.indptr)
    return sparse.csr_matrix(arrays, shape=a.shape)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("form", ["tocsr", "tocsc", "tocoo", "toarray"])
def test_cupy_matrices(dtype, form):
    a, b = problem(dtype)
    result = warpsolve.solve(getattr(on_gpu(a), form)(), cupy.asarray(b))
    assert isinstance(result.x, cupy.ndarray)
    assert result.setup.backend != "cpu"
    assert_close(result.x.get(), least_squares(a, b))


@pytest.mark.parametrize("form", ["csr_array", "csc_array", "coo_array"])
def test_cupy_sparse_arrays(form):
    if not hasattr(sparse, form):
        pytest.skip("this CuPy has no sparse arrays")
    a, b = problem()
    assert_close(
        warpsolve.solve(getattr(sparse, form)(on_gpu(a)), cupy.asarray(b)).x.get(), least_squares(a, b)
    )


def test_x_follows_b_wherever_the_matrix_is():
    a, b = problem()
    solver = warpsolve.Solver(on_gpu(a))
    assert_close(solver.solve(b).x, least_squares(a, b))
    columns = random((60, 7))
    assert_close(solver.solve(cupy.asarray(columns)).x.get(), least_squares(a, columns))
    assert_close(solver.rmatvec(cupy.asarray(columns)[:, 2]).get(), a.T @ columns[:, 2])
    solver.replace_values(on_gpu(2 * a))
    assert_close(solver.solve(torch.tensor(b, device="cuda")).x.cpu().numpy(), least_squares(2 * a, b))
    with pytest.raises(ValueError, match="cuda back end"):
        warpsolve.Solver(a, backend="cpu").solve(cupy.asarray(b))


def test_a_cupy_operator_from_a_stream_of_the_callers():
    a, b = problem("complex128")
    matrix = on_gpu(a)
    adjoint = on_gpu(a.conj().T.tocsr())
    operator = linalg.LinearOperator(a.shape, matvec=matrix.dot, rmatvec=adjoint.dot, dtype="complex128")
    cupy.cuda.runtime.deviceSynchronize()
    with cupy.cuda.Stream(non_blocking=True):
        assert_close(warpsolve.solve(operator, cupy.asarray(b)).x.get(), least_squares(a, b))


def test_a_slow_cupy_operator_where_each_thread_has_its_own_default_stream():
    script = """
import cupy, warpsolve
from cupyx.scipy.sparse.linalg import LinearOperator
slowly = cupy.ElementwiseKernel(
    "float64 d, float64 v", "float64 y", "for (auto t = clock64(); clock64() - t < 1000000;) {} y = d * v")
d = cupy.linspace(1, 2, 50)
x = warpsolve.solve(LinearOperator((50, 50), lambda v: slowly(d, v), dtype=float), d, method="cg").x
assert abs(x - 1).max() < 1e-8, x
"""
    environment = os.environ | {"CUPY_CUDA_PER_THREAD_DEFAULT_STREAM": "1"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


def test_a_solve_waits_for_pytorchs_current_stream():
    a, b = problem()
    solver = warpsolve.Solver(a, backend="cuda")
    source = torch.tensor(b, device="cuda")
    late = torch.zeros_like(source)
    solver.solve(source)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(DELAY_CYCLES)
        late.copy_(source)
        assert_close(solver.solve(late).x.cpu().numpy(), least_squares(a, b))


def test_a_solve_waits_for_cupys_current_stream():
    a, b = problem()
    solver = warpsolve.Solver(a, backend="cuda")
    source, late = cupy.asarray(b), cupy.zeros(60)
    solver.solve(source)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(DELAY_CYCLES)
        late.data.copy_from_device_async(source.data, source.nbytes, stream)
        assert_close(solver.solve(late).x.get(), least_squares(a, b))


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_the_callers_stream_waits_for_queued_cones(library):
    cones = warpsolve.Cones.uniform(1, 2, backend="cuda")
    make = cupy.asarray if library == "cupy" else lambda array: torch.tensor(array, device="cuda")
    first, second = make(np.array([1.0, 3])), make(np.array([2.0, 6]))
    with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
        assert cones.project(first).tolist() == [2, 2]
        with torch.cuda.stream(torch.cuda.default_stream()):
            torch.cuda._sleep(DELAY_CYCLES)
        assert cones.project(second).tolist() == [4, 4]


@pytest.fixture(params=["cupy", "torch"])
def put(request):
    """The test runs on a stream of its own."""
    if request.param == "cupy":
        with cupy.cuda.Stream(non_blocking=True):
            yield cupy.asarray
    else:
        with torch.cuda.stream(torch.cuda.Stream()):
            yield lambda array: torch.tensor(array, device="cuda")


def fetched(array):
    return array.get() if isinstance(array, cupy.ndarray) else array.cpu().numpy()


def test_imaging_terms_on_the_device_are_those_on_the_host(put):
    a, b = problem("complex128", cols=24)[0], random((60, 3))
    arrays = {"prior": random((4, 6)), "x0": random(24), "damp": 1 + random((4, 6, 3)) ** 2, "weights": b**2}
    options = {"shape": (4, 6), "real": True, "lower": 0}
    x = warpsolve.solve(a, put(b), **options, **{name: put(array) for name, array in arrays.items()}).x
    assert type(x) is type(put(b))
    assert_close(fetched(x), warpsolve.solve(a, b, backend="cpu", **options, **arrays).x, 1e-7)
    x = warpsolve.solve(a, put(b[:, 0]), dampings=put(np.array([0.5, 2]))).x
    assert_close(fetched(x), warpsolve.solve(a, b[:, 0], backend="cpu", dampings=[0.5, 2]).x, 1e-7)


def test_a_slow_prox_and_the_iterates_stay_on_the_device(put):
    a, b = problem("complex128", cols=24)
    expected, seen = [np.zeros(24)], []
    for _ in range(4):
        expected.append((expected[-1] + 0.01 * a.conj().T @ (b - a @ expected[-1])) / 1.03)

    def shrink(z, step):
        assert type(z) is type(put(b))
        torch.cuda._sleep(DELAY_CYCLES // 20)
        return z / (1 + 3 * step)

    options = {"shape": (4, 6), "step": 0.01, "momentum": 0, "iterations": 4, "iterate_every": 1}
    warpsolve.solve(a, put(b), prox=shrink, on_progress=seen.append, **options)
    assert {at.iteration for at in seen} >= {1, 2, 3, 4}
    for at in seen:
        assert_close(fetched(at.x), expected[at.iteration].reshape(4, 6))


def test_a_prox_on_the_host_serves_a_gpu():
    a, b = problem()
    x = warpsolve.solve(a, b, backend="cuda", prox=lambda z, step: z / (1 + 4 * step)).x
    assert_close(x, np.linalg.solve((a.T @ a).toarray() + 4 * np.eye(25), a.T @ b), 1e-4)


@pytest.mark.filterwarnings("ignore:Sparse")
def test_assembly_on_the_device_is_that_on_the_host(put):
    def assembled(a):
        d = warpsolve.gradient((2, 3), like=a.real, boundary="dirichlet")
        blocks = [
            warpsolve.threshold(a, 1),
            (d, 0.3),
            warpsolve.laplacian(6, like=a),
            warpsolve.threshold(a, 99),
        ]
        return warpsolve.threshold(warpsolve.stack(blocks), 0.2)

    a = random((9, 6), "complex64")
    matrix = assembled(put(a))
    entries = matrix.to_dense() if torch.is_tensor(matrix) else matrix.toarray()
    assert np.array_equal(fetched(entries), assembled(a).toarray())
    with pytest.raises(TypeError, match="like="):
        warpsolve.stack([matrix, a])


def test_an_operator_that_names_no_device_follows_b():
    class Linop:
        def __init__(self, matrix):
            self.matrix, self.oshape, self.ishape = matrix, [matrix.shape[0]], [matrix.shape[1]]

        H = property(lambda self: Linop(self.matrix.T))

        def __call__(self, x):
            return (self.matrix * x).sum(axis=1)

    a, b = problem()
    assert_close(
        warpsolve.solve(Linop(cupy.asarray(a.toarray())), cupy.asarray(b)).x.get(), least_squares(a, b)
    )


def definite(dtype):
    g = random((30, 30), dtype, seed=5)
    return scipy.sparse.csr_array(g @ g.conj().T / 30 + np.eye(30, dtype=dtype)), random(30, dtype)


def as_operator(a):
    return linalg.LinearOperator(a.shape, matvec=a.dot, rmatvec=a.T.conj().dot, dtype=a.dtype)


@pytest.mark.parametrize("name", warpsolve.linalg.__all__)
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("form", [lambda a: a, lambda a: a.toarray(), as_operator])
def test_linalg_on_cupys_operands(name, dtype, form):
    a, b = definite(dtype)
    with cupy.cuda.Stream(non_blocking=True):
        x, info, *_ = getattr(warpsolve.linalg, name)(form(on_gpu(a)), cupy.asarray(b))
        assert isinstance(x, cupy.ndarray)
        assert_close(x.get(), least_squares(a, b), 1e-3)
    assert info in ((1, 2, 4, 5) if name.startswith("ls") else (0,))


@pytest.mark.parametrize("name", ["cg", "gmres", "minres"])
def test_linalg_calls_back_and_counts_as_cupy_does(name):
    a, b = definite("float64")
    options = {"maxiter": 5, "M": on_gpu(scipy.sparse.csr_array(np.diag(1 / a.diagonal())))}
    options |= {"restart": 2, "callback_type": "x"} if name == "gmres" else {}
    found = []
    for module in (warpsolve.linalg, linalg):
        seen = []
        keep = lambda x, seen=seen: seen.append(x.get())
        x, info = getattr(module, name)(on_gpu(a), cupy.asarray(b), callback=keep, **options)
        found.append((info, np.array([*seen, x.get()])))
    assert found[0][0] == found[1][0] > 0
    assert_close(found[0][1], found[1][1])


def test_linalg_takes_cupys_order_of_arguments():
    a, b = definite("float64")
    dense, x0 = a.toarray(), np.ones(30)
    x = warpsolve.linalg.lsmr(on_gpu(a), cupy.asarray(b), cupy.asarray(x0), 2.0, 1e-12, 1e-12)[0]
    assert_close(x.get(), x0 + np.linalg.solve(dense.T @ dense + 4 * np.eye(30), dense.T @ (b - dense @ x0)))
    for matrix in (on_gpu(a), cupy.asarray(dense)):
        x = warpsolve.linalg.minres(matrix, cupy.asarray(b), None, 0.5, 1e-12, check=True)[0]
        assert_close(x.get(), np.linalg.solve(dense - 0.5 * np.eye(30), b))


@pytest.mark.parametrize("to_gpu", [cupy.asarray, lambda array: torch.as_tensor(array, device="cuda")])
def test_the_objective_and_an_integer_matrix_on_the_gpu(to_gpu):
    a, b = (10 * problem()[0].toarray()).astype("int64"), random((60, 2))
    options = {"shape": (5, 5), "tv": 2.0, "smooth": 1.0, "l1": [1.0, 2.0], "damp": 1.0, "prior": np.ones(25)}
    found, expected = warpsolve.solve(to_gpu(a), to_gpu(b), **options), warpsolve.solve(a, b, **options)
    np.testing.assert_allclose(found.objective, expected.objective, rtol=1e-3)
