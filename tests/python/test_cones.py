"""Each operation of the cones, against its formula in NumPy."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from problems import assert_close, random

import warpsolve

SIZES = [3, 1, 40, 2]


def split(x):
    return np.split(x, np.cumsum(SIZES)[:-1])


def interior(seed, dtype="float64"):
    parts = split(random(sum(SIZES), dtype, seed))
    return np.concatenate(
        [np.r_[np.linalg.norm(p[1:]) + 0.5 + k, p[1:]] for k, p in enumerate(parts)]
    ).astype(dtype)


def reflect(p):
    return np.r_[p[0], -p[1:]]


def barriers(x):
    return np.array([-np.log(p @ reflect(p)) for p in split(x)])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_barrier_and_its_derivatives(dtype):
    cones = warpsolve.Cones(SIZES, dtype)
    x, v = interior(1, dtype), random(46, dtype, 2)
    gradients = [-2 * reflect(p) / (p @ reflect(p)) for p in split(x)]
    hessian = scipy.linalg.block_diag(
        *(
            np.outer(g, g) - 2 * np.diag(reflect(np.ones(len(p)))) / (p @ reflect(p))
            for p, g in zip(split(x), gradients, strict=True)
        )
    )
    barrier = cones.barrier(x, values=True, gradient=True)
    assert (barrier.outside, barrier.first_outside, cones.count, cones.length) == (0, None, 4, 46)
    assert barrier.total == pytest.approx(barriers(x).sum(), rel=1e-5)
    assert_close(barrier.values, barriers(x))
    assert_close(barrier.gradient, np.concatenate(gradients))
    assert_close(cones.gradient(x), np.concatenate(gradients))
    assert_close(cones.hessian_product(x, v), hessian @ v)
    assert_close(cones.inverse_hessian_product(x, v), np.linalg.solve(hessian, v))
    assert_close(
        cones.barrier_along(x, v, [0, 0.01]), np.array([barrier.total, barriers(x + v / 100).sum()]), 1e-5
    )


def test_steps_margins_and_projections():
    cones = warpsolve.Cones.uniform(2, 2, convention="half-log")
    x = np.array([2.0, 1, 1, 3])
    barrier = cones.barrier(x)
    assert (barrier.total, barrier.outside, barrier.first_outside, barrier.values) == (np.inf, 1, 1, None)
    assert cones.barrier([2, 1, 1, 0]).total == pytest.approx(-np.log(3) / 2)
    assert cones.margin(x) == -2
    assert cones.shift_inside(x, 0.5).tolist() == [4.5, 1, 3.5, 3]
    assert cones.project(x).tolist() == [2, 1, 2, 2]
    assert cones.max_step([2, 1, 3, 0], [-1, 1, 0, 0]) == pytest.approx(0.5)
    assert cones.identity().tolist() == [1, 0, 1, 0]
    assert x.tolist() == [2, 1, 1, 3]


def test_scaling_and_jordan_algebra():
    cones = warpsolve.Cones(np.array(SIZES, "uint8"))
    s, z = interior(1), interior(2)
    scaling, scaled = cones.nt_scaling(s, z)
    assert_close(cones.scaling_product(scaling, z), scaled)
    assert_close(cones.inverse_scaling_product(scaling, s), scaled)
    assert_close(cones.squared_scaling_product(scaling, z), s)
    pairs = zip(split(s), split(z), strict=True)
    product = np.concatenate([np.r_[p @ q, p[0] * q[1:] + q[0] * p[1:]] for p, q in pairs])
    assert_close(cones.jordan_product(s, z), product)
    assert_close(cones.jordan_divide(s, product), z)


def test_refusals():
    cones = warpsolve.Cones(SIZES)
    with pytest.raises(TypeError, match=r'x.astype\("float64"\)'):
        cones.margin(interior(1, "float32"))
    with pytest.raises(ValueError, match="add up to 46"):
        cones.gradient(np.ones(45))
    with pytest.raises(ValueError, match="size"):
        warpsolve.Cones([3, 0])
    with pytest.raises(TypeError, match="float32 or float64"):
        warpsolve.Cones(SIZES, "complex64")


def test_results_go_into_out():
    cones = warpsolve.Cones(SIZES)
    s, z, out, other = interior(1), interior(2), np.empty(46), np.empty(46)
    assert cones.jordan_product(s, z, out=out) is out
    assert np.array_equal(out, cones.jordan_product(s, z))
    assert cones.jordan_divide(s, out, out=out) is out
    assert_close(out, z)
    assert cones.nt_scaling(s, z, out=(out, other))[1] is other
    assert np.array_equal(out, cones.nt_scaling(s, z)[0])
    assert np.array_equal(cones.shift_inside(-s, out=out), cones.shift_inside(-s))
    assert np.array_equal(cones.identity(out=out), cones.identity())
    frozen = np.zeros(46)
    frozen.flags.writeable = False
    for bad in (np.zeros(92)[::2], [0.0] * 46, frozen, np.zeros(45)):
        with pytest.raises(ValueError, match="out"):
            cones.project(s, out=bad)
        assert not np.any(bad)


def test_the_scalings_matrix_is_symmetric_and_condenses_to_its_square():
    cones = warpsolve.Cones(SIZES, free=1, nonnegative=2)
    s, z = np.r_[0, 1, 2, interior(1)], np.r_[7, 3, 0.5, interior(2)]
    offsets, columns = cones.scaling_pattern()
    h = scipy.sparse.csr_matrix((cones.scaling_values(cones.nt_scaling(s, z)[0]), columns, offsets)).toarray()
    assert h.shape == (51, 51)
    assert_close(h, h.T)
    assert_close((h[:49, :49] - h[:49, 49:] @ np.linalg.solve(h[49:, 49:], h[49:, :49])) @ z, s)
    assert np.linalg.eigvalsh(h[1:50, 1:50])[0] > 0


def test_the_example_reaches_an_optimum_that_is_known():
    example = runpy.run_path(Path(__file__).parents[2] / "apps/examples/cone_program.py")
    # The nearest point of a product of cones is its projection, cone by cone.
    v = random(3 + sum(SIZES), "float64", 1)
    one = scipy.sparse.identity(len(v), format="csr")
    x, steps = example["minimise"](example["Program"](one, -v, -one, 0 * v, 1, 2, SIZES), tolerance=1e-10)
    nearest = [[0], np.maximum(v[1:3], 0)]
    for head, tail in ((p[0], p[1:]) for p in split(v[3:])):
        norm = np.linalg.norm(tail)
        mean = max(head + norm, 0) / 2
        nearest.append(np.r_[head, tail] if head >= norm else np.r_[mean, mean * tail / max(norm, 1e-300)])
    assert np.allclose(x, np.concatenate(nearest), atol=1e-4)
    assert steps < 30

    # Under a heavy weight, the picture is flat at its mean.
    program = example["denoising"](12, 10.0)
    assert np.allclose(example["minimise"](program)[0][:144], -program.q[:144].mean(), atol=1e-5)
