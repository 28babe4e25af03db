#include "kernels/cpu/matrix.hpp"
#include "solver/engines/engine_on.hpp"

namespace warpsolve::detail {

std::unique_ptr<Engine> make_cpu_engine(const EngineRequest& request) {
  const Overrides& overrides = request.overrides;
  auto context = std::make_shared<cpu::Context>(
      request.options.threads, overrides.simd.value_or(cpu::simd_levels().back()), *overrides.ranks);
  const cpu::Settings settings{overrides.layout, overrides.always_share, request.use};
  const cpu::Settings derived{"", overrides.always_share, request.use};
  return make_engine<cpu::Matrix>(
      request.scalar, request.matrix,
      EnginePlace<cpu::Context, cpu::Settings>{context, settings, derived, overrides.coarsest});
}

Needs needs_of(ScalarType scalar, const Recipe& recipe) {
  return with_scalar(scalar, [&]<class T>(T /*scalar*/) {
    return with_method(recipe.method,
                       [&](auto method) { return needs_of<decltype(method)::value, NativeOf<T>>(recipe); });
  });
}

}  // namespace warpsolve::detail
