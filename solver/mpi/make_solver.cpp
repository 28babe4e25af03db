#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <warpsolve/devices.hpp>
#include <warpsolve/mpi.hpp>

#include "kernels/core/errors.hpp"
#include "kernels/cpu/simd.hpp"
#include "kernels/mpi/communicator.hpp"
#include "solver/engines/factory.hpp"
#include "solver/prepared_matrix.hpp"
#include "solver/stopwatch.hpp"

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

UntypedSolver prepare(const std::shared_ptr<Communicator>& shared, ScalarType scalar, const CsrArrays& rows,
                      SolverOptions options) {
  const Stopwatch clock;
  Communicator& ranks = *shared;
  options.validate();
  if (!ranks.agree(rows.cols)) refuse("the ranks' rows have different numbers of columns");
  if (!ranks.agree(static_cast<std::size_t>(scalar))) refuse("the ranks' rows have different scalar types");
  place(ranks, rows, options);
  auto [matrix, setup] = prepare_matrix(scalar, rows, options, {.ranks = &ranks, .simd = common_simd(ranks)});
  matrix->owned_ranks = shared;
  const bool on_cpu = setup.backend == Backend::cpu;
  if (!ranks.agree(on_cpu ? 0 : std::hash<std::string>{}(setup.device)))
    refuse("the ranks must all run on CPUs, or all on one model of GPU; this one has {}", setup.device);

  std::string_view route = "MPI";
#if WARPSOLVE_HAS_CUDA
  // The longest message is g, with a slot for each rank.
  const std::size_t longest =
      (rows.cols + SquareSlots<float>::width * ranks.count) * Precision{scalar}.bytes();
  if (!on_cpu) route = connect_devices(ranks, options.device, longest);
#endif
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

UntypedSolver make_untyped_solver(MPI_Comm communicator, ScalarType scalar, const CsrArrays& rows,
                                  const SolverOptions& options) {
  const auto ranks = std::make_shared<Communicator>(communicator);
  return together(*ranks, [&] { return prepare(ranks, scalar, rows, options); });
}

}  // namespace warpsolve::detail::mpi
