#include "kernels/core/errors.hpp"
#include "kernels/cuda/cusparse_library.hpp"
#include "kernels/cuda/matrix.hpp"
#include "solver/engines/engine_on.hpp"

namespace warpsolve::detail {
namespace {

std::optional<LayoutKind> layout_named(const std::string& name) {
  if (name.empty()) return std::nullopt;
  for (std::size_t k = 0; k < layout_names.size(); ++k) {
    if (layout_names[k] == name) return static_cast<LayoutKind>(k);
  }
  throw Error(ErrorKind::invalid_input, "there is no GPU layout called " + name);
}

cuda::Settings settings_from(const SolverOptions& options, const Overrides& overrides, Use use) {
  cuda::Settings settings{.compute_capability = overrides.compute_capability,
                          .always_share = overrides.always_share};
  PlanRequest& request = settings.blocks.request;
  if (options.backend == Backend::cuda) request.kernels = Kernels::ours;
  if (options.backend == Backend::cusparse) request.kernels = Kernels::cusparse;
  request.deterministic = options.deterministic;
  request.expected_iterations = options.expected_iterations;
  request.forced = layout_named(overrides.layout);
  request.use = use;
  if (overrides.block_entries > 0) settings.blocks.block_entries = overrides.block_entries;
  settings.blocks.threads = options.threads;
  return settings;
}

}  // namespace

std::unique_ptr<Engine> make_gpu_engine(const EngineRequest& request) {
  const SolverOptions& options = request.options;
  if (options.backend == Backend::cusparse && !cuda::cusparse().library.fault().empty()) {
    refuse("the cusparse back end is not available: {}. The cuda back end needs only the driver",
           cuda::cusparse().library.fault());
  }
  auto context = std::make_shared<cuda::Context>(cuda::find_gpu(options.device), options.stream,
                                                 options.device_memory_limit, *request.overrides.ranks);
  const cuda::Settings settings = settings_from(options, request.overrides, request.use);
  cuda::Settings derived = settings;
  derived.blocks.request.forced.reset();
  return make_engine<cuda::Matrix>(
      request.scalar, request.matrix,
      EnginePlace<cuda::Context, cuda::Settings>{context, settings, derived, request.overrides.coarsest});
}

}  // namespace warpsolve::detail
