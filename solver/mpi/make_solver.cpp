#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <warpsolve/devices.hpp>
#include <warpsolve/mpi.hpp>

#include "kernels/core/canonical.hpp"
#include "kernels/core/errors.hpp"
#include "kernels/core/stopwatch.hpp"
#include "kernels/cpu/simd.hpp"
#include "kernels/mpi/communicator.hpp"
#include "solver/driver/factory.hpp"
#include "solver/driver/prepared_matrix.hpp"

#if WARPSOLVE_HAS_CUDA
#include "kernels/mpi/device_sums.hpp"
#endif

namespace warpsolve::detail::mpi {
namespace {

/// Ranks reach the same scalars only if they round alike.
cpu::Simd common_simd(Communicator& ranks) {
  return std::ranges::min(ranks.gather(cpu::simd_levels().back()));
}

/// Leaves nothing for a rank to decide by itself: `options` ends up requiring the CPU, or a GPU.
void place(Communicator& ranks, const CsrArrays& rows, SolverOptions& options) {
  if (options.threads == 0) options.threads = ranks.cores;
  const bool required = requires_gpu(rows, options);
  const bool large = ranks.sum_of(static_cast<double>(rows.nnz)) >= smallest_gpu_matrix;
  const bool wanted = required || (large && options.backend == Backend::automatic);
  const std::vector<GpuInfo> gpus = wanted ? find_devices().gpus : std::vector<GpuInfo>{};
  const bool all_have_one = ranks.largest(gpus.empty() ? 1 : 0) == 0;
  if (!all_have_one && !required) options.backend = Backend::cpu;
  // The caller's memory or stream is on the caller's current device.
  const bool chosen = options.device || rows.memory == Memory::device || options.stream;
  if (!gpus.empty() && options.backend != Backend::cpu && !chosen)
    options.device = gpus[ranks.node_index % gpus.size()].index;
}

/// Returns the route of the sums. It comes before the planner, which may take all of a GPU's free memory.
std::string_view connect(Communicator& ranks, [[maybe_unused]] ScalarType scalar, const CsrArrays& rows,
                         const SolverOptions& options) {
  const bool on_gpu = requires_gpu(rows, options);
  if (!ranks.agree(on_gpu ? 1 : 0)) refuse("the ranks must all run on CPUs, or all on GPUs");
  if (!on_gpu) return "MPI";
  if (const Devices devices = find_devices(); devices.gpus.empty())
    refuse("no GPU back end is available: {}. The cpu back end runs anywhere", devices.why_no_gpu);
#if WARPSOLVE_HAS_CUDA
  // The longest message is g, with a slot for each rank.
  const std::size_t longest =
      (rows.cols + SquareSlots<float>::width * ranks.count) * Precision{scalar}.bytes();
  return connect_devices(ranks, options.device, longest);
#else
  return {};
#endif
}

UntypedSolver prepare(const std::shared_ptr<Communicator>& shared, ScalarType scalar, const CsrArrays& rows,
                      SolverOptions options) {
  const Stopwatch clock;
  Communicator& ranks = *shared;
  options.validate();
  check_shape(rows);
  if (!ranks.agree(rows.cols)) refuse("the ranks' rows have different numbers of columns");
  if (!ranks.agree(static_cast<std::size_t>(scalar))) refuse("the ranks' rows have different scalar types");
  place(ranks, rows, options);
  const std::string_view route = connect(ranks, scalar, rows, options);
  auto [matrix, setup] = prepare_matrix(scalar, rows, options, {.ranks = &ranks, .simd = common_simd(ranks)});
  matrix->owned_ranks = shared;
  if (setup.backend != Backend::cpu && !ranks.agree(std::hash<std::string>{}(setup.device)))
    refuse("the ranks' GPUs must be of one model, and not all are {}", setup.device);

  std::array totals{static_cast<double>(setup.rows), static_cast<double>(setup.nnz)};
  ranks.sum(totals);
  setup.plan = fmt::format("rows over {} {}, summed by {}; rank {} has {} as {}", ranks.count,
                           ranks.count == 1 ? "rank" : "ranks", route, ranks.index, setup.rows, setup.plan);
  setup.rows = static_cast<std::int64_t>(totals[0]);
  setup.nnz = static_cast<std::int64_t>(totals[1]);
  setup.ranks = ranks.count;
  setup.seconds = clock.seconds();
  return {std::move(matrix), std::move(setup)};
}

}  // namespace

UntypedSolver make_untyped_solver(MPI_Comm communicator, ScalarType scalar, const LendRows& rows,
                                  const SolverOptions& options) {
  const auto ranks = std::make_shared<Communicator>(communicator);
  return collectively(*ranks, [&] {
    return rows([&](const CsrArrays& arrays) { return prepare(ranks, scalar, arrays, options); });
  });
}

}  // namespace warpsolve::detail::mpi
