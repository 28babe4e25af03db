"""The answers and the summary, against SciPy."""

import dataclasses
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse.linalg
from problems import DTYPES, assert_close, least_squares, problem, random

import warpsolve
from warpsolve._options import AllOptions


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("method", ["auto", "landweber", "lsqr", "lsmr", "cgls"])
@pytest.mark.parametrize("shape", [(60, 25), (25, 60)])
def test_least_squares(dtype, method, shape):
    a, b = problem(dtype, *shape)
    result = warpsolve.solve(a, b, method=method)
    assert (result.status, result.has_answer, result.x.dtype) == ("converged", True, dtype)
    assert_close(result.x, least_squares(a, b))
    assert result.residual_norm == pytest.approx(np.linalg.norm(b - a @ result.x), abs=1e-5)
    assert (result.setup.scalar, result.setup.nnz, result.setup.backend) == (dtype, a.nnz, "cpu")


def test_a_result_has_exactly_its_declared_fields():
    result = warpsolve.solve(*problem())
    for summary in (result, *result.columns):
        assert vars(summary).keys() == {field.name for field in dataclasses.fields(summary)}
    assert (result.step, result.abandoned_method, result.history.shape) == (None, None, (0, 2))


def test_damping_is_scipys():
    a, b = problem()
    expected = scipy.sparse.linalg.lsqr(a, b, damp=0.7, atol=1e-14, btol=1e-14)[0]
    assert_close(warpsolve.solve(a, b, damp=np.float64(0.7)).x, expected)


def test_weights_and_bounds_are_scipys():
    a, b = problem()
    weights, upper = np.linspace(0.5, 3, 60), np.linspace(0.05, 0.5, 25)
    root = np.sqrt(weights)
    expected = scipy.optimize.lsq_linear(root[:, None] * a.toarray(), root * b, (0, upper), method="bvls").x
    # The strided one is copied, and the copy must outlive the solve.
    result = warpsolve.solve(a, b, weights=np.repeat(weights, 2)[::2], lower=0, upper=list(upper))
    assert_close(result.x, expected)


def test_cones_project():
    result = warpsolve.solve(np.eye(3), [0, 3, 4], cones=[3])
    assert_close(result.x, np.array([2.5, 1.5, 2]))


def test_the_classic_loop_from_a_start_with_its_history():
    a, b = problem()
    start = random(25, seed=9)
    x = v = start
    norms = []
    for _ in range(7):
        norms.append(np.linalg.norm(b - a @ v))
        ahead = v + 0.01 * (a.T @ (b - a @ v))
        x, v = ahead, ahead + 0.5 * (ahead - x)
    result = warpsolve.solve(a, b, step=0.01, momentum=0.5, iterations=7, x0=start, history=True, tol=None)
    assert (result.status, result.step, result.stopped_by, result.iterations) == ("completed", 0.01, None, 7)
    assert_close(result.x, x)
    assert_close(result.history[:, 0], np.array(norms))
    assert np.array_equal(start, random(25, seed=9))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("count", [1, 19])
def test_each_column_is_a_problem(order, count):
    a, _ = problem("complex128")
    b = np.asarray(random((60, count), "complex128"), order=order)
    result = warpsolve.solve(a, b, x0=np.ones((25, count), "complex128"))
    assert_close(result.x, least_squares(a, b))
    residuals = np.linalg.norm(b - a @ result.x, axis=0)
    assert [column.residual_norm for column in result.columns] == pytest.approx(residuals)
    assert result.residual_norm == pytest.approx(np.linalg.norm(residuals))


@pytest.mark.filterwarnings("ignore::warpsolve.SolveWarning")
def test_the_result_of_several_columns_hides_no_fallback():
    # CG takes many iterations on the first column, and must soon give up the second.
    a = np.diag([-1, -2, *np.geomspace(1, 10, 48)])
    b = np.stack([np.arange(50) > 1, np.eye(50)[0] + np.eye(50)[2]], axis=1)
    result = warpsolve.solve(a, b)
    assert [column.method for column in result.columns] == ["cg", "minres"]
    assert (result.method, result.abandoned_method) == ("minres", "cg")
    assert result.condition_estimate == max(column.condition_estimate for column in result.columns)


def test_no_answer_is_a_status_and_a_warning_at_the_callers_line():
    a, b = problem()
    with pytest.warns(warpsolve.SolveWarning, match="column 1") as caught:
        result = warpsolve.solve(a, np.stack([0 * b, b], axis=1), max_iterations=2)
    assert (result.status, result.has_answer) == ("iteration_limit", False)
    assert [column.has_answer for column in result.columns] == [True, False]
    assert caught[0].filename == __file__


def test_a_prepared_solver_keeps_its_copy_and_takes_new_values():
    a, b = problem("complex128")
    solver, original = warpsolve.Solver(a), a.copy()
    a.data[:] = random(a.nnz, "complex128", seed=5)
    assert_close(solver.solve(b).x, least_squares(original, b))
    solver.replace_values(a)
    assert_close(solver.solve(b).x, least_squares(a, b))
    assert_close(solver.rmatvec(b), a.conj().T @ b)
    assert solver.matrix_norm() == pytest.approx(np.linalg.norm(a.toarray(), 2), rel=0.01)
    assert_close(scipy.sparse.linalg.lsqr(solver, b, atol=1e-13, btol=1e-13)[0], least_squares(a, b))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"maxiter": 3}, TypeError, "max_iterations"),
        ({"tol": 2}, ValueError, "tol: the tolerance is 2"),
        ({"max_iterations": 1.5}, ValueError, "max_iterations: '1.5' is not a whole number"),
        ({"damp": 1j}, TypeError, "damp cannot be this complex"),
        ({"lower": np.ma.masked}, TypeError, "lower cannot be"),
        ({"method": "sor"}, ValueError, "not one of auto"),
        ({"method": "lsmr\0"}, ValueError, "method"),
        ({"method": "lsqr", "l1": 1}, ValueError, "use landweber"),
        ({"weights": np.ones(3)}, ValueError, "3"),
        ({"cones": []}, ValueError, "empty"),
        ({"cones": [12.5, 12.5]}, TypeError, "integers"),
        ({"x0": np.ones((25, 2))}, ValueError, "x0 has the shape"),
        ({"device_memory_limit": -1}, ValueError, "negative"),
    ],
)
def test_bad_options(options, error, words):
    with pytest.raises(error, match=words):
        warpsolve.solve(*problem(), **options)


def test_every_flag_of_the_command_line_is_a_keyword():
    usage = subprocess.check_output([os.environ["WARPSOLVE_PROGRAM"], "solve", "--help"], text=True)
    flags = {flag.replace("-", "_") for flag in re.findall(r"^ +--([a-z0-9-]+)", usage, re.MULTILINE)}
    assert flags - AllOptions.__optional_keys__ == {"precision", "verify", "plot", "json", "quiet"}


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_in_the_docs(page, monkeypatch, capsys):
    monkeypatch.chdir(Path(__file__).parents[2])
    exec("\n".join(re.findall(r"```python\n(.*?)```", Path(page).read_text(), re.DOTALL)), {})  # noqa: S102
    assert capsys.readouterr().out.startswith("converged")
