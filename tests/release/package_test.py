"""The release's Python package: its names, keywords and fields."""

import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from numpy.testing import assert_allclose
from problems import assert_same_iterate, problem, recorded_solves

import warpsolve

A, B = problem("tall")
X = np.linalg.lstsq(A, B, rcond=None)[0]
SOLVER_KEYWORDS = "backend threads device deterministic expected_iterations device_memory_limit"
SOLVE_KEYWORDS = """method tol max_iterations iterations time_limit step momentum damp weights l1 lower upper
    cones noise precondition history x0 on_progress"""


def test_names():
    names = """Barrier ConeOptions Cones DeviceError Progress Result Setup SolveOptions SolveWarning Solver
        SolverOptions Status Summary __version__ solve"""
    assert set(names.split()) <= set(warpsolve.__all__) & set(dir(warpsolve))
    assert issubclass(warpsolve.SolveWarning, RuntimeWarning)
    assert issubclass(warpsolve.DeviceError, RuntimeError)


def test_every_keyword_takes_none():
    setup, options = dict.fromkeys(SOLVER_KEYWORDS.split()), dict.fromkeys(SOLVE_KEYWORDS.split())
    assert_allclose(warpsolve.solve(A=A, b=B, **setup, **options).x, X, atol=1e-7)
    assert_allclose(warpsolve.Solver(A=A, **setup).solve(b=B, **options).x, X, atol=1e-7)


def test_arrays_and_callbacks_as_keywords():
    w, x0, lower, upper = np.arange(20.0), np.full(8, 0.1), np.linspace(-1, 0.1, 8), np.full(8, 0.2)
    seen = []
    solver = warpsolve.Solver(A, backend="cpu", threads=1, deterministic=True, expected_iterations=1)
    result = solver.solve(
        B,
        iterations=1,
        time_limit=60,
        step=1e-3,
        weights=w,
        lower=lower,
        upper=upper,
        x0=x0,
        on_progress=seen.append,
    )
    assert_allclose(result.x, np.clip(x0 + 1e-3 * A.T @ (w * (B - A @ x0)), lower, upper))
    assert isinstance(seen[-1], warpsolve.Progress)
    assert (seen[-1].column, seen[-1].iteration, result.step) == (0, 1, 1e-3)
    assert min(seen[-1].residual_norm, seen[-1].normal_residual_norm) > 0
    assert_allclose(warpsolve.solve(np.eye(2), [0, 1], cones=[2]).x, [0.5, 0.5])


@pytest.mark.filterwarnings("ignore::warpsolve.SolveWarning")
def test_the_recorded_iterates():
    for recorded in recorded_solves():
        a, b = problem(recorded["problem"])
        options = {name.replace("-", "_"): value for name, value in recorded["options"].items()}
        result = warpsolve.solve(scipy.sparse.csr_matrix(a), b, **options)
        assert_same_iterate(recorded, result.method, result.status, result.iterations, result.x)


def test_a_results_fields():
    result = pickle.loads(pickle.dumps(warpsolve.solve(A, B, method="lsmr", history=True)))
    assert isinstance(result, warpsolve.Result)
    for s in (result, *result.columns):
        assert isinstance(s, warpsolve.Summary)
        assert (s.status, s.has_answer, s.stopped_by, s.warnings) == (
            "converged",
            True,
            "normal_residual",
            (),
        )
        assert (s.method, s.abandoned_method, s.step, s.tolerance) == ("lsmr", None, None, 1e-10)
        norms = [s.rhs_norm, s.residual_norm, s.normal_residual_norm, s.solution_norm]
        assert_allclose(norms, [np.linalg.norm(v) for v in (B, B - A @ X, 0, X)], atol=1e-7)
        assert min(s.matrix_norm, s.condition_estimate) > 1 and s.seconds >= 0
        assert s.history.shape == (s.iterations, 2)
    u = result.setup
    assert isinstance(u, warpsolve.Setup)
    assert (u.backend, u.scalar, u.rows, u.cols, u.nnz) == ("cpu", "float64", 20, 8, np.count_nonzero(A))
    assert u.device and u.plan and u.matrix_bytes > 0 and u.seconds >= 0


def test_solver_members():
    solver = warpsolve.Solver(scipy.sparse.coo_matrix(A))
    assert (solver.shape, solver.dtype, solver.setup.rows) == ((20, 8), np.dtype("float64"), 20)
    assert_allclose(solver.matvec(x=X), A @ X, atol=1e-12)
    assert_allclose(solver.rmatvec(y=B), A.T @ B, atol=1e-12)
    assert solver.matrix_norm() == pytest.approx(np.linalg.norm(A, 2), rel=0.02)
    assert solver.adjoint_error() < 1e-12
    solver.replace_values(A=2 * A)
    result = solver.solve(np.column_stack([B, -B]))
    assert_allclose(result.x, np.column_stack([X, -X]) / 2, atol=1e-7)
    assert len(result.columns) == 2
    assert_allclose(warpsolve.solve(scipy.sparse.linalg.aslinearoperator(A), B).x, X, atol=1e-7)


def test_errors_and_warnings():
    def stop(_):
        raise StopIteration

    with pytest.raises(TypeError):
        warpsolve.solve(A, B.astype("float32"))
    with pytest.raises(ValueError):
        warpsolve.solve(A, B, damp=-1)
    with pytest.warns(warpsolve.SolveWarning):
        assert not warpsolve.solve(A, B, method="lsqr", max_iterations=1).has_answer
    with warnings.catch_warnings(action="ignore"):
        assert warpsolve.solve(A, B, iterations=10**15, on_progress=stop).status == "cancelled"


def test_cones():
    options = {"backend": "cpu", "threads": 1, "device": None, "convention": "half-log"}
    halved = warpsolve.Cones.uniform(count=1, size=2, dtype="float32", **options)
    assert halved.barrier(np.float32([5, 3])).total == pytest.approx(-np.log(4))

    cones = warpsolve.Cones(sizes=[2], dtype="float64")
    assert (cones.count, cones.length, cones.dtype, cones.backend) == (1, 2, np.dtype("float64"), "cpu")
    assert cones.device
    x, d = np.array([5.0, 3]), np.array([0.0, 1])
    barrier = cones.barrier(x=x, values=True, gradient=True)
    assert isinstance(barrier, warpsolve.Barrier)
    assert (barrier.outside, barrier.first_outside) == (0, None)
    e = cones.identity(like=x)
    scaling, scaled = cones.nt_scaling(s=x, z=e)
    for found, expected in (
        ([barrier.total, *barrier.values], -np.log([16, 16])),
        (barrier.gradient, [-0.625, 0.375]),
        (cones.gradient(x=x), [-0.625, 0.375]),
        (cones.barrier_along(x=x, d=d, steps=[1, -3]), -np.log([9, 25])),
        (cones.hessian_product(x=x, v=x), [0.625, -0.375]),
        (cones.inverse_hessian_product(x=x, v=-barrier.gradient), x),
        ([cones.max_step(x=x, d=d), cones.margin(x=x)], [2, 2]),
        (cones.shift_inside(x=d, margin=2), [3, 1]),
        (cones.project(x=d), [0.5, 0.5]),
        (cones.scaling_product(scaling=scaling, v=scaled), x),
        (cones.inverse_scaling_product(scaling=scaling, v=scaled), [1, 0]),
        (cones.squared_scaling_product(scaling=scaling, v=e), x),
        (cones.jordan_product(x=x, y=d), [3, 5]),
        (cones.jordan_divide(x=x, y=x), [1, 0]),
    ):
        assert_allclose(found, expected, atol=1e-12)
