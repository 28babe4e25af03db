"""Seeded problems, and their answers by dense LAPACK."""

import numpy as np
import scipy.sparse

DTYPES = ["float32", "float64", "complex64", "complex128"]


def random(shape, dtype="float64", seed=1):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(shape)
    return (values + 1j * rng.standard_normal(shape) if "complex" in dtype else values).astype(dtype)


def problem(dtype="float64", rows=60, cols=25):
    a = random((rows, cols), dtype, seed=2) * (np.random.default_rng(3).random((rows, cols)) < 0.3)
    return scipy.sparse.csr_array(a), random(rows, dtype)


def least_squares(a, b):
    return np.linalg.lstsq(a.toarray().astype("complex128"), b.astype("complex128"), rcond=None)[0]


def assert_close(actual, expected, tolerance=None):
    tolerance = tolerance or (1e-3 if np.finfo(actual.dtype).bits == 32 else 1e-8)
    assert actual.shape == expected.shape
    assert np.linalg.norm(actual - expected) <= tolerance * np.linalg.norm(expected)
