#include "kernels/cpu/matrix.hpp"
#include "solver/engines/engine_on.hpp"

namespace warpsolve::detail {

std::unique_ptr<Engine> make_cpu_engine(const EngineRequest& request) {
  const Overrides& overrides = request.overrides;
  auto context = std::make_unique<cpu::Context>(
      request.options.threads, overrides.simd.value_or(cpu::simd_levels().back()), *overrides.ranks);
  return make_engine<cpu::Matrix>(std::move(context), request,
                                  cpu::Settings{overrides.layout, overrides.always_share, request.use});
}

Needs needs_of(ScalarType scalar, const Recipe& recipe) {
  return with_scalar(scalar, [&]<class T>(T /*scalar*/) {
    return with_method(recipe.method,
                       [&](auto method) { return needs_of<decltype(method)::value, NativeOf<T>>(recipe); });
  });
}

}  // namespace warpsolve::detail
