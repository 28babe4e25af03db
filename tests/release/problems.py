"""The problems behind the fixtures. They come from formulas, since random streams may change."""

import json
from pathlib import Path

import numpy as np

FIXTURES = Path(__file__).resolve().parent / "fixtures"
SCALARS = ("float32", "float64", "complex64", "complex128")


def pattern(rows, cols, seed):
    i, j = np.indices((rows, cols))
    return ((seed + 7 * i + 3 * j * j + 5 * i * j) % 13 - 6) * ((i + 2 * j + seed) % 3 > 0) / 8


def problem(name):
    """A and b. The columns differ in size, so that any preconditioner would change the iterates."""
    sizes = 1 + np.arange(8) / 2
    tall = (pattern(20, 8, 1) + 2 * np.eye(20, 8)) * sizes
    twisted = tall + 1j * pattern(20, 8, 2)
    a = {
        "tall": tall,
        "single": tall.astype("float32"),
        "complex": twisted,
        "wide": tall[:5],
        "square": tall[:8],
        "symmetric": tall.T @ tall / 16,
        "hermitian": twisted.conj().T @ twisted / 16,
    }[name]
    x = (1 + np.arange(8) % 3 * (-1) ** np.arange(8)) / sizes
    noise = pattern(len(a), 1, 4)[:, 0] / 4
    return a, (a @ x + noise).astype(a.dtype)


def stored(scalar):
    """Its last row and column are empty, and its values need every bit."""
    a = np.zeros((6, 4), complex)
    a[:5, :3] = (pattern(5, 3, 1) + 1j * pattern(5, 3, 4)) / 7
    return (a if "complex" in scalar else a.real).astype(scalar)


def recorded_solves():
    """Each has a problem, options as a dictionary, and the release's method, status, iterations and x."""
    files = sorted((FIXTURES / "iterates").iterdir())
    assert files
    solves = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    for solve in solves:
        # The iterates are promised, but `converged` may come to demand more of them.
        if solve["status"] == "converged" and "iterations" not in solve["options"]:
            solve["options"]["max-iterations"] = solve["iterations"]
    return solves


def assert_same_iterate(recorded, method, status, iterations, x):
    label = f"{recorded['problem']} {recorded['options']}"
    if (recorded["status"], status) == ("converged", "iteration_limit"):
        status = "converged"
    np.testing.assert_equal(
        (method, status, iterations), (recorded["method"], recorded["status"], recorded["iterations"]), label
    )
    expected = np.array(recorded["x"])
    # The order of sums follows the SIMD width and the layout.
    error = (1e-4 if recorded["problem"] == "single" else 1e-9) * abs(expected).max()
    np.testing.assert_allclose(
        np.ascontiguousarray(x).view(x.real.dtype), expected, rtol=0, atol=error, err_msg=label
    )
