#include "kernels/cuda/executor.cuh"
#include "solver/engines/engine_on.hpp"
#include "solver/engines/factory.hpp"

namespace warpsolve::detail {
namespace {

std::optional<LayoutKind> layout_named(const std::string& name) {
  if (name.empty()) return std::nullopt;
  for (std::size_t k = 0; k < layout_names.size(); ++k) {
    if (layout_names[k] == name) return static_cast<LayoutKind>(k);
  }
  throw Error(ErrorKind::invalid_input, "there is no GPU layout called " + name);
}

cuda::Settings settings_from(const SolverOptions& options, const Overrides& overrides) {
  cuda::Settings settings{options.device, options.stream, options.device_memory_limit};
  PlanRequest& request = settings.blocks.request;
  if (options.backend == Backend::cuda) request.kernels = Kernels::ours;
  if (options.backend == Backend::cusparse) request.kernels = Kernels::cusparse;
  request.deterministic = options.deterministic;
  request.expected_iterations = options.expected_iterations;
  request.forced = layout_named(overrides.layout);
  if (overrides.block_entries > 0) settings.blocks.block_entries = overrides.block_entries;
  settings.blocks.threads = options.threads;
  settings.compute_capability = overrides.compute_capability;
  return settings;
}

}  // namespace

template <class T>
std::unique_ptr<Engine> make_gpu_engine(const CsrArrays& matrix, const SolverOptions& options,
                                        const Overrides& overrides) {
  return std::make_unique<EngineOn<cuda::Executor<T>>>(matrix, settings_from(options, overrides));
}

#define WARPSOLVE_INSTANTIATE(T)                                                              \
  template std::unique_ptr<Engine> make_gpu_engine<T>(const CsrArrays&, const SolverOptions&, \
                                                      const Overrides&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail
