#include "solver/driver/factory.hpp"

#include <algorithm>
#include <warpsolve/devices.hpp>

#include "kernels/core/canonical.hpp"
#include "kernels/core/errors.hpp"
#include "kernels/core/stopwatch.hpp"
#include "solver/driver/prepared_matrix.hpp"

namespace warpsolve::detail {
namespace {

struct Choice {
  bool gpu = false;
  std::string reason{};  ///< Given where `automatic` passed over the GPU.
};

bool is_on_device(const GivenMatrix& matrix) {
  return std::visit([](const auto& given) { return given.memory == Memory::device; }, matrix);
}

void check_shape(const Callbacks& callbacks) {
  if (std::min(callbacks.rows, callbacks.cols) < 0 ||
      std::max(callbacks.rows, callbacks.cols) > max_dimension) {
    refuse("the operator is {} x {}; each side must be from 0 to {}", callbacks.rows, callbacks.cols,
           max_dimension);
  }
  if (!callbacks.forward || (!callbacks.adjoint && callbacks.rows != callbacks.cols))
    refuse("an operator needs both callbacks, though a square one can do without its adjoint");
}

Choice choose_processor(const GivenMatrix& matrix, const SolverOptions& options) {
  if (options.backend == Backend::cpu) {
    if (is_on_device(matrix)) refuse("the matrix is in device memory, but the back end is cpu");
    return {};
  }
  const bool gpu_required = requires_gpu(matrix, options);
  if (std::holds_alternative<Callbacks>(matrix) && !is_on_device(matrix)) {
    if (gpu_required) refuse("a HostOperator runs on the CPU: give a DeviceOperator for the GPU");
    return {};
  }
  if (!gpu_required && std::get<CsrArrays>(matrix).nnz < smallest_gpu_matrix)
    return {false, "too small to repay starting a GPU"};
  const Devices devices = find_devices();
  if (!devices.gpus.empty()) return {true};
  if (gpu_required) {
    refuse("the {} back end is not available: {}. The cpu back end runs anywhere",
           options.backend == Backend::cusparse ? "cusparse" : "cuda", devices.why_no_gpu);
  }
  return {false, devices.why_no_gpu};
}

/// A plan leaves room for the method that every route ends in, and for one array of bounds or factors.
Use use_by_solves(ScalarType scalar) {
  VectorCounts vectors = SystemNeeds{needs_of(scalar, {.method = Method::lsmr, .general = true})}.vectors();
  ++vectors.cols;
  return {.vectors = vectors};
}

std::unique_ptr<Engine> make_engine([[maybe_unused]] bool gpu, const EngineRequest& request) {
#if WARPSOLVE_HAS_CUDA
  if (gpu) return make_gpu_engine(request);
#endif
  return make_cpu_engine(request);
}

}  // namespace

bool requires_gpu(const GivenMatrix& matrix, const SolverOptions& options) {
  if (options.backend == Backend::cpu) return false;
  return options.backend != Backend::automatic || is_on_device(matrix) || options.device || options.stream;
}

std::pair<std::unique_ptr<PreparedMatrix>, Setup> prepare_matrix(ScalarType scalar, const GivenMatrix& matrix,
                                                                 const SolverOptions& options,
                                                                 const Overrides& overrides) {
  const Stopwatch clock;
  options.validate();
  std::visit([](const auto& given) { check_shape(given); }, matrix);
  Choice choice = choose_processor(matrix, options);
  const auto make = [&] {
    return reporting_memory_errors("preparing the matrix", [&] {
      return make_engine(choice.gpu, {scalar, matrix, options, overrides, use_by_solves(scalar)});
    });
  };
  std::unique_ptr<Engine> engine;
  try {
    engine = make();
  } catch (const Error& error) {
    // A card may be full, or another process's alone, or one that this build has no code for.
    const bool is_full = error.kind() == ErrorKind::memory && !options.device_memory_limit;
    if (!choice.gpu || (!is_full && error.kind() != ErrorKind::device) || requires_gpu(matrix, options))
      throw;
    choice = {false, error.what()};
    engine = make();
  }
  auto prepared = std::make_unique<PreparedMatrix>(std::move(engine), scalar, options.check_operator);
  prepared->deterministic = options.deterministic;
  const OperatorFacts& facts = prepared->facts();
  const Backend gpu_backend = facts.uses_cusparse ? Backend::cusparse : Backend::cuda;
  Setup setup{.backend = choice.gpu ? gpu_backend : Backend::cpu,
              .device = prepared->engine().context().name(),
              .plan = choice.reason.empty() ? facts.plan : facts.plan + "; on the CPU: " + choice.reason,
              .scalar = scalar,
              .rows = facts.rows,
              .cols = facts.cols,
              .nnz = facts.nnz,
              .matrix_bytes = facts.matrix_bytes,
              .peak_device_bytes = facts.peak_bytes,
              .seconds = clock.seconds(),
              .local_rows = facts.rows};
  return {std::move(prepared), std::move(setup)};
}

UntypedSolver make_untyped_solver(ScalarType scalar, const GivenMatrix& matrix, const SolverOptions& options,
                                  const Overrides& overrides) {
  auto [prepared, setup] = prepare_matrix(scalar, matrix, options, overrides);
  return {std::move(prepared), std::move(setup)};
}

}  // namespace warpsolve::detail
