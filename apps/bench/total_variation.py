"""Times a whole total-variation CT reconstruction on a GPU: by warpsolve, and by hand in CuPy and in PyTorch.

Each starts from one CSR matrix on the device, and runs 100 iterations of FISTA in single precision, with
x >= 0 and five warm-started dual steps an iteration. Times are medians in a warm process.
"""

import argparse
import functools
import math
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

import warpsolve

ITERATIONS = 100
DUAL_STEPS = 5
POWER_STEPS = 5  # From a flat image, which is near a projector's first singular vector.
NOISE = 0.01
VIEWS_AT_ONCE = 30

# One kernel for each dual step, which forms the image that it needs rather than storing it.
CUPY_KERNELS = r"""
__device__ float image(const float* z, const float* q, int side, int row, int col) {
  const int at = row * side + col;
  const float* across = q + side * side;
  const float before = (row ? q[at - side] : 0.f) + (col ? across[at - 1] : 0.f);
  return fmaxf(z[at] + q[at] + across[at] - before, 0.f);
}

extern "C" __global__ void dual_step(const float* z, const float* q, float* next, int side, float radius) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x, row = at / side, col = at % side;
  if (row >= side) return;
  const float here = image(z, q, side, row, col);
  const float down = row + 1 < side ? q[at] + (image(z, q, side, row + 1, col) - here) / 8 : 0.f;
  const float right = col + 1 < side ? q[side * side + at] + (image(z, q, side, row, col + 1) - here) / 8 : 0.f;
  const float shrink = radius / fmaxf(sqrtf(down * down + right * right), radius);
  next[at] = shrink * down;
  next[side * side + at] = shrink * right;
}

extern "C" __global__ void advance(const float* z, const float* q, float* x, float* v, int side, float beta) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= side * side) return;
  const float next = image(z, q, side, at / side, at % side);
  v[at] = next + beta * (next - x[at]);
  x[at] = next;
}
"""


@dataclass(frozen=True)
class Scan:
    a: Any
    b: Any
    truth: Any
    tv: float

    @property
    def side(self) -> int:
        return len(self.truth)


def projector(side: int, views: int, device: str) -> Any:
    """Joseph's: a ray steps along its steeper axis, and interpolates between two pixels at each step."""
    steps = torch.arange(side, device=device, dtype=torch.int32)
    centred = steps - (side - 1) / 2
    counts, columns, values = [], [], []
    for angles in (torch.arange(views, device=device) * (math.pi / views)).split(VIEWS_AT_ONCE):
        cos, sin = angles.cos()[:, None, None], angles.sin()[:, None, None]
        steep = cos.abs() >= sin.abs()
        major, minor = torch.where(steep, cos, sin), torch.where(steep, sin, cos)
        place = (centred[:, None] - centred * minor) / major + (side - 1) / 2
        near = torch.cat([place.floor(), place.floor() + 1], 2)
        value = (1 - (place.repeat(1, 1, 2) - near).abs()) / major.abs()
        along, across = steps.repeat(2), near.int()
        column = torch.where(steep, along * side + across, across * side + along)
        column, order = column.masked_fill((across < 0) | (across >= side) | (value <= 0), -1).sort(dim=2)
        kept = column >= 0
        counts.append(kept.sum(2).ravel())
        columns.append(column[kept])
        values.append(value.gather(2, order)[kept])
    offsets = torch.nn.functional.pad(torch.cat(counts).cumsum(0), (1, 0)).int()
    return torch.sparse_csr_tensor(offsets, torch.cat(columns), torch.cat(values), (views * side, side**2))


def simulate(side: int, views: int, device: str) -> Scan:
    torch.manual_seed(0)
    axis = torch.linspace(-1, 1, side, device=device)
    radius = torch.hypot(axis[:, None] / 0.9, axis / 0.7)
    truth = 1.0 * (radius < 1) - 0.7 * (radius < 0.93)
    for k in range(8):
        truth += 0.2 * (torch.hypot(axis[:, None] - 0.5 * math.sin(k), axis - 0.4 * math.cos(k)) < 0.02 * k)
    a = projector(side, views, device)
    b = a @ truth.ravel()
    deviation = NOISE * float(b.square().mean().sqrt())
    return Scan(a, b + deviation * torch.randn_like(b), truth, deviation * math.sqrt(views))


def momenta() -> Iterator[float]:
    t = 1.0
    for _ in range(ITERATIONS):
        previous, t = t, (1 + math.sqrt(1 + 4 * t * t)) / 2
        yield (previous - 1) / t


def safe_step(a: Any, transpose: Any, ones: Any) -> float:
    x = ones
    for _ in range(POWER_STEPS):
        x = transpose @ (a @ (x / (x @ x) ** 0.5))
    return 1 / (1.05 * math.sqrt(float(x @ x)))


