"""Times 100 Landweber iterations from Python on a GPU: a prepared Solver, and the same loop in PyTorch."""

import argparse
import functools
import statistics
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
import torch

import warpsolve

ITERATIONS = 100
MOMENTUM = 0.5
REPEATS = 51


def milliseconds(run: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        run()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def as_tensor(csr: Any) -> Any:
    return torch.sparse_csr_tensor(csr.indptr, csr.indices, csr.data, csr.shape, device="cuda")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrix", help="a .npz file, as warpsolve generate writes it")
    parser.add_argument("rhs", help="a .npy file")
    files = parser.parse_args()
    warnings.filterwarnings("ignore", "Sparse")
    host = scipy.sparse.load_npz(files.matrix).tocsr().astype(np.complex64)
    host_b = np.load(files.rhs).ravel().astype(np.complex64)
    a, adjoint, b = as_tensor(host), as_tensor(host.conj().T.tocsr()), torch.tensor(host_b, device="cuda")
    solver = warpsolve.Solver(a)
    step = 1 / solver.matrix_norm() ** 2

    def plain() -> Any:
        x = v = b.new_zeros(host.shape[1])
        for _ in range(ITERATIONS):
            previous, x = x, v + step * (adjoint @ (b - a @ v))
            v = x + MOMENTUM * (x - previous)
        return x

    def fused() -> Any:
        x = v = b.new_zeros(host.shape[1])
        for _ in range(ITERATIONS):
            previous, x = x, torch.add(v, adjoint @ (b - a @ v), alpha=step)
            v = torch.add(x, x - previous, alpha=MOMENTUM)
        return x

    def ours(rhs: Any) -> Any:
        return solver.solve(rhs, step=step, momentum=MOMENTUM, iterations=ITERATIONS).x

    difference = max(float((ours(b) - loop()).norm() / ours(b).norm()) for loop in (plain, fused))
    if not difference < 1e-4:
        raise SystemExit(f"the iterates differ by {difference:.1e}")
    baselines = milliseconds(plain), milliseconds(fused)
    print(f"{solver.setup.device}; the iterates differ by {difference:.1e}")
    print(
        f"PyTorch, with a stored adjoint: {baselines[0]:.3f} ms plain, and {baselines[1]:.3f} ms with fused scalings"
    )
    for name, rhs in (("tensors", b), ("NumPy", host_b)):
        taken = milliseconds(functools.partial(ours, rhs))
        print(
            f"warpsolve, b and x as {name}: {taken:.3f} ms, {baselines[0] / taken:.1f}x and {baselines[1] / taken:.1f}x"
        )


if __name__ == "__main__":
    main()
