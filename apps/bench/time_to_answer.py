"""Times the whole way from A and b to an answer, set-up included, on the problems of problems.py."""

import argparse
import json
import math
import multiprocessing
import re
import shutil
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from hypre_peer import PROGRAM, Peer, time_hypre
from other_families import OTHER_FAMILIES
from problems import LEAST_SQUARES, PROBLEMS, generate
from scipy_peers import time_scipy

import warpsolve

FAMILIES = PROBLEMS | {family.__name__: family for family in OTHER_FAMILIES}
HEADING = (
    f"{'problem':<11}{'method':<17}{'status':<16}{'iterations':>10}{'set-up ms':>11}{'solve ms':>10}"
    f"{'total ms':>10}{'again ms':>10}{'renew ms':>10}{'residual':>10}{'peak MB':>9}"
)


@dataclass(frozen=True)
class Measurement:
    problem: str
    rows: int
    cols: int
    nnz: int
    device: str
    plan: str
    method: str
    precondition: str
    status: str
    iterations: int
    setup_seconds: float
    solve_seconds: float
    total_seconds: float
    again_seconds: float | None
    renew_seconds: float | None
    residual: float
    peak_bytes: int
    multigrid: warpsolve.Multigrid | None
    hypre: Peer | None = None
    scipy: Peer | None = None

    def row(self) -> str:
        method = self.method if self.precondition == "none" else f"{self.method}+{self.precondition}"
        times = (self.solve_seconds, self.total_seconds, self.again_seconds, self.renew_seconds)
        return (
            f"{self.problem:<11}{method:<17}{self.status:<16}{self.iterations:>10,}"
            f"{1e3 * self.setup_seconds:>11,.1f}"
            + "".join(f"{'-':>10}" if seconds is None else f"{1e3 * seconds:>10,.1f}" for seconds in times)
            + f"{self.residual:>10.1e}{self.peak_bytes / 1e6:>9,.0f}"
        )


def peer_row(name: str, peer: Peer) -> str:
    iterations = "-" if peer.iterations is None else f"{peer.iterations:,}"
    again = "-" if peer.again_seconds is None else f"{1e3 * peer.again_seconds:,.1f}"
    return f"  {name:<9}{peer.configuration:<37}{iterations:>6}{1e3 * peer.total_seconds:>31,.1f}{again:>10}"


def renewal_seconds(solver: warpsolve.Solver, changed: Any, b: Any, options: dict[str, Any]) -> float:
    """The set-up for new values on the same pattern."""
    start = time.perf_counter()
    solver.replace_values(changed)
    replacing = time.perf_counter() - start
    brief: dict[str, Any] = options | {"precondition": "amg", "max_iterations": 1}
    result: warpsolve.Result[Any] = solver.solve(b, **brief)
    return replacing + result.precondition_seconds


def recomputed_residual(name: str, a: Any, b: Any, x: Any) -> float:
    """By SciPy: |r| / |b| for a system, and |A^H r| / (|A| |r|) for least squares."""
    r = b - a @ x
    if FAMILIES[name] not in LEAST_SQUARES:
        return float(np.linalg.norm(r) / np.linalg.norm(b))
    v = np.random.default_rng(0).standard_normal(a.shape[1])
    for _ in range(20):  # The power method's |A| is too small if anything, which counts against us.
        v = a.T @ (a @ (v / np.linalg.norm(v)))
    return float(np.linalg.norm(a.T @ r) / (math.sqrt(np.linalg.norm(v)) * np.linalg.norm(r)))


def resident_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def watch_memory() -> Callable[[], int]:
    """Returns a function that tells how far the process has grown, at most, since now."""
    Path("/proc/self/clear_refs").write_text("5")
    before = resident_bytes("VmRSS")
    return lambda: resident_bytes("VmHWM") - before


def stem_of(name: str, arguments: argparse.Namespace) -> str:
    return str(arguments.folder / f"{name}-{arguments.scale:g}-{arguments.seed}")


def store(name: str, arguments: argparse.Namespace) -> None:
    stem = stem_of(name, arguments)
    if not Path(f"{stem}_b.npy").exists():
        a, b = generate(FAMILIES[name], arguments.scale, arguments.seed)
        sp.save_npz(f"{stem}.npz", a, compressed=False)
        np.save(f"{stem}_b.npy", b)


