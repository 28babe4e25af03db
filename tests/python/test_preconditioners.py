import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.linalg import LinearOperator, cg, splu

import warpsolve


def system(size=200):
    rng = np.random.default_rng(1)
    scales = scipy.sparse.diags(10 ** rng.uniform(0, 1, size))
    a = (scales @ scipy.sparse.diags([-1.0, 2.1, -1.0], [-1, 0, 1], (size, size)) @ scales).tocsr()
    solution = rng.standard_normal(size)
    return a, a @ solution, solution


@pytest.mark.parametrize("method", ["auto", "cg", "minres", "gmres", "bicgstab"])
def test_a_matrix_an_operator_or_a_function_preconditions(method):
    a, b, solution = system()
    factors = splu(a.tocsc())
    for inverse in (
        np.linalg.inv(a.toarray()),
        LinearOperator(a.shape, factors.solve, dtype=float),
        factors.solve,
        factors,
    ):
        result = warpsolve.solve(a, b, method=method, precondition=inverse)
        assert (result.precondition, result.iterations) == ("user", 1)
        np.testing.assert_allclose(result.x, solution, atol=1e-9)


def test_a_preconditioner_serves_only_the_solves_that_name_it_and_its_errors_pass_through():
    a, b, _ = system()
    solver = warpsolve.Solver(a)
    assert solver.solve(b, precondition=splu(a.tocsc()).solve).iterations == 1
    assert solver.solve(b).precondition != "user"
    with pytest.raises(ZeroDivisionError):
        solver.solve(b, precondition=lambda r: 1 / 0)
    with pytest.raises(TypeError, match="precondition is float32"):
        solver.solve(b, precondition=a.astype("float32"))
    with pytest.raises(ValueError, match="must be 200 x 200"):
        solver.solve(b, precondition=np.eye(3))
    assert solver.solve(b, precondition="block").precondition == "block"


def test_ours_serves_scipy():
    a, b, solution = system()
    solver = warpsolve.Solver(a)
    np.testing.assert_allclose(solver.preconditioner(precondition="diagonal").matvec(b), b / a.diagonal())
    x, info = cg(a, b, M=solver.preconditioner(block_size=50), maxiter=12, rtol=1e-12)
    assert info == 0
    np.testing.assert_allclose(solver.preconditioner(precondition="diagonal") @ b, b / a.diagonal())
    with pytest.raises(TypeError, match="by name"):
        solver.solve(b, precondition=solver.preconditioner(block_size=2))
    np.testing.assert_allclose(x, solution, atol=1e-8)


@pytest.mark.parametrize("method", ["cg", "minres", "gmres", "bicgstab"])
def test_an_operator_needs_no_rmatvec_and_is_called_sparingly(method):
    a, b, solution = system()
    calls = []
    operator = LinearOperator(a.shape, lambda v: calls.append(1) or a @ v, dtype=float)
    result = warpsolve.solve(operator, b, method=method)
    np.testing.assert_allclose(result.x, solution, atol=1e-5)
    assert len(calls) <= (2 if method == "bicgstab" else 1) * result.iterations + 8


@pytest.mark.parametrize("method", ["cg", "minres", "lsqr", "lsmr", "cgls"])
def test_an_operator_with_rmatvec_is_called_sparingly_too(method):
    a = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (500, 500)).tocsr()
    calls = []

    def product(v):
        calls.append(1)
        return a @ v

    result = warpsolve.solve(
        LinearOperator(a.shape, product, product, dtype=float), np.ones(500), method=method, tol=1e-8
    )
    assert result.has_answer
    assert len(calls) <= (1 if method in ("cg", "minres") else 2) * result.iterations + 8


def test_multigrid_reports_its_levels_takes_near_null_vectors_and_serves_scipy():
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (60, 60))
    scales = 1 + np.random.default_rng(1).random(3600)
    a = (scipy.sparse.diags(scales) @ scipy.sparse.kronsum(line, line) @ scipy.sparse.diags(scales)).tocsr()
    b = np.ones(3600)
    solver = warpsolve.Solver(a)
    result = solver.solve(b, near_null=1 / scales)
    assert (result.precondition, result.multigrid.level_sizes[0]) == ("amg", 3600)
    assert result.iterations < 30 and 1 < result.multigrid.operator_complexity < 2
    np.testing.assert_allclose(result.x, splu(a.tocsc()).solve(b), rtol=1e-8)
    assert solver.solve(b, precondition="diagonal").multigrid is None
    assert cg(a, b, M=solver.preconditioner(precondition="amg"), maxiter=20)[1] == 0
    with pytest.raises(ValueError, match="needs 3600 rows"):
        solver.solve(b, near_null=np.ones((2, 3600)))
    with pytest.raises(ValueError, match="NaN"):
        solver.solve(b, near_null=np.full(3600, np.nan))
