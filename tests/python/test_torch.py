"""PyTorch's tensors, on the CPU and on a GPU."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from problems import DTYPES, assert_close, least_squares, problem, random

import warpsolve

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:Sparse")


@pytest.fixture(params=["cpu", "cuda"])
def put(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return lambda array: torch.tensor(array, device=request.param)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("layout", ["to_sparse_csr", "to_sparse_csc", "to_sparse_coo", "to_dense"])
def test_x_is_a_tensor_where_b_was(put, dtype, layout):
    a, b = problem(dtype)
    given = put(b)
    result = warpsolve.solve(getattr(put(a.toarray()), layout)(), given)
    assert (result.x.device, result.x.dtype) == (given.device, given.dtype)
    assert (result.setup.backend == "cpu") == (given.device.type == "cpu")
    assert_close(result.x.cpu().numpy(), least_squares(a, b))


def test_pending_conjugates_and_negations_count(put):
    a, b = problem("complex128")
    x = warpsolve.solve(put(a.toarray()).conj(), put(b).conj()).x
    assert_close(x.cpu().numpy(), least_squares(a.conj(), b.conj()))
    x = warpsolve.solve(a.real, put(b).conj().imag).x
    assert_close(x.cpu().numpy(), least_squares(a.real, -b.imag))


def test_columns_with_a_start_and_weights(put):
    a, _ = problem()
    b, weights = random((60, 5)), np.linspace(1, 2, 60)
    start = put(np.ones((25, 5)))
    x = warpsolve.solve(a, put(b), x0=start, weights=put(weights**2), damp=put(0.0)).x
    assert_close(x.cpu().numpy(), least_squares(a * weights[:, None], b * weights[:, None]))
    assert (start == 1).all()


def test_a_tensor_can_still_be_resized(put):
    a, b = problem()
    given = put(b)
    warpsolve.solve(a, given)
    assert given.resize_(100).shape == (100,)


def test_cones(put):
    x = put(np.array([2.0, 1, 1, 3]))
    cones = warpsolve.Cones.uniform(2, 2, backend=x.device.type)
    assert cones.project(x).tolist() == [2, 1, 2, 2]
    assert cones.shift_inside(x).tolist() == [5, 1, 4, 3]
    assert cones.identity(x).device == x.device
    assert cones.barrier(x, values=True).values.tolist() == pytest.approx([-np.log(3), np.inf])


def test_refusals(put):
    a, b = problem()
    with pytest.raises(TypeError, match=r"b.to\(torch.float64\)"):
        warpsolve.solve(a, put(b).float())
    with pytest.raises(TypeError, match="x0 must be"):
        warpsolve.solve(a, put(b), x0=np.zeros(25))
    with pytest.raises(ValueError, match="warpsolve.torch.solve.*detach"):
        warpsolve.solve(a, put(b).requires_grad_())
    with pytest.raises(ValueError, match="damp.*detach"):
        warpsolve.solve(a, put(b), damp=put(0.5).requires_grad_())
    with torch.no_grad():
        assert warpsolve.solve(a, put(b).requires_grad_()).has_answer


def test_the_total_variation_benchmark_compares_like_with_like(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["total_variation.py", "--device", "cpu", "--repeats", "1"])
    runpy.run_path(Path(__file__).parents[2] / "apps/bench/total_variation.py", run_name="__main__")
    ours, theirs = map(float, re.findall(r"([\d.]+)%", capsys.readouterr().out))
    assert ours == pytest.approx(theirs, rel=0.03)
    assert ours < 10