def measure(name: str, arguments: argparse.Namespace) -> Measurement:
    warnings.simplefilter("ignore", warpsolve.SolveWarning)
    stem, on_gpu = stem_of(name, arguments), arguments.backend != "cpu"
    a, b = host_a, host_b = sp.load_npz(f"{stem}.npz"), np.load(f"{stem}_b.npy")
    # The diagonal grows, as under a shorter time step.
    changed = a.copy()
    changed.data[a.indices == np.repeat(np.arange(a.shape[0]), np.diff(a.indptr))] *= 1.01
    options = {"tol": arguments.tolerance, "time_limit": arguments.limit} | arguments.options
    if on_gpu:
        import cupy
        import cupyx.scipy.sparse

        a, changed = (cupyx.scipy.sparse.csr_matrix(each) for each in (host_a, changed))
        b = cupy.asarray(host_b)
        # Loads the kernels, as any earlier solve in the process would have.
        warpsolve.Solver(a, backend=arguments.backend).solve(b, **options | {"time_limit": 0.2})
        cupy.cuda.runtime.deviceSynchronize()

    def once() -> tuple[Measurement, Any]:
        growth = None if on_gpu else watch_memory()
        start = time.perf_counter()
        solver = warpsolve.Solver(a, backend=arguments.backend)
        prepared = time.perf_counter()
        result = solver.solve(b, **options)
        solved = time.perf_counter()
        peak = growth() if growth else solver.peak_device_bytes()
        again = solver.solve(b, **options).seconds if result.has_answer else None
        is_elliptic = result.multigrid is not None and result.multigrid.level_sizes[0] == a.shape[0]
        setup = prepared - start + result.precondition_seconds
        return Measurement(
            problem=name,
            rows=a.shape[0],
            cols=a.shape[1],
            nnz=a.nnz,
            device=solver.setup.device,
            plan=solver.setup.plan,
            method=result.method,
            precondition=result.precondition,
            status=result.status,
            iterations=result.iterations,
            setup_seconds=setup,
            solve_seconds=solved - start - setup,
            total_seconds=solved - start,
            again_seconds=again,
            renew_seconds=renewal_seconds(solver, changed, b, options) if is_elliptic else None,
            residual=math.nan,
            peak_bytes=peak,
            multigrid=result.multigrid,
        ), result.x

    runs = [once()]
    if runs[0][0].again_seconds is not None:
        runs += [once() for _ in range(arguments.repeats - 1)]
    best, x = min(runs, key=lambda run: run[0].total_seconds)
    residual = recomputed_residual(name, host_a, host_b, x.get() if on_gpu else x)
    # Later runs reuse what the first one freed.
    return replace(best, residual=residual, peak_bytes=runs[0][0].peak_bytes)


def time_peers(name: str, arguments: argparse.Namespace) -> dict[str, Peer]:
    stem, tolerance, repeats = stem_of(name, arguments), arguments.tolerance, arguments.repeats
    peers = {}
    if arguments.hypre:
        peers["hypre"] = time_hypre(name, stem, tolerance, repeats, arguments.backend != "cpu")
    if arguments.scipy:
        a, b = sp.load_npz(f"{stem}.npz"), np.load(f"{stem}_b.npy")
        residual = partial(recomputed_residual, name, a, b)
        peers["scipy"] = time_scipy(name, a, b, tolerance, residual, arguments.limit, repeats)
    return {peer_name: peer for peer_name, peer in peers.items() if peer}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="PROBLEM",
        help=f"of {', '.join(FAMILIES)}; by default the first {len(PROBLEMS)}",
    )
    parser.add_argument(
        "--backend", choices=("cuda", "cusparse", "cpu"), default="cuda", help="GPUs need CuPy"
    )
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of entries")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tolerance", type=float, default=1e-8)
    parser.add_argument("--limit", type=float, default=6.0, help="seconds for one solve (6)")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest of these runs counts (3)")
    parser.add_argument(
        "--options", type=json.loads, default={}, help='of solve, such as {"method": "gmres"}'
    )
    parser.add_argument("--folder", type=Path, help="keeps the generated problems for the next run")
    parser.add_argument("--hypre", action="store_true", help="time BoomerAMG too, on the same cores or GPU")
    parser.add_argument("--scipy", action="store_true", help="time the best of SciPy and PyAMG too")
    parser.add_argument("--json", action="store_true", help="print JSON, and the table on stderr")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in FAMILIES]:
        parser.error(f"there is no problem {unknown[0]}; choose from {', '.join(FAMILIES)}")
    if not (arguments.scale > 0 and arguments.repeats > 0 and isinstance(arguments.options, dict)):
        parser.error("--scale and --repeats must be positive, and --options a JSON object")
    if arguments.hypre and not shutil.which(PROGRAM):
        parser.error(f"--hypre needs {PROGRAM} on the PATH")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    names = list(dict.fromkeys(arguments.names or PROBLEMS))
    table = sys.stderr if arguments.json else sys.stdout
    spawn = multiprocessing.get_context("spawn")
    measurements: list[Measurement] = []
    with tempfile.TemporaryDirectory() as scratch:
        arguments.folder = arguments.folder or Path(scratch)
        arguments.folder.mkdir(parents=True, exist_ok=True)
        with ProcessPoolExecutor(mp_context=spawn) as pool:
            list(pool.map(store, names, [arguments] * len(names)))
        print(HEADING, file=table)
        # A process for each, so that none inherits another's memory.
        with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
            for name in names:
                measurement = pool.submit(measure, name, arguments).result()
                print(measurement.row(), file=table, flush=True)
                peers = time_peers(name, arguments)
                for peer_name, peer in peers.items():
                    print(peer_row(peer_name, peer), file=table, flush=True)
                measurements.append(replace(measurement, hypre=peers.get("hypre"), scipy=peers.get("scipy")))
    print(f"on {measurements[0].device}", file=table)
    answered = [each for each in measurements if each.again_seconds is not None]
    for peer_name in ("hypre", "scipy"):
        pairs = [(getattr(each, peer_name), each) for each in answered]
        if speeds := [peer.total_seconds / ours.total_seconds for peer, ours in pairs if peer]:
            mean = statistics.geometric_mean(speeds)
            print(f"speed over {peer_name}, as a geometric mean: {mean:.2f}", file=table)
    if arguments.json:
        settings = {
            key: vars(arguments)[key] for key in ("backend", "scale", "seed", "tolerance", "limit", "options")
        }
        print(json.dumps(settings | {"problems": [asdict(each) for each in measurements]}, indent=2))


if __name__ == "__main__":
    main()