class Warpsolve:
    """`store` builds what is kept of the matrix, and `solve` estimates its norm the first time."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan

    def store(self) -> None:
        self.solver = warpsolve.Solver(self.scan.a, expected_iterations=ITERATIONS)

    def solve(self) -> Any:
        scan = self.scan
        shape = (scan.side, scan.side)
        return self.solver.solve(scan.b, shape=shape, tv=scan.tv, lower=0, iterations=ITERATIONS).x


class PyTorch:
    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.step = 0.0

    def store(self) -> None:
        t = self.scan.a.t().to_sparse_csr()
        indices = t.crow_indices().int(), t.col_indices().int()
        self.transpose = torch.sparse_csr_tensor(*indices, t.values(), t.shape)

    def solve(self) -> Any:
        a, b, side = self.scan.a, self.scan.b, self.scan.side
        self.step = self.step or safe_step(a, self.transpose, b.new_ones(side**2))
        radius = self.step * self.scan.tv
        x = v = b.new_zeros(side, side)
        # A border of zeros makes the divergence a sum of four views.
        bordered = b.new_zeros(2, side + 1, side + 1)
        q, above, left = bordered[:, 1:, 1:], bordered[0, :-1, 1:], bordered[1, 1:, :-1]
        down, right = q
        inner_down, inner_right = down[:-1], right[:, :-1]

        def image(z: Any) -> Any:
            return (z + down).add_(right).sub_(above).sub_(left).clamp_(min=0)

        for beta in momenta():
            residual = torch.addmv(b, a, v.ravel(), alpha=-1)
            z = torch.addmv(v.ravel(), self.transpose, residual, alpha=self.step).view(side, side)
            for _ in range(DUAL_STEPS):
                u = image(z)
                inner_down.add_(u.diff(dim=0), alpha=1 / 8)
                inner_right.add_(u.diff(dim=1), alpha=1 / 8)
                q.div_(torch.hypot(down, right).div_(radius).clamp_(min=1))
            previous, x = x, image(z)
            v = torch.lerp(x, previous, -beta)
        return x


@functools.cache
def cupy_kernel(name: str) -> Any:
    import cupy

    return cupy.RawKernel(CUPY_KERNELS, name)


class CuPy:
    def __init__(self, scan: Scan) -> None:
        import cupy
        from cupyx.scipy.sparse import csr_matrix

        arrays = scan.a.values(), scan.a.col_indices(), scan.a.crow_indices()
        self.a = csr_matrix(tuple(map(cupy.from_dlpack, arrays)), shape=tuple(scan.a.shape))
        self.a.has_canonical_format = True
        self.b = cupy.from_dlpack(scan.b)
        self.scan = scan
        self.step = 0.0

    def store(self) -> None:
        self.transpose = self.a.T.tocsr()
        self.transpose.has_canonical_format = True

    def solve(self) -> Any:
        import cupy

        side, size, single = cupy.int32(self.scan.side), self.scan.side**2, cupy.float32
        self.step = self.step or safe_step(self.a, self.transpose, cupy.ones(size, single))
        radius = single(self.step * self.scan.tv)
        dual_step, advance = cupy_kernel("dual_step"), cupy_kernel("advance")
        launch = ((size + 255) // 256,), (256,)
        x, v, q, spare = (cupy.zeros(count * size, single) for count in (1, 1, 2, 2))
        for beta in momenta():
            z = v + self.step * (self.transpose @ (self.b - self.a @ v))
            for _ in range(DUAL_STEPS):
                dual_step(*launch, (z, q, spare, side, radius))
                q, spare = spare, q
            advance(*launch, (z, q, x, v, side, single(beta)))
        return x


def milliseconds(scan: Scan, run: Callable[[], object]) -> float:
    wait = torch.cuda.synchronize if scan.b.is_cuda else torch.cpu.synchronize
    wait()
    start = time.perf_counter()
    run()
    wait()
    return 1e3 * (time.perf_counter() - start)


@dataclass(frozen=True)
class Outcome:
    storing: float
    whole: float
    solve: float
    error: float


def measure(kind: type[Warpsolve | PyTorch | CuPy], scan: Scan, repeats: int) -> Outcome:
    runs = []
    for _ in range(1 + repeats):  # The first warms up.
        entrant = kind(scan)
        storing = milliseconds(scan, entrant.store)
        whole = storing + milliseconds(scan, entrant.solve)
        runs.append((storing, whole, milliseconds(scan, entrant.solve)))
    image = torch.from_dlpack(entrant.solve()).reshape(scan.truth.shape)
    storing, whole, solve = map(statistics.median, zip(*runs[1:], strict=True))
    return Outcome(storing, whole, solve, float((image - scan.truth).norm() / scan.truth.norm()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="the CPU leaves out CuPy")
    parser.add_argument("--side", type=int, help="pixels across (512, or 48 on the CPU)")
    parser.add_argument("--views", type=int, help="angles (360, or 30 on the CPU)")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    on_gpu = given.device == "cuda"
    if on_gpu and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU: --device cpu runs a small problem without one")
    warnings.filterwarnings("ignore", "Sparse")
    side, views = (512, 360) if on_gpu else (48, 30)
    scan = simulate(given.side or side, given.views or views, given.device)
    rows, cols = scan.a.shape
    place = torch.cuda.get_device_name() if on_gpu else "CPU"
    print(f"{place}: {rows:,} x {cols:,}, {len(scan.a.values()):,} entries, tv {scan.tv:.3g}")
    print("Whole is storing (our set-up, or their transpose), the norm estimate and the solve.")
    print("The ratios are to warpsolve: the whole; the whole, were their transpose free; the solve alone.\n")
    print(f"{'':10}{'storing ms':>12}{'whole ms':>12}{'solve ms':>12}{'error':>9}{'ratios':>21}")
    ours = measure(Warpsolve, scan, given.repeats)
    for kind in (Warpsolve, PyTorch, CuPy) if on_gpu else (Warpsolve, PyTorch):
        each = ours if kind is Warpsolve else measure(kind, scan, given.repeats)
        ratios = each.whole / ours.whole, (each.whole - each.storing) / ours.whole, each.solve / ours.solve
        times = f"{each.storing:12.1f}{each.whole:12.1f}{each.solve:12.1f}{each.error:9.2%}"
        shown = "" if each is ours else "".join(f"{ratio:7.2f}" for ratio in ratios)
        print(f"{kind.__name__:10}{times}{shown}", flush=True)


if __name__ == "__main__":
    main()
