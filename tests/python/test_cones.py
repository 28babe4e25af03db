"""Each operation of the cones, against its formula in NumPy."""

import numpy as np
import pytest
import scipy.linalg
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
