// Compiled once for each scalar type, which WARPSOLVE_SCALAR names.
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
  settings.always_share = overrides.always_share;
  settings.ranks = overrides.ranks;
  request.whole_matrix = !overrides.ranks->split;
  return settings;
}

}  // namespace

template <class T>
std::unique_ptr<Engine> make_gpu_engine(const GivenMatrix& matrix, const SolverOptions& options,
                                        const Overrides& overrides) {
  const cuda::Settings settings = settings_from(options, overrides);
  return std::visit(
      [&](const auto& given) { return std::make_unique<EngineOn<cuda::Executor<T>>>(given, settings); },
      matrix);
}

template std::unique_ptr<Engine> make_gpu_engine<NativeFor<ScalarType::WARPSOLVE_SCALAR>>(
    const GivenMatrix&, const SolverOptions&, const Overrides&);

}  // namespace warpsolve::detail
