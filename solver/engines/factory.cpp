#include "solver/engines/factory.hpp"

#include <warpsolve/devices.hpp>

#include "kernels/core/canonical.hpp"
#include "kernels/core/errors.hpp"
#include "solver/stopwatch.hpp"

namespace warpsolve::detail {
namespace {

// Starting CUDA takes about 0.3 s, in which a CPU does some thousands of iterations on a matrix of this size.
constexpr std::size_t smallest_gpu_matrix = 200000;

struct Choice {
  bool gpu = false;
  std::string reason{};  ///< Given where `automatic` passed over the GPU.
};

bool requires_gpu(const CsrArrays& matrix, const SolverOptions& options) {
  return options.backend != Backend::automatic || matrix.memory == Memory::device || options.device ||
         options.stream;
}

Choice choose_processor(const CsrArrays& matrix, const SolverOptions& options) {
  if (options.backend == Backend::cpu) {
    if (matrix.memory == Memory::device) refuse("the matrix is in device memory, but the back end is cpu");
    return {};
  }
  const bool gpu_required = requires_gpu(matrix, options);
  if (!gpu_required && matrix.nnz < smallest_gpu_matrix) return {false, "too small to repay starting a GPU"};
  const Devices devices = find_devices();
  if (!devices.gpus.empty()) return {true};
  if (gpu_required) {
    refuse("the {} back end is not available: {}. The cpu back end runs anywhere",
           options.backend == Backend::cusparse ? "cusparse" : "cuda", devices.why_no_gpu);
  }
  return {false, devices.why_no_gpu};
}

template <class T>
std::unique_ptr<Engine> make_engine([[maybe_unused]] bool gpu, const CsrArrays& matrix,
                                    const SolverOptions& options, const Overrides& overrides) {
#if WARPSOLVE_HAS_CUDA
  if (gpu) return make_gpu_engine<T>(matrix, options, overrides);
#endif
  return make_cpu_engine<T>(matrix, options, overrides);
}

auto engine_maker(ScalarType scalar) {
  switch (scalar) {
    case ScalarType::float32:
      return &make_engine<float>;
    case ScalarType::float64:
      return &make_engine<double>;
    case ScalarType::complex64:
      return &make_engine<Complex<float>>;
    case ScalarType::complex128:
      break;
  }
  return &make_engine<Complex<double>>;
}

}  // namespace

UntypedSolver make_untyped_solver(ScalarType scalar, const CsrArrays& matrix, const SolverOptions& options,
                                  const Overrides& overrides) {
  const Stopwatch clock;
  options.validate();
  check_shape(matrix);
  Choice choice = choose_processor(matrix, options);
  const auto make = [&] {
    return reporting_memory_errors(
        "preparing the matrix", [&] { return engine_maker(scalar)(choice.gpu, matrix, options, overrides); });
  };
  std::unique_ptr<Engine> engine;
  try {
    engine = make();
  } catch (const Error& error) {
    // A card may be another process's alone, or one that this build has no code for.
    if (error.kind() != ErrorKind::device || requires_gpu(matrix, options)) throw;
    choice = {false, error.what()};
    engine = make();
  }
  const ExecutorFacts& facts = engine->facts();
  const Backend gpu_backend = facts.uses_cusparse ? Backend::cusparse : Backend::cuda;
  Setup setup{.backend = choice.gpu ? gpu_backend : Backend::cpu,
              .device = facts.device,
              .plan = choice.reason.empty() ? facts.plan : facts.plan + "; on the CPU: " + choice.reason,
              .scalar = scalar,
              .rows = facts.rows,
              .cols = facts.cols,
              .nnz = facts.nnz,
              .matrix_bytes = facts.matrix_bytes,
              .peak_device_bytes = facts.peak_bytes,
              .seconds = clock.seconds()};
  return {std::move(engine), std::move(setup)};
}

}  // namespace warpsolve::detail
