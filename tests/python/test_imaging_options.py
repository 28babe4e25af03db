"""That each imaging keyword reaches the solver with its meaning, in every layout that it may have."""

import numpy as np
import pytest
import scipy.optimize
from problems import DTYPES, assert_close, problem, random

import warpsolve

IMAGE = (4, 6)
SIZE = 24


def ridge(a, b, damp, prior=0, weights=1):
    """By the normal equations. The last three are numbers or flat arrays."""
    a = a.toarray().astype("complex128")
    adjoint, squares = a.conj().T * weights, np.broadcast_to(np.square(damp, dtype=float), a.shape[1])
    return np.linalg.solve(adjoint @ a + np.diag(squares), adjoint @ b + squares * prior)


def soft(z, threshold):
    return np.sign(z) * np.maximum(abs(z) - threshold, 0)


def positive(shape, seed=4):
    return np.random.default_rng(seed).uniform(0.2, 3, shape)


@pytest.fixture(params=["numpy", "torch"])
def put(request):
    return np.asarray if request.param == "numpy" else pytest.importorskip("torch").tensor


@pytest.mark.parametrize("dtype", DTYPES)
def test_smoothness_and_a_prior_on_a_grid(put, dtype):
    a, b = problem(dtype, cols=SIZE)
    prior = random(IMAGE, dtype, seed=5)
    x = warpsolve.solve(a, put(b), shape=IMAGE, smooth=2, damp=0.5, prior=put(prior.T.copy()).T).x
    assert type(x) is type(put(b))
    basis, dense = np.eye(SIZE).reshape(*IMAGE, SIZE), a.toarray()
    d = np.vstack([np.diff(basis, axis=axis).reshape(-1, SIZE) for axis in (0, 1)])
    normal = dense.conj().T @ dense + 4 * d.T @ d + 0.25 * np.eye(SIZE)
    expected = np.linalg.solve(normal, dense.conj().T @ b + 0.25 * prior.ravel())
    assert_close(np.asarray(x), expected.reshape(IMAGE))


@pytest.mark.parametrize("scale", [1e-12, 1e9])
def test_total_variation_lowers_each_step_of_a_stack(scale):
    # In each row of this image, the two sides of an edge move by tv over their widths.
    edge = np.tile([0.0, 0, 1, 1, 1, 1], (4, 1))
    b = scale * np.stack([edge, 3 * edge], axis=-1).reshape(SIZE, 2)
    x = warpsolve.solve(np.eye(SIZE), b, shape=IMAGE, tv=0.2 * scale).x
    expected = np.stack([np.where(edge, height - 0.05, 0.1) for height in (1, 3)], axis=-1)
    assert_close(x, scale * expected, 1e-4)


@pytest.mark.parametrize(
    ("matrix", "vector"),
    [("complex128",) * 2, ("float64", "complex128"), ("complex64", "float32"), ("float64",) * 2],
)
def test_a_real_image_with_bounds(put, matrix, vector):
    a, b = problem(matrix, cols=SIZE)[0], random(60, vector)
    real = b.real.dtype
    upper = (0.05 * positive(IMAGE)).astype(real)
    start = put(np.zeros(IMAGE, real))
    result = warpsolve.solve(a, put(b), real=True, shape=IMAGE, lower=0, upper=put(upper), x0=start)
    x, dense = np.asarray(result.x), a.toarray().astype("complex128")
    parts = np.vstack([dense.real, dense.imag]), np.hstack([b.real, b.imag])
    expected = scipy.optimize.lsq_linear(*parts, (0, upper.ravel()), method="bvls").x
    assert (x.dtype, x.flags.c_contiguous) == (real, True)
    assert_close(x, expected.reshape(IMAGE), 1e-3 if real == "float32" else 1e-7)
    assert result.residual_norm == pytest.approx(np.linalg.norm(b - dense @ x.ravel()), rel=1e-5)


def test_weights_from_the_rows():
    a, b = problem("complex128")
    weights = 1 / (abs(a.toarray()) ** 2).sum(axis=1)
    assert_close(warpsolve.solve(a, b, weights="rows").x, ridge(a, b, 0, weights=weights))


