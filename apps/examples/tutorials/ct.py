"""Sparse-view CT: a 128 x 128 slice from 30 noisy views, by least squares, SIRT and total variation."""

from typing import Any

import numpy as np
import scipy.sparse
from pictures import compare, head, picture_file

import warpsolve


def projector(side: int, views: int) -> Any:
    """A row for each parallel ray, view by view. A pixel is shared between the two rays nearest its centre."""
    y, x = np.indices((side, side)).reshape(2, -1) - (side - 1) / 2
    blocks = []
    for angle in np.linspace(0, np.pi, views, endpoint=False):
        place = x * np.cos(angle) + y * np.sin(angle) + (side - 1) / 2
        rays = np.floor(place).astype(int) + np.array([[0], [1]])
        width = max(abs(np.cos(angle)), abs(np.sin(angle)))
        share = (1 - abs(place - rays) / width) / width
        hit = (rays >= 0) & (rays < side) & (share > 0)
        blocks.append(scipy.sparse.coo_array((share[hit], (rays[hit], hit.nonzero()[1])), (side, side**2)))
    return scipy.sparse.vstack(blocks, "csr", "float32")


def simulate(side: int = 128, views: int = 30) -> tuple[Any, Any, float, Any]:
    """The matrix, the measurements with 1% of noise, the norm of that noise, and the true image."""
    A, truth = projector(side, views), head(side)
    clean = A @ truth.ravel()
    noise = np.random.default_rng(0).standard_normal(len(clean))
    noise *= 0.01 * np.linalg.norm(clean) / np.linalg.norm(noise)
    return A, (clean + noise).astype("float32"), float(np.linalg.norm(noise)), truth


def main(file: str | None) -> None:
    A, b, noise, truth = simulate()
    solver = warpsolve.Solver(A)
    shape = truth.shape
    plain = solver.solve(b, shape=shape, noise=noise)
    sirt = solver.solve(b, shape=shape, method="sirt", lower=0, iterations=200)
    tv = solver.solve(b, shape=shape, tv=2.0, lower=0, iterations=100)
    compare(truth, {"Least squares": plain.x, "SIRT": sirt.x, "Total variation": tv.x}, file)


if __name__ == "__main__":
    main(picture_file(__doc__))
