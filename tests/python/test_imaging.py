"""The imaging terms and methods, against peers that share no code with them."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from problems import assert_close, random

import warpsolve

TUTORIALS = Path(__file__).parents[2] / "apps" / "examples" / "tutorials"


def differences(x):
    return np.stack([np.diff(x, axis=axis, append=x.take([-1], axis)) for axis in range(x.ndim)])


def convex_minimiser(a, b, shape, *, real=False, weights=1.0, damp=0.0, prior=0.0, smooth=0.0, **rest):
    """By an interior-point method, over x's real parts, its imaginary parts, and a bound on each norm."""
    clarabel = pytest.importorskip("clarabel")
    n = a.shape[1]
    one = np.eye(n)
    is_complex = np.iscomplexobj(b) and not real
    to_x = np.hstack([one, 1j * one]) if is_complex else one
    d = np.stack([differences(unit.reshape(shape)).reshape(-1, n) for unit in one], -1)
    roots, damp = np.sqrt(weights * np.ones(len(b))), np.ravel(damp) * np.ones(n)
    m = np.vstack([roots[:, None] * a, np.diag(damp), smooth * d.reshape(-1, n)]) @ to_x
    c = np.r_[roots * b, damp * np.ravel(prior), np.zeros(len(shape) * n)]
    l1 = np.ravel(rest.get("l1", 0.0)) * np.ones(n)
    norms = [(l1[j], one[[j]]) for j in range(n)] + [(rest.get("tv", 0.0), d[:, j]) for j in range(n)]
    norms = [(weight, rows @ to_x) for weight, rows in norms if weight > 0]
    size, blocks, limits, cones = to_x.shape[1], [], [], []
    for number, (_, rows) in enumerate(norms):
        parts = np.vstack([rows.real, rows.imag])
        parts = np.pad(parts[parts.any(axis=1)], ((0, 1), (0, len(norms))))
        blocks.append(-np.vstack([np.eye(1, size + len(norms), size + number), parts]))
        limits.append(np.zeros(1 + len(parts)))
        cones.append(clarabel.SecondOrderConeT(1 + len(parts)))
    for sign, name in ((-1, "lower"), (1, "upper")):
        if name in rest:
            blocks.append(sign * np.eye(n, size + len(norms)))
            limits.append(sign * np.ravel(rest[name]) * np.ones(n))
            cones.append(clarabel.NonnegativeConeT(n))
    if not cones:
        return (to_x @ np.linalg.lstsq(np.vstack([m.real, m.imag]), np.r_[c.real, c.imag])[0]).reshape(shape)
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-12
    unit = np.linalg.norm(m, 2) ** 2
    p = sp.csc_matrix(np.triu(np.pad((m.conj().T @ m).real, (0, len(norms))))) / unit
    q = np.r_[-(m.conj().T @ c).real, [weight for weight, _ in norms]] / unit
    constraints = sp.csc_matrix(np.vstack(blocks)), np.concatenate(limits), cones
    solution = clarabel.DefaultSolver(p, q, *constraints, settings).solve()
    assert str(solution.status) in ("Solved", "AlmostSolved")
    return (to_x @ solution.x[:size]).reshape(shape)


def in_units(terms, of_a, of_x):
    """The same problem, once A is multiplied by `of_a` and x by `of_x`."""
    factors = dict.fromkeys(("damp", "smooth"), of_a) | dict.fromkeys(("tv", "l1"), of_a**2 * of_x)
    factors |= dict.fromkeys(("prior", "lower", "upper"), of_x)
    return {name: value * factors[name] if name in factors else value for name, value in terms.items()}


FACTORS = np.linspace(0, 2, 24)
WEIGHTS = np.r_[0, np.geomspace(0.1, 10, 39)]
PRIOR = random(24, seed=5)


@pytest.mark.parametrize("units", [(1, 1), (3e-9, 7e5), (5e11, 3e-20)])
@pytest.mark.parametrize(
    ("dtype", "rows", "shape", "terms"),
    [
        ("float64", 40, (24,), {"tv": 3.0}),
        ("float64", 15, (4, 6), {"tv": 1.0, "lower": 0.0}),
        ("float64", 40, (2, 3, 4), {"tv": 2.0, "l1": 3 * FACTORS, "lower": -0.2, "upper": FACTORS}),
        ("float64", 40, (2, 3, 2, 2), {"tv": 2.0, "smooth": 1.5, "weights": WEIGHTS}),
        ("float64", 15, (6, 1, 4), {"smooth": 0.5, "damp": FACTORS, "prior": PRIOR}),
        ("float64", 15, (24,), {"l1": 1.0, "damp": 0.7, "prior": PRIOR, "upper": 0.5}),
        ("complex128", 15, (6, 4), {"tv": 2.0}),
        ("complex128", 40, (3, 2, 4), {"tv": 4.0, "l1": 5.0, "weights": WEIGHTS}),
        ("complex128", 15, (2, 2, 3, 2), {"tv": 1.0, "smooth": 1.0, "damp": FACTORS, "prior": PRIOR * 1j}),
        ("complex128", 15, (4, 6), {"real": True, "damp": 0.5, "prior": PRIOR, "lower": 0.0}),
        (
            "complex128",
            40,
            (4, 6),
            {"real": True, "tv": 5.0, "smooth": 2.0, "lower": 0.0, "weights": WEIGHTS},
        ),
    ],
)
def test_minimisers_are_those_of_a_convex_solver(dtype, rows, shape, terms, units):
    a = random((rows, 24), dtype, seed=2)
    b = a @ np.repeat(random(4, dtype, seed=3), 6) + random(rows, dtype)
    of_a, of_x = units
    result = warpsolve.solve(a * of_a, b * of_a * of_x, shape=shape, **in_units(terms, *units))
    assert result.status == "converged"
    assert_close(result.x / of_x, convex_minimiser(a, b, shape, **terms), 1e-4)