@pytest.mark.parametrize(
    "shape", [(3,), (1, 3), (SIZE,), (SIZE, 1), IMAGE, (*IMAGE, 1), (SIZE, 3), (*IMAGE, 3)]
)
def test_damp_and_l1_in_every_layout(put, shape):
    a, b = problem(cols=SIZE)[0], random((60, 3))
    strength = positive(shape)
    each = np.broadcast_to(strength.reshape(1 if strength.size == 3 else SIZE, -1), (SIZE, 3))
    result = warpsolve.solve(a, put(b), shape=IMAGE, damp=put(strength))
    expected = np.stack([ridge(a, b[:, j], each[:, j]) for j in range(3)], axis=-1)
    assert_close(np.asarray(result.x), expected.reshape(*IMAGE, 3))
    reported = list(each[0]) if strength.size == 3 else [None] * 3
    assert (result.damp, [column.damp for column in result.columns]) == (None, reported)

    x = warpsolve.solve(np.eye(SIZE), put(3 * b[:SIZE]), shape=IMAGE, l1=put(strength)).x
    assert_close(np.asarray(x), soft(3 * b[:SIZE], each).reshape(*IMAGE, 3))


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_arrays_of_strengths_at_the_ends_of_single_precision(scale):
    a, b = problem("float32")
    strength = positive(25)
    x = warpsolve.solve(a * np.float32(scale), b, damp=(scale * strength).astype("float32")).x
    assert_close(x * np.float32(scale), ridge(a, b, strength))


def test_weights_and_priors_for_each_column_and_one_start_for_all(put):
    a, b = problem(cols=SIZE)[0], random((60, 3))
    weights, prior, start = positive((60, 3)), random((*IMAGE, 3), seed=6), random(IMAGE, seed=7)
    result = warpsolve.solve(a, put(b), shape=IMAGE, damp=0.7, weights=put(weights), prior=put(prior))
    expected = [ridge(a, b[:, j], 0.7, prior[..., j].ravel(), weights[:, j]) for j in range(3)]
    assert_close(np.asarray(result.x), np.stack(expected, axis=-1).reshape(*IMAGE, 3))
    assert result.damp == 0.7

    x = warpsolve.solve(a, put(b), x0=put(start.ravel()), iterations=1, step=0.01, momentum=0).x
    flat = start.reshape(SIZE, 1)
    assert_close(np.asarray(x), flat + 0.01 * a.T @ (b - a @ flat))


def test_each_column_stops_at_its_own_noise():
    a = problem()[0]
    b = a @ random((25, 2))
    levels = np.linalg.norm(b, axis=0) * [0.3, 1e-3]
    result = warpsolve.solve(a, b, noise=levels)
    residuals = np.linalg.norm(b - a @ result.x, axis=0)
    assert result.status == "noise_level"
    assert (residuals <= levels).all() and (residuals > levels / 10).all()


@pytest.mark.parametrize("dampings", [[0.5], [3, 0.01, 0.4]])
@pytest.mark.parametrize("rule", [None, "gcv", "discrepancy"])
def test_a_list_of_dampings_and_a_chosen_one(dampings, rule):
    a = problem(cols=SIZE)[0]
    error = random(60, seed=8)
    b, noise = a @ random(SIZE) + error, np.linalg.norm(error) if rule == "discrepancy" else None
    result = warpsolve.solve(a, b, shape=IMAGE, dampings=dampings, damp=rule, noise=noise)
    reported = [column.damp for column in result.columns]
    assert reported[: len(dampings)] == dampings and len(reported) == len(dampings) + bool(rule)
    assert_close(result.x, np.stack([ridge(a, b, damp).reshape(IMAGE) for damp in reported], axis=-1), 1e-7)
    if rule:
        alone = warpsolve.solve(a, b, damp=rule, noise=noise)
        assert alone.damp > 0
        assert_close(alone.x, ridge(a, b, alone.damp), 1e-7)
    if noise:
        assert np.linalg.norm(b - a @ result.x[..., -1].ravel()) == pytest.approx(noise, rel=1e-3)


def test_mlem_takes_integer_counts_and_the_users_subsets(put):
    a = abs(problem()[0]).toarray() + 0.01
    counts, subsets = np.random.default_rng(2).poisson(9, 60), (np.arange(60) * 7) % 3
    x = np.ones(25)
    for subset in [0, 1, 2] * 4:
        rows = a[subsets == subset]
        x *= rows.T @ (counts[subsets == subset] / (rows @ x)) / rows.sum(axis=0)
    result = warpsolve.solve(a, put(counts), method="mlem", subsets=put(subsets), iterations=4)
    assert_close(np.asarray(result.x), x)
    assert result.subsets == 3
    assert warpsolve.solve(a, counts, method="sirt", subsets=5, iterations=1).subsets == 5
    assert warpsolve.solve(a, counts).subsets is None


@pytest.mark.parametrize("real", [False, True])
def test_a_prox_gets_images_in_the_users_units(put, real):
    b = 1e6 * random(SIZE, "complex128" if real else "float64")
    thresholds = 1e9 * positive(IMAGE) / 3

    def shrink(z, step):
        assert (type(z), tuple(z.shape), z.dtype) == (type(put(b)), IMAGE, put(b.real).dtype)
        x = put(soft(np.asarray(z), step * thresholds))
        z[...] = np.nan
        return x

    x = warpsolve.solve(1e3 * np.eye(SIZE), put(b), shape=IMAGE, prox=shrink, real=real).x
    assert_close(np.asarray(x), soft(b.real.reshape(IMAGE) / 1e3, thresholds / 1e6), 1e-5)


