"""A Result beside the command line's JSON report of the same solve."""

import dataclasses
import json
import os
import pickle
import subprocess

import numpy as np
import pytest
import scipy.sparse
from problems import problem, random

import warpsolve

# These tell of files, which Python does not read.
OF_FILES = {"rhs", "rounded"}


def report_of(folder, a, b, options):
    scipy.sparse.save_npz(folder / "A.npz", a)
    np.save(folder / "b.npy", b)
    command = [os.environ["WARPSOLVE_PROGRAM"], "solve", "A.npz", "b.npy", "--json", "--backend", "cpu"]
    for name, value in options.items():
        if isinstance(value, np.ndarray):
            np.save(folder / f"{name}.npy", value)
            value = f"{name}.npy"
        text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
        command += [f"--{name}"] if value is True else [f"--{name}", text]
    return json.loads(subprocess.check_output(command, cwd=folder))


def as_json(value):
    if isinstance(value, warpsolve.Objective):
        return value._asdict()
    return json.loads(json.dumps(dataclasses.asdict(value) if dataclasses.is_dataclass(value) else value))


@pytest.mark.parametrize(
    ("b", "options"),
    [
        (random(60), {}),
        (random(60, "complex128"), {"damp": 0.5, "prior": random(24, "complex128"), "real": True}),
        (random((60, 3)), {"l1": 0.3, "lower": -0.1, "upper": np.ones(24), "weights": "rows"}),
        (random(60, "complex128"), {"shape": (2, 3, 4), "tv": 0.2, "smooth": 0.4}),
        (random(60), {"dampings": (0.1, 1.0), "damp": "gcv"}),
        (random((60, 2)), {"noise": (7.5, 8.0)}),
    ],
)
def test_a_result_has_what_the_report_has(tmp_path, b, options):
    a = problem(cols=24)[0]
    report = report_of(tmp_path, a, b, options)
    result = pickle.loads(pickle.dumps(warpsolve.solve(a, b, backend="cpu", **options)))
    for key in report.keys() - OF_FILES:
        assert hasattr(result, key) or hasattr(result.setup, key), key
    assert list(result.promoted) == report["promoted"]
    assert result.setup.ranks == report["ranks"]
    assert result.damp == pytest.approx(report["damp"])
    assert {**as_json(result.problem), "damp": report["damp"]} == report["problem"]
    for ours, theirs in zip(
        (result, *result.columns), (report, *report.get("columns", [report])), strict=True
    ):
        assert as_json(ours.objective) == pytest.approx(theirs["objective"], rel=1e-5)


@pytest.mark.parametrize(("dtype", "scale"), [("float64", 1e100), ("float32", 1e-25)])
def test_the_objective_has_factors_for_each_element(dtype, scale):
    a = problem(dtype)[0]
    b, prior = (scale * random(shape, dtype) for shape in ((60, 2), (25, 2)))
    damp, l1 = abs(random((25, 2), dtype, seed=4)), scale * abs(random(25, dtype, seed=5))
    result = warpsolve.solve(a, b, damp=damp, l1=l1, prior=prior)
    assert (result.problem.damp, result.problem.l1) == ("given", "given")
    x = result.x.astype("float64")
    expected = ((a @ x - b) ** 2).sum(0) / 2 + ((damp * (x - prior)) ** 2).sum(0) / 2 + l1 @ abs(x)
    np.testing.assert_allclose([column.objective.total for column in result.columns], expected, rtol=1e-5)
    np.testing.assert_allclose(result.objective.total, expected.sum(), rtol=1e-5)