@pytest.mark.parametrize("tv", [3.0, 100.0])
def test_total_variation_settles_where_one_column_sets_the_step(tv):
    """The other pixels then feel little but the dual, with which momentum can keep them circling."""
    a = np.diag(np.r_[10.0, np.ones(99)])
    b = a @ (1 + np.repeat(random(5), 20)) + 0.05 * random(100, seed=2)
    x = warpsolve.solve(a, b, shape=(10, 10), tv=tv, iterations=1500).x
    assert_close(x, convex_minimiser(a, b, (10, 10), tv=tv), 1e-4)


@pytest.fixture
def simulated(monkeypatch):
    monkeypatch.syspath_prepend(TUTORIALS)
    return lambda name, *sizes: runpy.run_path(TUTORIALS / f"{name}.py")["simulate"](*sizes)


@pytest.mark.parametrize("bounds", [{}, {"lower": 0.0, "upper": 0.8}])
@pytest.mark.parametrize(("method", "passes"), [("SIRT", 1), ("SIRT", 30), ("SART", 3)])
def test_sirt_and_sart_take_the_steps_of_astra(method, passes, bounds):
    astra = pytest.importorskip("astra")
    views, rays = 12, 40
    volume = astra.create_vol_geom(24, 24)
    scan = astra.create_proj_geom("parallel", 1.0, rays, np.linspace(0, np.pi, views, endpoint=False))
    projector = astra.create_projector("linear", scan, volume)
    a = astra.matrix.get(astra.projector.matrix(projector)).astype("float32")
    b = a @ (random(24**2) > 0).astype("float32")
    image = astra.data2d.create("-vol", volume, 0)
    limits = {"MinConstraint": bounds["lower"], "MaxConstraint": bounds["upper"]} if bounds else {}
    by_view = method == "SART"
    algorithm = astra.algorithm.create(
        {
            "type": method,
            "ProjectorId": projector,
            "ProjectionDataId": astra.data2d.create("-sino", scan, b.reshape(views, rays)),
            "ReconstructionDataId": image,
            "option": limits | ({"ProjectionOrder": "sequential"} if by_view else {}),
        }
    )
    astra.algorithm.run(algorithm, passes * views if by_view else passes)
    subsets = np.repeat(np.arange(views), rays) if by_view else None
    x = warpsolve.solve(a, b, shape=(24, 24), method="sirt", iterations=passes, subsets=subsets, **bounds).x
    assert_close(x, astra.data2d.get(image), 1e-5)


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("unit", [1, 3e-12])
def test_mlem_and_osem_take_the_steps_of_a_plain_loop(simulated, count, unit):
    a, _, _, truth = simulated("ct", 24, 12)
    counts = np.random.default_rng(0).poisson(a @ truth.ravel()).astype("float64")
    a = a.toarray().astype("float64") * unit
    subsets = np.arange(len(a)) // 24 % count
    x = np.ones(a.shape[1])
    for subset in list(range(count)) * 8:
        rows, seen = a[subsets == subset], counts[subsets == subset]
        expected, sums = rows @ x, rows.sum(axis=0)
        ratios = np.divide(seen, expected, out=np.zeros_like(seen), where=expected > 0)
        x *= np.divide(rows.T @ ratios, sums, out=np.ones_like(x), where=sums > 0)
    assert_close(warpsolve.solve(a, counts, method="mlem", iterations=8, subsets=subsets).x, x, 1e-10)


def fista(a, b, weights, shape, tv, clamp, iterations=100):
    """Beck and Teboulle's, with the full step, and an inner problem that is solved to convergence."""
    a = sp.linalg.aslinearoperator(a)
    power = np.ones(a.shape[1])
    for _ in range(50):
        power = a.H @ (weights * (a @ (power / np.linalg.norm(power))))
    step = 1 / np.linalg.norm(power)

    def image(z, q):
        return clamp(z + sum(np.diff(part, axis=axis, prepend=0) for axis, part in enumerate(q)))

    x = v = np.zeros(shape)
    q = differences(x)
    for k in range(iterations):
        z = v + step * (a.H @ (weights * (b - a @ v.ravel()))).reshape(shape)
        ahead = q
        for j in range(25):
            moved = ahead + differences(image(z, ahead)) / 8
            last, q = q, moved / np.maximum(np.linalg.norm(moved, axis=0) / (step * tv), 1)
            ahead = q + j / (j + 3) * (q - last)
        previous, x = x, image(z, q)
        v = x + k / (k + 3) * (x - previous)
    return x


def test_ct_is_as_good_as_by_plain_fista(simulated):
    a, b, _, truth = simulated("ct", 48, 16)
    x = warpsolve.solve(a, b, shape=truth.shape, tv=0.2, lower=0, iterations=100).x
    peer = fista(a, b, 1, truth.shape, 0.2, lambda x: np.maximum(x, 0))
    assert np.linalg.norm(x - truth) <= 1.01 * np.linalg.norm(peer - truth) < 0.2 * np.linalg.norm(truth)


def test_mri_is_as_good_as_by_plain_fista(simulated):
    a, b, area, truth = simulated("mri", 40, 16)
    x = warpsolve.solve(a, b, shape=truth.shape, weights=area, tv=0.003, iterations=100).x
    peer = fista(a, b, area, truth.shape, 0.003, lambda x: x)
    assert np.linalg.norm(x - truth) <= 1.01 * np.linalg.norm(peer - truth) < 0.2 * np.linalg.norm(truth)
