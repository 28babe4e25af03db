"""Times Landweber's iterations over MPI ranks on one machine, beside one process, with each rank's peak memory."""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path

# Runs a command, and then prints the most memory that it held, in KiB.
MEASURED = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:], close_fds=False)
sys.stderr.write("peak %d. " % resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


def measure(name: str, launcher: list[str], command: list[str], iterations: int) -> None:
    # The step is given, so that no estimate of the norm is timed.
    loop = f"--precision single --step 1e-7 --momentum 0.5 --iterations {iterations} --json"
    done = subprocess.run(
        [*launcher, sys.executable, "-c", MEASURED, *command, *loop.split()],
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    report = json.loads(done.stdout)
    peak = max(map(int, re.findall(r"peak (\d+)", done.stderr))) / 1024
    seconds = report["seconds"]
    each = 1e6 * seconds["solve"] / iterations
    print(
        f"{name:12} {each:10.0f} us an iteration, read in {seconds['read']:5.1f} s, peak {peak:6.0f} MiB: {report['plan']}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrix", help="a plain .mtx file, of norm under 3,000")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--ranks", default="1,2,4,8,16")
    parser.add_argument("--programs", type=Path, default=Path("build/bin"))
    given = parser.parse_args()
    problem = [given.matrix, "--backend", given.backend]
    on_cpu = given.backend == "cpu"
    cores = len(os.sched_getaffinity(0))
    measure(
        "one process",
        [],
        [str(given.programs / "warpsolve"), "solve", *problem],
        20 * cores if on_cpu else 2000,
    )
    for ranks in map(int, given.ranks.split(",")):
        launcher = ["mpirun", "-n", str(ranks), "--oversubscribe", "--bind-to", "none"]
        command = [str(given.programs / "warpsolve-mpi"), *problem, *(["--threads", "1"] if on_cpu else [])]
        measure(f"{ranks} ranks", launcher, command, 20 * ranks if on_cpu else 2000)


if __name__ == "__main__":
    main()
