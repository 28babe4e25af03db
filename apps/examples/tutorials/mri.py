"""Radial MRI: a complex 96 x 96 image from 24 spokes, by gridding, least squares and total variation."""

from typing import Any

import numpy as np
from pictures import compare, head, picture_file
from scipy.sparse.linalg import LinearOperator

import warpsolve


def fourier(side: int, k: Any) -> Any:
    """Samples an image's Fourier transform at k = kx + i ky, in cycles a pixel, one axis after the other."""
    pixels = np.arange(side) - side / 2
    across, down = (
        np.exp(-2j * np.pi * np.outer(part, pixels)).astype("complex64") for part in (k.real, k.imag)
    )
    back_across, back_down = across.conj(), down.conj().T

    def matvec(x: Any) -> Any:
        return ((down @ x.reshape(side, side)) * across).sum(axis=1) / side

    def rmatvec(y: Any) -> Any:
        return (back_down @ (y.reshape(-1, 1) * back_across)).ravel() / side

    return LinearOperator((len(k), side**2), matvec, rmatvec, dtype="complex64")


def simulate(side: int = 96, spokes: int = 24) -> tuple[Any, Any, Any, Any]:
    """The operator, the samples with 2% of noise, the area of k-space that each stands for, and the truth."""
    radii = (np.arange(2 * side) + 0.5) / (2 * side) - 0.5
    k = np.outer(np.exp(1j * np.pi * np.arange(spokes) / spokes), radii).ravel()
    # Far out the spokes are over a cell apart, and a sample says nothing about the gap.
    area = np.minimum(np.pi * side * abs(k) / spokes, 1) / 2
    y, x = np.indices((side, side)) / side - 0.5
    truth = head(side) * np.exp(1j * (2 * x + 3 * y**2))
    A = fourier(side, k)
    clean = A @ truth.ravel()
    noise = np.random.default_rng(0).standard_normal(2 * len(k)).view("complex128")
    noise *= 0.02 * np.linalg.norm(clean) / np.linalg.norm(noise)
    return A, (clean + noise).astype("complex64"), area.astype("float32"), truth


def main(file: str | None) -> None:
    A, b, area, truth = simulate()
    solver = warpsolve.Solver(A)
    shape = truth.shape
    gridded = solver.rmatvec(area * b).reshape(shape)
    plain = solver.solve(b, shape=shape, weights=area, method="lsqr", iterations=10)
    tv = solver.solve(b, shape=shape, weights=area, tv=0.01, iterations=100)
    compare(truth, {"Gridding": gridded, "Least squares": plain.x, "Total variation": tv.x}, file)


if __name__ == "__main__":
    main(picture_file(__doc__))
