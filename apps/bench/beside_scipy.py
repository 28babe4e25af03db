"""Times warpsolve beside SciPy and NumPy on the CPU: small calls, dense right-hand sides, or reading files."""

import argparse
import functools
import json
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
import scipy.sparse.linalg

import warpsolve
import warpsolve.linalg

MOMENTUM = 0.5


def seconds(
    run: Callable[[], object], clock: Callable[[], float] = time.perf_counter, repeats: int = 1
) -> float:
    start = clock()
    for _ in range(repeats):
        run()
    return (clock() - start) / repeats


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def gaussian(shape: tuple[int, ...], dtype: str, seed: int) -> Any:
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *shape))
    return (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


def small_calls() -> None:
    size = 100
    g, b = gaussian((size, size), "float64", 0), gaussian((size,), "float64", 1)
    dense = g @ g.T / size + 4 * np.eye(size)
    sparse = scipy.sparse.diags_array([-1.0, 4, -1], offsets=[-1, 0, 1], shape=dense.shape, format="csr")
    operator = scipy.sparse.linalg.LinearOperator(dense.shape, dense.dot, dense.dot, dtype=dense.dtype)
    print_row("Microseconds (SciPy's)", "Sparse", "Dense", "Operator")
    for name in ("cg", "bicgstab", "gmres", "minres", "lsqr", "lsmr"):
        cells = []
        for a in (sparse, dense, operator):
            calls = [
                functools.partial(getattr(module, name), a, b)
                for module in (warpsolve.linalg, scipy.sparse.linalg)
            ]
            np.testing.assert_allclose(calls[0]()[0], calls[1]()[0], atol=1e-3)
            rounds = [[seconds(call, time.process_time, 5) for call in calls] for _ in range(15)]
            cells.append("{:,.0f} ({:,.0f})".format(*1e6 * np.min(rounds, axis=0)))
        print_row(f"`{name}`", *cells)


def dense_speed_up(rows: int, cols: int, dtype: str) -> float:
    a, b = gaussian((rows, cols), dtype, 0), gaussian((rows, 16), dtype, 1)
    adjoint, iterations = np.ascontiguousarray(a.conj().T), 8 if rows * cols > 10**6 else 200
    solver = warpsolve.Solver(a, backend="cpu")
    step = 0.9 / solver.matrix_norm() ** 2

    def ours() -> Any:
        return solver.solve(b, step=step, momentum=MOMENTUM, iterations=iterations).x

    def theirs() -> Any:
        x = v = np.zeros((cols, 16), dtype)
        for _ in range(iterations):
            previous, x = x, v + step * (adjoint @ (b - a @ v))
            v = x + MOMENTUM * (x - previous)
        return x

    def best(run: Callable[[], object]) -> float:
        time.sleep(0.3)  # The other's threads spin for a while after their work.
        return min(seconds(run) for _ in range(3))

    expected = theirs()
    np.testing.assert_allclose(ours(), expected, atol=1e-3 * abs(expected).max())
    return best(theirs) / best(ours)


def dense_columns() -> None:
    dtypes, found = ("float32", "float64", "complex64", "complex128"), []
    print_row("Speed-up", *dtypes)
    for rows, cols in ((4000, 4000), (20000, 500), (500, 20000), (600, 600)):
        found += [dense_speed_up(rows, cols, dtype) for dtype in dtypes]
        print_row(f"{rows:,} × {cols:,}", *(f"{ratio:.2f}" for ratio in found[-len(dtypes) :]))
    print(f"The geometric mean is {statistics.geometric_mean(found):.2f}")


def scattered(per_row: int, dtype: str, size: int = 10**6) -> Any:
    columns = np.random.default_rng(0).integers(size, size=size * per_row, dtype="int32")
    offsets = np.arange(size + 1, dtype="int32") * per_row
    a = scipy.sparse.csr_array((gaussian(columns.shape, dtype, 1), columns, offsets), shape=(size, size))
    a.sum_duplicates()
    return a


def time_reading(label: str, path: Path, save: Callable[[Path], object]) -> None:
    save(path)
    load = scipy.io.mmread if path.suffix == ".mtx" else scipy.sparse.load_npz
    command = [
        "warpsolve",
        "solve",
        str(path),
        "--backend",
        "cpu",
        "--iterations",
        "0",
        "--step",
        "1",
        "--json",
    ]
    ours, theirs = [], []
    for _ in range(5):
        ours.append(json.loads(subprocess.check_output(command))["seconds"]["read"])
        theirs.append(seconds(lambda: load(path).tocsr()))
    print_row(label, f"{statistics.median(ours):.2f}", f"{statistics.median(theirs):.2f}")


def reading() -> None:
    warnings.filterwarnings("ignore", "The default value for `spmatrix`")
    print_row("Seconds", "warpsolve", "SciPy")
    with tempfile.TemporaryDirectory() as folder:
        text, binary = Path(folder, "A.mtx"), Path(folder, "A.npz")
        by_row = scattered(10, "complex128").tocoo()
        order = np.random.default_rng(2).permutation(by_row.nnz)
        shuffled = scipy.sparse.coo_array((by_row.data[order], (by_row.row[order], by_row.col[order])))
        for label, a in (("by row", by_row), ("shuffled", shuffled)):
            time_reading(f"`.mtx`, {label}", text, functools.partial(scipy.io.mmwrite, a=a))
        csr = scattered(30, "float64")
        for label, a, compressed in (
            ("CSR", csr, False),
            ("CSR, compressed", csr, True),
            ("CSC", csr.tocsc(), False),
        ):
            save = functools.partial(scipy.sparse.save_npz, matrix=a, compressed=compressed)
            time_reading(f"`.npz`, {label}", binary, save)


def main() -> None:
    tables = {"calls": small_calls, "dense": dense_columns, "reading": reading}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    tables[parser.parse_args().table]()


if __name__ == "__main__":
    main()