def test_a_prox_may_work_in_another_precision():
    a, b = problem("complex64")
    x = warpsolve.solve(a, b, prox=lambda z, step: z.astype("complex128") / (1 + 4 * step)).x
    assert x.dtype == "complex64"
    assert_close(x, ridge(a, b, 2))


@pytest.mark.filterwarnings("ignore:Sparse")
def test_a_prox_may_be_a_network():
    torch = pytest.importorskip("torch")
    strength = torch.tensor(3.0, requires_grad=True)
    x = warpsolve.solve(
        torch.eye(2), torch.tensor([4.0, 8]), prox=lambda z, step: z / (1 + step * strength)
    ).x
    assert x.tolist() == pytest.approx([1, 2], rel=1e-4)


def test_a_faulty_prox_raises_and_leaves_the_solver_whole():
    a, b = problem()
    solver = warpsolve.Solver(a)
    for prox, error, words in [
        (lambda z, step: 1 / 0, ZeroDivisionError, "zero"),
        (lambda z, step: None, TypeError, "must return an array"),
        (lambda z, step: z[1:], ValueError, r"must have \(25,\)"),
        (lambda z, step: z + 0j, TypeError, "must be real"),
        ("wavelet", TypeError, "must be a function"),
    ]:
        with pytest.raises(error, match=words):
            solver.solve(b, prox=prox)
    assert_close(solver.solve(b).x, ridge(a, b, 0))


@pytest.mark.parametrize("real", [False, True])
def test_progress_shows_each_columns_iterates(put, real):
    a, b = problem("complex128", cols=SIZE)[0], random((60, 2), "complex128")
    iterates = [np.zeros((SIZE, 2))]
    for _ in range(9):
        x = iterates[-1] + 0.01 * a.conj().T @ (b - a @ iterates[-1])
        iterates.append(x.real if real else x)
    seen = []
    options = {"shape": IMAGE, "real": real, "iterations": 9, "step": 0.01, "momentum": 0}
    warpsolve.solve(a, put(b), iterate_every=3, on_progress=seen.append, **options)
    assert {(at.column, at.iteration) for at in seen} >= {(j, k) for j in (0, 1) for k in (3, 6, 9)}
    for at in seen:
        assert (type(at.x), np.asarray(at.x).dtype) == (type(put(b)), iterates[-1].dtype)
        assert_close(np.asarray(at.x), iterates[at.iteration][:, at.column].reshape(IMAGE))
    warpsolve.solve(a, put(b), on_progress=seen.append, **options)
    assert seen[-1].x is None


@pytest.mark.parametrize(
    ("columns", "options", "error", "words"),
    [
        ((), {"shape": (5, 5)}, ValueError, "multiply to x's 24"),
        ((), {"shape": (-4, -6)}, ValueError, "positive"),
        ((), {"shape": (4.0, 6.0)}, TypeError, "integers"),
        ((), {"tv": 1}, ValueError, "shape"),
        ((), {"shape": IMAGE, "x0": np.ones((6, 4))}, ValueError, r"does not fit \(4, 6\) or \(24,\)"),
        ((), {"damp": 1, "prior": 1.0}, ValueError, "prior has the shape"),
        ((), {"damp": [0.1, 1]}, ValueError, "use dampings"),
        ((), {"damp": "lcurve"}, ValueError, "gcv"),
        ((), {"damp": -np.ones(SIZE)}, ValueError, "damp"),
        ((), {"damp": np.ones(SIZE), "dampings": [1]}, ValueError, "only one"),
        ((), {"dampings": []}, ValueError, "empty"),
        ((), {"dampings": [1j]}, TypeError, "real number"),
        ((), {"method": "sirt", "subsets": [0, 1]}, ValueError, "one for each row"),
        ((), {"method": "sirt", "subsets": np.zeros(60)}, TypeError, "integers"),
        ((SIZE,), {"damp": np.ones(SIZE)}, ValueError, r"\(24, 1\) for the first, or \(1, 24\)"),
        ((3,), {"weights": np.ones((60, 2))}, ValueError, r"or \(60, 3\) for each right-hand side"),
        ((3,), {"lower": np.ones((SIZE, 3))}, ValueError, r"needs \(24,\)"),
        ((3,), {"noise": [1, 2]}, ValueError, "noise"),
        ((3,), {"dampings": [1, 2]}, ValueError, "dampings"),
    ],
)
def test_what_does_not_fit_is_refused(columns, options, error, words):
    with pytest.raises(error, match=words):
        warpsolve.solve(problem(cols=SIZE)[0], random((60, *columns)), **options)
