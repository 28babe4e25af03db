"""Square systems on which multigrid was not tuned. At scale 1 each has 10 to 20 million entries."""

import numpy as np
import scipy.sparse as sp
from problems import Problem, along, assemble, field, grid_gradient, side
from scipy.spatial import KDTree


def rotated(scale: float, seed: int) -> Problem:
    """Bilinear elements for diffusion that is 1,000 times faster along a direction that winds."""
    n = side(1400, scale, 2)
    rng = np.random.default_rng(seed)
    angle = field(rng, (n, n), n / 8).ravel()
    direction = np.c_[np.cos(angle), np.sin(angle)]
    tensor = 1e-3 * np.eye(2) + direction[:, :, None] * direction[:, None, :]
    gauss = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)
    value, slope = np.c_[1 - gauss, gauss], np.array([[-1.0, 1.0]] * 2)
    grad = np.array([np.kron(slope, value), np.kron(value, slope)])
    local = np.einsum("eij,ijab->eab", tensor, np.einsum("iqa,jqb->ijab", grad, grad) / 4)
    nodes = np.arange((n + 1) ** 2).reshape(n + 1, n + 1)
    corners = nodes[:-1, :-1].reshape(-1, 1) + nodes[:2, :2].ravel()
    a = assemble(local, corners[:, :, None], corners[:, None, :], (nodes.size, nodes.size))
    free = nodes[1:-1, 1:-1].ravel()
    return ((a + a.T) / 2)[free][:, free], rng.uniform(0, 1, free.size)


def composite(scale: float, seed: int) -> Problem:
    """Conduction between two faces of a cube of two phases, one 100,000 times the better conductor."""
    shape = (side(130, scale, 3),) * 3
    k = np.where(field(np.random.default_rng(seed), shape, 2).ravel() > 0.8, 1e5, 1.0)
    d = grid_gradient(shape)
    depth = np.indices(shape)[0].ravel()
    wall = 2 * k * ((depth == 0) | (depth == shape[0] - 1))
    return d.T @ sp.diags(2 / (abs(d) @ (1 / k))) @ d + sp.diags(wall), wall * (depth == 0)


def neighbours(scale: float, seed: int) -> Problem:
    """The singular Laplacian of the graph that links points in a cube to their ten nearest."""
    rng = np.random.default_rng(seed)
    n = side(1_000_000, scale, 1) + 10
    points = rng.uniform(0, 1, (n, 3))
    distances, others = KDTree(points).query(points, 11)
    links = assemble(1 / distances[:, 1:], np.arange(n)[:, None], others[:, 1:], (n, n))
    links = links.maximum(links.T)
    a = sp.diags(links @ np.ones(n)) - links
    return a, a @ np.sin(7 * points).sum(axis=1)


def signs(scale: float, seed: int) -> Problem:
    """A fourth-order Laplacian, whose outer couplings are positive, with its unknowns' signs at random."""
    rng = np.random.default_rng(seed)
    n = side(110, scale, 3)
    line = sp.diags([1.0, -16, 30, -16, 1], range(-2, 3), (n, n))
    flips = sp.diags(rng.choice([-1.0, 1.0], n**3))
    a = sum(along(line, axis, (n, n, n)) for axis in range(3))
    return flips @ a @ flips, flips @ rng.uniform(0, 1, n**3)


def flooding(scale: float, seed: int) -> Problem:
    """A Newton step of water displacing oil: two balances a cell, in its pressure and its saturation."""
    rng = np.random.default_rng(seed)
    shape = (side(90, scale, 3),) * 3
    k = np.exp(1.5 * field(rng, shape, 3).ravel())
    depth = np.indices(shape)[0].ravel() / (shape[0] - 1)
    water = np.clip(0.5 + 2 * (0.5 - depth) + 0.1 * field(rng, shape, 2).ravel(), 0.1, 0.9)
    pressure = shape[0] * (1 - depth) + field(rng, shape, 4).ravel()
    d = grid_gradient(shape)
    transmissibility = 2 / (abs(d) @ (1 / k))
    flux = sp.diags(transmissibility * (d @ pressure))
    upstream = (flux @ d > 0).astype(float)
    walls = k * ((depth == 0) | (depth == 1))
    a = sp.csr_matrix((2 * k.size, 2 * k.size))
    for phase, (mobility, slope) in enumerate(
        [(water**2, 2 * water), ((1 - water) ** 2 / 5, (water - 1) * 0.4)]
    ):
        by_pressure = d.T @ sp.diags(transmissibility * (upstream @ mobility)) @ d + sp.diags(
            walls * mobility
        )
        by_saturation = d.T @ flux @ upstream @ sp.diags(slope) + (0.5 - phase) * sp.identity(k.size)
        for unknown, block in enumerate((by_pressure, by_saturation)):
            a += sp.kron(block, sp.coo_matrix(([1.0], ([phase], [unknown])), (2, 2)), "csr")
    return a, a @ np.c_[pressure, 0.1 * field(rng, shape, 2).ravel()].ravel()


OTHER_FAMILIES = (rotated, composite, neighbours, signs, flooding)
