"""Can three fingers hold a ball by friction, and how gently? Two problems over second-order cones."""

from typing import Any

import numpy as np

import warpsolve

friction = 0.5
load = np.array([0, 0, 1.0, 0, 0, 0])


def grasp_matrix(degrees: float) -> Any:
    """For fingers at that latitude: the force and the torque on the ball from each unknown."""
    up, columns = np.radians(degrees), []
    for around in np.radians([0, 120, 240]):
        point = np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
        east = np.array([-np.sin(around), np.cos(around), 0])
        for force in (-point, friction * east, friction * np.cross(point, east)):
            columns.append(np.r_[force, np.cross(point, force)])
    return np.column_stack(columns)


for degrees in (10, 40):
    nearest = warpsolve.solve(grasp_matrix(degrees), load, cones=[3, 3, 3])
    print(f"at {degrees} degrees: {nearest.status}, unbalanced load {nearest.residual_norm:.3f}")

G = grasp_matrix(10)
cost = np.tile([1.0, 0, 0], 3)
cones = warpsolve.Cones([3, 3, 3])
x = cones.identity(cost)
for t in np.geomspace(1, 1e4, 40):
    free_step = -cones.inverse_hessian_product(x, t * cost + cones.gradient(x))
    directions = np.column_stack([cones.inverse_hessian_product(x, row) for row in G])
    multipliers = warpsolve.solve(G @ directions, load - G @ (x + free_step), precondition="ilu")
    if not multipliers.has_answer:
        raise RuntimeError(f"Newton's system ended with {multipliers.status}")
    step = free_step + directions @ multipliers.x
    x += min(1, 0.9 * cones.max_step(x, step)) * step
print(f"least total pressure: {cost @ x:.2f}, unbalanced load {np.linalg.norm(G @ x - load):.3f}")
