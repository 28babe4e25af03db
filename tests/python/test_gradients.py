"""warpsolve.torch.solve, against finite differences and PyTorch's own dense algebra."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
from problems import assert_close, random

import warpsolve

torch = pytest.importorskip("torch")
solve = pytest.importorskip("warpsolve.torch").solve
pytestmark = pytest.mark.filterwarnings("ignore:Sparse")

DOUBLES = ["float64", "complex128"]
SHAPES = [(6, 4), (3, 4), (4, 4)]


@pytest.fixture(params=["cpu", "cuda"])
def put(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return lambda array: torch.tensor(np.asarray(array), device=request.param)


def gradcheck(function, *inputs):
    inputs = [each.requires_grad_() for each in inputs]
    assert torch.autograd.gradcheck(function, inputs, fast_mode=True, atol=1e-6, rtol=1e-5, nondet_tol=1e-8)


def gradients(function, *inputs):
    inputs = [each.detach().requires_grad_() for each in inputs]
    x = function(*inputs)
    g = torch.tensor(random(x.shape, "complex128" if x.is_complex() else "float64", seed=9)).to(x)
    return [each.resolve_conj().cpu().numpy() for each in torch.autograd.grad(x, inputs, g)]


def dense_minimiser(a, b, damp, prior):
    one = torch.eye(a.shape[1]).to(a)
    q, r = torch.linalg.qr(torch.cat([a, damp * one]))
    return torch.linalg.solve(r, q.mH @ torch.cat([b, damp * prior]))


@pytest.mark.parametrize("dtype", DOUBLES)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("columns", [(), (2,)])
def test_with_and_without_damping(put, dtype, shape, columns):
    a, b = put(random(shape, dtype, seed=2)), put(random((shape[0], *columns), dtype))
    prior = put(random((4, *columns), dtype, seed=3))
    gradcheck(lambda a, b: solve(a, b).x, a, b)
    gradcheck(lambda a, b, x0: solve(a, b, x0=x0).x, a, b, prior)
    gradcheck(lambda a, b, damp, prior: solve(a, b, damp=damp, prior=prior).x, a, b, put(0.7), prior)


@pytest.mark.parametrize("shape", [(2,), (1, 2), (4,), (4, 1), (4, 2)])
def test_damping_by_column_and_by_element(put, shape):
    a, b = put(random((3, 4), "complex128", seed=2)), put(random((3, 2), "complex128"))
    damp, prior = put(0.3 + abs(random(shape))), put(random(4, "complex128", seed=3))
    gradcheck(lambda a, b, damp, prior: solve(a, b, damp=damp, prior=prior).x, a, b, damp, prior)


@pytest.mark.parametrize("prepared", [False, True])
@pytest.mark.parametrize("mask", [None, [1.0, 1, 1, 1, 1, 1], [0.0, 1, 0, 0, 2, 0]])
@pytest.mark.parametrize(
    ("rows", "terms"),
    [
        (8, {}),
        (8, {"weights": [0.0, 1, 2, 3, 4, 5, 6, 7]}),
        (3, {"weights": [[1.0, 2], [0, 3], [4, 0.5]]}),
        (3, {"smooth": 0.8}),
        (8, {"real": True}),
        (1, {"real": True}),
        (3, {"real": True, "smooth": 0.5, "weights": [1.0, 0.2, 3]}),
    ],
)
def test_constant_terms_on_a_grid(put, rows, terms, mask, prepared):
    terms = {name: put(value) if name == "weights" else value for name, value in terms.items()}
    a, b = put(random((rows, 6), "complex128", seed=2)), put(random((rows, 2), "complex128"))
    prior = put(random((2, 3, 2), "float64" if "real" in terms else "complex128", seed=3))
    solver = warpsolve.Solver(a)

    def minimiser(a, b, damp, prior):
        damping = {} if mask is None else {"damp": damp * put(mask).reshape(2, 3), "prior": prior}
        return solve(solver if prepared else a, b, shape=(2, 3), **terms, **damping).x

    gradcheck(minimiser, a, b, put(0.7), prior)


@pytest.mark.parametrize("damp", [0.0, 0.5])
@pytest.mark.parametrize(("layout", "dtype"), [("coo", "float64"), ("coo", "complex128"), ("csr", "float64")])
def test_a_sparse_matrix_has_a_gradient_in_its_stored_values(put, dtype, damp, layout):
    pattern = scipy.sparse.csr_array(np.tri(5, 4, 1) - np.tri(5, 4, -3))
    values, b = put(random(pattern.nnz, dtype)), put(random((5, 2), dtype, seed=2))
    values[3] = 0

    def matrix(values):
        if layout == "coo":
            return torch.sparse_coo_tensor(put(pattern.nonzero()).flip(1), values.flip(0), (5, 4))
        return torch.sparse_csr_tensor(put(pattern.indptr), put(pattern.indices), values, (5, 4))

    gradcheck(lambda values, b: solve(matrix(values), b, damp=damp).x, values, b)
    leaf = matrix(values.detach()).requires_grad_()
    solve(leaf, b, damp=damp).x.abs().sum().backward()
    solve(matrix(values), b, damp=damp).x.abs().sum().backward()
    assert leaf.grad.layout == leaf.layout
    assert torch.allclose(leaf.grad.to_dense(), matrix(values.grad).to_dense())


@pytest.mark.parametrize("options", [{}, {"damp": 0.5}, {"real": True}])
def test_a_real_matrix_with_a_complex_b(put, options):
    gradcheck(lambda a, b: solve(a, b, **options).x, put(random((6, 4))), put(random(6, "complex128")))


@pytest.mark.filterwarnings("ignore:.*inconsistent")
@pytest.mark.parametrize("shape", [(6, 4), (4, 4), (3, 5)])
def test_changes_that_keep_a_deficient_rank(put, shape):
    left, right = put(random((shape[0], 2), "complex128")), put(random((2, shape[1]), "complex128", seed=2))
    b = put(random(shape[0], "complex128", seed=3))
    gradcheck(lambda left, right, b: solve(left @ right, b).x, left, right, b)


@pytest.mark.parametrize("method", [None, "gmres"])
@pytest.mark.parametrize("skew", [0, 0.3])
@pytest.mark.parametrize("form", [scipy.sparse.csr_array, np.array, "solver"])
def test_a_constant_square_matrix(put, form, skew, method):
    root = random((5, 5), "complex128")
    a = root @ root.conj().T + np.eye(5) + skew * root
    matrix = warpsolve.Solver(put(a)) if form == "solver" else form(a)
    gradcheck(lambda b: solve(matrix, b, method=method).x, put(random(5, "complex128", seed=2)))


@pytest.mark.filterwarnings("ignore:.*rounding stopped", "ignore:.*x may be far")
@pytest.mark.parametrize("shape", [(40, 15), (15, 40)])
@pytest.mark.parametrize("damp", [1e3, 1.0, 0.15, 1e-3])
@pytest.mark.parametrize("unit", [1, 3e-12, 7e11])
def test_single_precision_at_any_scale_and_damping(put, shape, damp, unit):
    arrays = random(shape, seed=2) * unit, random(shape[0]) * unit, damp * unit, random(shape[1], seed=3)
    inputs = [put(each).float() for each in arrays]
    a, b, _, prior = gradients(lambda a, b, damp, prior: solve(a, b, damp=damp, prior=prior).x, *inputs)
    expected = gradients(dense_minimiser, *(each.double() for each in inputs))
    for found, index in ((a, 0), (b, 1), (prior, 3)):
        assert found.dtype == np.float32
        assert_close(found.astype("float64"), expected[index], 3e-3)


def test_the_default_tolerance_suits_finite_differences_and_draws_no_warning(put):
    a, b = put(random((12, 12), seed=2)), put(random(12))
    assert torch.autograd.gradcheck(lambda a: solve(a, b).x, a.requires_grad_(), nondet_tol=1e-8)
    rod = put(2 * np.eye(300) - np.eye(300, k=1) - np.eye(300, k=-1))
    result = solve(rod, put(1 + random(300) / 9))
    assert (result.status, result.tolerance) == ("converged", 1e-10)


def test_a_training_loop_finds_the_damping_that_made_its_target(put):
    solver, b = warpsolve.Solver(put(random((10, 20), "float32"))), put(random((10, 3), "float32", seed=2))
    target = solver.solve(b, damp=2.0).x
    logarithm = put(0.0).requires_grad_()
    optimiser = torch.optim.Rprop([logarithm], lr=0.2)
    for _ in range(25):
        optimiser.zero_grad()
        (solve(solver, b, damp=logarithm.exp()).x - target).square().sum().backward()
        optimiser.step()
    assert logarithm.exp().item() == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize(
    "term",
    [
        {"l1": 0.1},
        {"tv": 0.1},
        {"lower": 0},
        {"upper": 1},
        {"cones": [4]},
        {"prox": lambda z, step: z},
        {"iterations": 5},
        {"noise": 0.1},
        {"damp": "gcv"},
        {"damp": "discrepancy"},
        {"dampings": [1, 2]},
        {"method": "sirt"},
        {"method": "mlem"},
        {"weights": "rows"},
    ],
    ids=lambda term: next(iter(term)),
)
def test_other_terms_are_refused_by_name(term):
    with pytest.raises(ValueError, match=f"cannot differentiate through {next(iter(term))}"):
        solve(torch.eye(4), torch.ones(4, requires_grad=True), **term)


def test_no_gradient_is_wrong_in_silence(put):
    a, b = put(random((30, 20))), put(random(30, seed=2)).requires_grad_()
    with pytest.raises(ValueError, match=r"weights.detach\(\)"):
        solve(a, b, weights=b**2)
    with pytest.warns(warpsolve.SolveWarning):
        unfinished = solve(a, b, max_iterations=2)
    with pytest.raises(RuntimeError, match="the solve ended with iteration_limit"):
        unfinished.x.sum().backward()
    finished = solve(a, 0 * b, max_iterations=2)
    with pytest.raises(RuntimeError, match="backward pass ended"):
        finished.x.sum().backward()
    with pytest.raises(RuntimeError, match="second derivatives"):
        torch.autograd.grad(solve(a, b).x.sum(), b, create_graph=True)
    with pytest.raises(RuntimeError, match="one of many"):
        solve(a.T, b[:20], precondition="diagonal").x.sum().backward()
    solver = warpsolve.Solver(a)
    stale = solve(solver, b)
    solver.replace_values(2 * a)
    with pytest.raises(RuntimeError, match="replaced"):
        stale.x.sum().backward()
    assert b.grad is None
    (solve(a, b).x.sum() * np.inf).backward()
    assert b.grad.isnan().all()


def test_nothing_is_recorded_where_no_gradient_is_wanted(put):
    a, b = put(random((6, 4))), put(random(6, seed=2))
    assert not solve(a, b).x.requires_grad
    with torch.no_grad():
        assert not solve(a, b.requires_grad_()).x.requires_grad


def test_the_package_alone_does_not_import_torch():
    subprocess.run(
        [sys.executable, "-c", "import sys, warpsolve; sys.exit('torch' in sys.modules)"], check=True
    )
