"""The benchmark of time to an answer, at a tiny scale."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import scipy.sparse as sp

SCRIPT = Path(__file__).parents[2] / "apps" / "bench" / "time_to_answer.py"


def run(*arguments):
    command = [sys.executable, "-B", SCRIPT, "--backend", "cpu", "--scale", "0.001", "--repeats", "1"]
    return subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)


def test_reports_each_problem_with_a_recomputed_residual(tmp_path):
    done = run("poisson", "text", "--json", "--folder", tmp_path)
    assert done.returncode == 0, done.stderr
    problems = json.loads(done.stdout)["problems"]
    assert [each["problem"] for each in problems] == ["poisson", "text"]
    for each in problems:
        assert each["status"] == "converged"
        assert 0 < each["residual"] < 2e-8
        assert each["nnz"] == sp.load_npz(tmp_path / f"{each['problem']}-0.001-0.npz").nnz
        assert np.isclose(each["setup_seconds"] + each["solve_seconds"], each["total_seconds"])
        assert each["peak_bytes"] > 0


def test_an_unfinished_solve_shows_as_one():
    (poisson,) = json.loads(run("poisson", "--json", "--options", '{"max_iterations": 2}').stdout)["problems"]
    assert (poisson["status"], poisson["again_seconds"]) == ("iteration_limit", None)
    assert poisson["residual"] > 1e-3


def test_multigrid_is_reported_with_its_renewal():
    (fem,) = json.loads(run("fem", "--json", "--options", '{"precondition": "amg"}').stdout)["problems"]
    assert fem["multigrid"]["level_sizes"][0] == fem["rows"]
    assert fem["renew_seconds"] > 0


def test_an_unknown_problem_is_refused():
    done = run("poison")
    assert done.returncode == 2
    assert "there is no problem poison" in done.stderr
