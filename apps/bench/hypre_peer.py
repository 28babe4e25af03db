"""Times hypre's BoomerAMG on a stored problem, through the program warpsolve-bench-hypre."""

import json
import os
import subprocess
from dataclasses import dataclass

PROGRAM = "warpsolve-bench-hypre"

# What a user of hypre would tell it of each problem that suits it: the method, and the unknowns to a node.
HINTS = {
    "poisson": ("cg", 1),
    "reservoir": ("cg", 1),
    "fem": ("cg", 1),
    "elasticity": ("cg", 3),
    "convection": ("bicgstab", 1),
    "network": ("cg", 1),
    "rotated": ("cg", 1),
    "composite": ("cg", 1),
    "neighbours": ("cg", 1),
    "signs": ("cg", 1),
    "flooding": ("bicgstab", 2),
}


@dataclass(frozen=True)
class Peer:
    """The run that had an answer soonest, and the shortest solve of any that had one."""

    configuration: str
    iterations: int | None
    total_seconds: float
    again_seconds: float | None


def time_hypre(name: str, stem: str, tolerance: float, repeats: int, on_gpu: bool) -> Peer | None:
    """On one GPU, or with a rank on each core. None if the problem does not suit it, or it has no answer."""
    if name not in HINTS:
        return None
    ranks = len(os.sched_getaffinity(0))
    launcher = [] if on_gpu else ["mpirun", "--allow-run-as-root", "--use-hwthread-cpus", "-n", ranks]
    arguments = [f"{stem}.npz", f"{stem}_b.npy", *HINTS[name], tolerance, repeats]
    lines = subprocess.check_output(list(map(str, [*launcher, PROGRAM, *arguments])), text=True).splitlines()
    runs = list(map(json.loads, lines))
    if runs[0]["on_gpu"] != on_gpu:
        raise SystemExit(
            f"{PROGRAM} needs a build of hypre {'with' if on_gpu else 'without'} CUDA for this back end"
        )
    runs = [run for run in runs if run["has_answer"]]
    if not runs:
        return None
    best = min(runs, key=lambda run: run["total_seconds"])
    again = min(run["again_seconds"] for run in runs)
    return Peer(best["configuration"], best["iterations"], best["total_seconds"], again)
