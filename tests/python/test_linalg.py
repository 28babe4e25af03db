"""warpsolve.linalg beside SciPy's solvers, and under SciPy's own tests."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg as theirs
from problems import assert_close, problem, random

import warpsolve.linalg as ours
from warpsolve import _linalg_cupy

SQUARE = ["cg", "bicgstab", "gmres", "minres"]
FITS = ["lsqr", "lsmr"]


def definite(size=30, dtype="float64"):
    g = random((size, size), dtype, seed=5)
    return g @ g.conj().T / size + np.eye(size, dtype=dtype), random(size, dtype)


def as_operator(a):
    return theirs.LinearOperator(a.shape, a.dot, a.conj().T.dot, dtype=a.dtype)


def real_form(a):
    return np.block([[a.real, -a.imag], [a.imag, a.real]] if a.ndim == 2 else [a.real, a.imag])


def test_scipys_own_tests(tmp_path):
    folder = Path(theirs.__file__).parent / "_isolve" / "tests"
    if not folder.is_dir():
        pytest.skip("this SciPy was installed without its tests")
    files = [folder / f"test_{name}.py" for name in ("iterative", "minres", "lsqr", "lsmr")]
    settings = ["-c", os.devnull, "--rootdir", Path(scipy.__file__).parent, "-p", "no:cacheprovider"]
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "scipy_substitution", *settings, *files]
    path = os.pathsep.join(map(os.path.abspath, [Path(__file__).parent, *sys.path]))
    run = subprocess.run(
        command,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert int(re.findall(r"(\d+) passed", run.stdout)[-1]) > 200


@pytest.mark.parametrize("name", SQUARE + FITS)
def test_the_signature_is_scipys(name):
    def described(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(each.name, each.kind, each.default) for each in parameters]

    assert described(ours) == described(theirs)


@pytest.mark.parametrize("name", SQUARE + FITS)
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.dia_array, as_operator])
@pytest.mark.parametrize(
    ("matrix", "vector"),
    [
        ("float32", "float32"),
        ("float32", "float64"),
        ("float32", "int8"),
        ("int64", "float32"),
        ("float64", "complex64"),
        ("complex64", "float32"),
        ("complex128", "bool"),
    ],
)
def test_types_are_promoted_as_scipy_promotes_them(name, form, matrix, vector):
    a = (5 * np.eye(8) - np.eye(8, k=1) - np.eye(8, k=-1)).astype(matrix)
    b = (np.arange(8) % 3 * (1 + 1j if "complex" in vector else 1)).astype(vector)
    x = getattr(ours, name)(form(a), b[:, None])[0]
    assert_close(x, np.linalg.solve(a.astype("complex128"), b), 1e-4)
    # SciPy's minres and lsmr fail on some mixtures of real and complex.
    assert x.dtype == getattr(theirs, {"minres": "cg", "lsmr": "lsqr"}.get(name, name))(form(a), b)[0].dtype


@pytest.mark.parametrize("name", SQUARE)
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array, as_operator])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_a_callback_gets_scipys_iterates(name, form, dtype):
    a, b = definite(dtype=dtype)
    options = {"x0": random(30, dtype, seed=6), "maxiter": 4, "rtol": 1e-14}
    jacobi = np.diag(1 / a.diagonal())
    options |= {"restart": 3, "callback_type": "x"} if name == "gmres" else {"M": form(jacobi)}
    seen, expected = [], []
    x, info = getattr(ours, name)(form(a), b, callback=seen.append, **options)
    if name == "minres":
        # SciPy's is real before 1.18. A Hermitian system has the iterates of its real form.
        options |= {"x0": real_form(options["x0"]), "M": real_form(jacobi)}
        theirs.minres(
            real_form(a), real_form(b), callback=lambda x: expected.append(x[:30] + 1j * x[30:]), **options
        )
    else:
        getattr(theirs, name)(a, b, callback=lambda x: expected.append(x.copy()), **options)
    assert info == 4
    assert_close(np.array([*seen, x]), np.array([*expected, expected[-1]]))


@pytest.mark.parametrize("name", SQUARE)
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array, as_operator])
@pytest.mark.parametrize(("of_a", "of_b"), [(1e-12, 1), (1e9, 1e-3), (1, 1e-25), (1, 1e25)])
def test_awkward_scales_in_single_precision(name, form, of_a, of_b):
    a, b = definite(dtype="float32")
    x, info = getattr(ours, name)(form(of_a * a), of_b * b)
    assert info == 0
    assert_close(x.astype("float64") * (of_a / of_b), np.linalg.solve(a, b), 1e-4)


@pytest.mark.parametrize("name", ["cg", "bicgstab", "minres"])
@pytest.mark.parametrize("form", [scipy.sparse.csr_array, as_operator])
def test_a_tolerance_below_rounding_level_succeeds_as_in_scipy(name, form):
    a, b = definite(dtype="float32")
    x, info = getattr(ours, name)(form(a), b, rtol=1e-9, M=form(np.diag(1 / a.diagonal())))
    assert info == 0
    assert_close(x, np.linalg.solve(a, b), 1e-5)


@pytest.mark.parametrize("name", SQUARE)
def test_a_system_with_no_solution_is_no_success(name):
    x, info = getattr(ours, name)(np.diag([1.0, 2, 0]), np.ones(3))
    assert np.isfinite(x).all()
    assert (info == 0) == (name == "minres")  # Its least-squares solution counts.


@pytest.mark.parametrize("name", ["cg", "minres"])
def test_matrices_that_scipy_lets_pass(name):
    a, b = definite()
    with_dirichlet_row = np.vstack([np.eye(30)[0], a[1:]])
    for matrix in (with_dirichlet_row, a - 2 * np.eye(30)):
        x, info = getattr(ours, name)(scipy.sparse.csr_array(matrix), b, rtol=1e-10)
        assert info == 0
        assert_close(x, np.linalg.solve(matrix, b), 1e-7)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_gmres_under_a_singular_preconditioner(form):
    a, b = definite(6)
    m = np.diag([1.0, 1, 1, 1, 0, 0])
    x, info = ours.gmres(a, b, M=form(m))
    assert info > 0
    assert_close(m @ a @ x, m @ b)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array, as_operator])
def test_minres_shifts_and_fails_under_an_indefinite_preconditioner(form):
    a, b = definite()
    assert_close(ours.minres(form(a), b, shift=2.5, rtol=1e-12)[0], np.linalg.solve(a - 2.5 * np.eye(30), b))
    assert ours.minres(form(a), b, M=form(np.diag(np.resize([1.0, -1, -1], 30))))[1] < 0


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array, as_operator])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize(("damp", "x0"), [(0, None), (0.7, None), (0, np.ones(25)), (0.7, np.ones(25))])
def test_a_fit_has_scipys_results(name, form, dtype, damp, x0):
    a, b = problem(dtype)
    a, x0 = a.toarray(), None if x0 is None else x0.astype(dtype)
    for limit, istop in ((5, 7), (200, 2)):
        arguments = (b, damp, 1e-10, 1e-10, 1e8, limit)
        found, expected = (
            getattr(ours, name)(form(a), *arguments, x0=x0),
            getattr(theirs, name)(a, *arguments, x0=x0),
        )
        assert len(found) == len(expected)
        assert found[1] == expected[1] == istop
        assert abs(found[2] - expected[2]) <= 2
        assert_close(found[0], expected[0])
        norms = [4, 7] if name == "lsqr" else [3, 4]
        np.testing.assert_allclose([found[k] for k in norms], [expected[k] for k in norms], atol=1e-6)
        if name == "lsqr":  # SciPy's is only an estimate under damping.
            assert found[3] == pytest.approx(np.linalg.norm(b - a @ found[0]))
        assert found[8 if name == "lsqr" else 7] == pytest.approx(np.linalg.norm(found[0]))


@pytest.mark.parametrize("name", FITS)
def test_an_ill_conditioned_fit_stops_where_its_tests_say(name):
    a, b = scipy.sparse.diags_array(np.logspace(0, -4, 200)), np.ones(200)
    solve, of_norm = getattr(ours, name), 5
    x, istop, *_ = found = solve(a, b, 0, 1e-5, 1e-5, 1e8, 10**5)
    assert istop == 1
    assert (
        100e-5 * np.linalg.norm(b)
        < np.linalg.norm(b - a @ x)
        <= 1e-5 * (15 + found[of_norm] * np.linalg.norm(x))
    )
    _, istop, itn, *_ = found = solve(a, b, 0, 1e-5, 1e-5, 50, 10**5)
    assert istop == 3
    assert solve(a, b, 0, 1e-5, 1e-5, 0, itn - 1)[6] <= 50 < found[6]


@pytest.mark.parametrize("damp", [0, 0.5])
def test_lsqr_estimates_the_variances(damp):
    a, b = problem(cols=8)
    var = ours.lsqr(a, b, damp, 1e-12, 1e-12, calc_var=True, x0=np.ones(8))[-1]
    assert_close(var, np.linalg.inv((a.T @ a).toarray() + damp**2 * np.eye(8)).diagonal(), 1e-6)


@pytest.mark.parametrize("name", SQUARE + FITS)
def test_the_edges(name):
    solve = getattr(ours, name)
    assert solve(np.zeros((0, 0)), np.zeros(0))[0].shape == (0,)
    assert solve(np.eye(3), [0, 0, 0])[1] == 0
    bare = SimpleNamespace(shape=(2, 2), matvec=lambda x: 2 * x, rmatvec=lambda x: 2 * x)
    assert_close(solve(bare, np.array([2.0, 4]))[0], np.array([1.0, 2]))
    for arguments, error, words in [
        ((np.eye(3), np.ones(2)), ValueError, "incompatible"),
        ((np.eye(4), np.ones((2, 2))), ValueError, "incompatible"),
        ((np.eye(2), [1, np.nan]), ValueError, "NaN"),
        (("A", np.ones(2)), TypeError, "must be a sparse matrix"),
    ]:
        with pytest.raises(error, match=words):
            solve(*arguments)


def test_what_a_callback_raises_comes_through():
    def stop(x):
        raise StopIteration

    with pytest.raises(StopIteration):
        ours.cg(*definite(), callback=stop)


@pytest.mark.parametrize("seed", range(3))
def test_gmres_meets_a_tolerance_just_above_rounding_level(seed):
    a = scipy.sparse.diags_array([-1, 2, -1], offsets=[-1, 0, 1], shape=(30, 30), dtype="float32")
    b = np.random.default_rng(seed).random(30, "float32")
    x, info = ours.gmres(a, b)
    assert info == 0
    assert np.linalg.norm(b - a @ x.astype("float64")) <= 1.2e-5 * np.linalg.norm(b)


@pytest.mark.parametrize("name", FITS)
def test_a_fit_to_zeros_is_the_one_nearest_the_start(name):
    x, istop = getattr(ours, name)(np.array([[1.0, 1, 0]]), [0.0], x0=[1.0, 2, 3])[:2]
    assert istop == 1
    assert_close(x, np.array([-0.5, 0.5, 3]))


def test_the_example_in_the_docs(capsys):
    page = (Path(__file__).parents[2] / "docs" / "scipy.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})  # noqa: S102
    assert capsys.readouterr().out == "0 True\n"


def test_cupys_conventions_need_no_gpu():
    a, b = definite(dtype="float32")
    norms, expected = [], np.linalg.solve(a, b)
    x, info = _linalg_cupy.gmres(
        ours.gmres, a, b.astype("float64"), restart=2, maxiter=5, callback=norms.append
    )
    assert (x.dtype, info, len(norms)) == ("float32", 6, 3)
    assert norms[-1] == pytest.approx(np.linalg.norm(b - a @ x) / np.linalg.norm(b), rel=1e-3)
    assert_close(_linalg_cupy.square(ours.cg, a, b, tol=1e-6, atol=None)[0], expected, 1e-5)
    assert_close(_linalg_cupy.minres(ours.minres, a, b, None, 0, 1e-6)[0], expected, 1e-5)
    assert_close(_linalg_cupy.lsqr(ours.lsqr, a, b)[0], expected, 1e-5)
    x = _linalg_cupy.lsmr(ours.lsmr, a, b, b, 2.0)[0]
    assert x.dtype == "float64"
    assert_close(x, b + np.linalg.solve(a.T @ a + 4 * np.eye(30), a.T @ (b - a @ b)), 1e-4)
