"""The operators of ASTRA, PyLops and SigPy: stand-ins with their attributes, and the real ones if installed."""

from types import SimpleNamespace

import numpy as np
import pytest
from problems import assert_close, random

import warpsolve

IMAGE, DATA = (3, 4), (5, 6)


class Linop:
    """Like SigPy's, it takes no flat vector, and its results have the precision of its own arrays."""

    def __init__(self, matrix, oshape=DATA, ishape=IMAGE):
        self.matrix, self.oshape, self.ishape = matrix, list(oshape), list(ishape)

    @property
    def H(self):
        return Linop(self.matrix.conj().T, self.ishape, self.oshape)

    def __call__(self, x):
        assert list(x.shape) == self.ishape
        return (self.matrix @ x.ravel()).reshape(self.oshape)


def like_pylops(a):
    return SimpleNamespace(
        shape=a.shape, dtype="float32", matvec=a.dot, rmatvec=a.T.dot, dims=IMAGE, dimsd=DATA
    )


def like_astra(a):
    a = a.astype("float32")
    plain = {"shape": a.shape, "dtype": np.float32, "matvec": a.dot, "rmatvec": a.T.dot}
    return SimpleNamespace(**plain, vshape=IMAGE, sshape=DATA, FP=Linop(a), BP=Linop(a).H)


def fit(a, b, damp=0):
    return np.linalg.solve(a.conj().T @ a + damp**2 * np.eye(a.shape[1]), a.conj().T @ b)


def entries(product, shape):
    return np.stack(
        [product(unit.reshape(shape)).ravel() for unit in np.eye(np.prod(shape), dtype="float32")], 1
    )


@pytest.mark.parametrize("wrap", [like_astra, like_pylops, Linop])
def test_b_and_x_have_the_operators_own_shapes(wrap):
    a, b = random((30, 12)), random((*DATA, 2), "float32", seed=2)
    expected = fit(a, b.reshape(30, 2)).reshape(*IMAGE, 2)
    x = warpsolve.solve(wrap(a), b).x
    assert x.dtype == "float32"
    assert_close(x, expected)
    assert_close(warpsolve.solve(wrap(a), b[..., 0] + 1j * b[..., 1]).x, expected @ [1, 1j])
    flat = b[..., 0].ravel()
    assert_close(warpsolve.solve(wrap(a), flat).x, expected[..., 0].reshape(IMAGE if wrap is Linop else -1))
    with pytest.raises(ValueError, match=r"does not fit \(5, 6\) or \(30,\)"):
        warpsolve.solve(wrap(a), b[..., 0].T)


@pytest.mark.parametrize("wrap", [like_astra, like_pylops, Linop])
def test_the_operators_shapes_serve_for_the_grid_and_the_weights(wrap):
    a, b = random((30, 12), "float32"), random(30, "float32", seed=2)
    mask = random(DATA, seed=3) > -1
    x = warpsolve.solve(wrap(a), b, tv=0.5, weights=mask).x
    assert_close(x, warpsolve.solve(a[mask.ravel()], b[mask.ravel()], tv=0.5, shape=IMAGE).x)


@pytest.mark.parametrize(
    ("vector", "solution"), [("float32", "complex64"), ("float64", "complex128"), ("complex64",) * 2]
)
def test_an_operator_with_no_dtype_has_the_precision_of_b(vector, solution):
    a, b = random((30, 12), "complex128"), random(DATA, vector, seed=2)
    x = warpsolve.Solver(Linop(a), like=b).solve(b).x
    assert x.dtype == solution
    assert_close(x, fit(a, b.ravel()).reshape(IMAGE))
    assert warpsolve.Solver(Linop(a)).dtype == "complex64"


def test_astra():
    astra = pytest.importorskip("astra")
    rays = astra.create_proj_geom("parallel", 1.0, 14, np.linspace(0, np.pi, 11, endpoint=False))
    projector = astra.create_projector("linear", rays, astra.create_vol_geom(8, 10))
    tomo, a = astra.OpTomo(projector), astra.matrix.get(astra.projector.matrix(projector)).toarray()
    sinogram = tomo.FP(abs(random((8, 10), "float32")))
    assert_close(warpsolve.solve(tomo, sinogram, damp=1).x, fit(a, sinogram.ravel(), 1).reshape(8, 10))
    x = warpsolve.solve(tomo, sinogram, tv=0.1, lower=0).x
    assert_close(
        x, warpsolve.solve(a, sinogram.ravel().astype(float), tv=0.1, lower=0, shape=(8, 10)).x, 1e-2
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_pylops(dtype):
    pylops = pytest.importorskip("pylops")
    blur = pylops.signalprocessing.Convolve2D((6, 7), random((3, 3)), offset=(1, 1), dtype=dtype)
    operator = pylops.Restriction((6, 7), [0, 2, 3, 5], axis=0, dtype=dtype) @ blur
    b = random((4, 7), dtype)
    expected = fit(entries(operator.matvec, 42).astype(float), b.ravel(), 1).reshape(6, 7)
    assert_close(warpsolve.solve(operator, b, damp=1).x, expected, 1e-3)


def test_pylops_with_a_real_transform():
    pylops = pytest.importorskip("pylops")
    fourier, x = pylops.signalprocessing.FFT((4, 8), real=True), random((4, 8))
    assert_close(warpsolve.solve(fourier, fourier @ x, real=True).x, x)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_sigpy(dtype):
    sigpy, mri = pytest.importorskip("sigpy"), pytest.importorskip("sigpy.mri")
    sense = mri.linop.Sense(random((3, 6, 8), "complex128"), weights=(np.arange(8) % 2.0) * np.ones((6, 1)))
    b = random((3, 6, 8), dtype, seed=2)
    a = entries(lambda x: sense(x.astype("complex128")), (6, 8))
    assert_close(warpsolve.solve(sense, b, damp=0.3).x, fit(a, b.ravel(), 0.3).reshape(6, 8))

    differences, b = sigpy.linop.FiniteDifference((6, 8)), b.real[:2]
    x = warpsolve.solve(differences, b, damp=0.3).x
    assert x.dtype == b.dtype
    assert_close(x, fit(entries(differences, (6, 8)).astype(float), b.ravel(), 0.3).reshape(6, 8))
