// Compiled once for each scalar type, which WARPSOLVE_SCALAR names.
#include "kernels/cpu/executor.hpp"
#include "solver/engines/engine_on.hpp"
#include "solver/engines/factory.hpp"

namespace warpsolve::detail {

template <class T>
std::unique_ptr<Engine> make_cpu_engine(const GivenMatrix& matrix, const SolverOptions& options,
                                        const Overrides& overrides) {
  const cpu::Settings settings{.threads = options.threads,
                               .forced_layout = overrides.layout,
                               .simd = overrides.simd.value_or(cpu::simd_levels().back()),
                               .always_share = overrides.always_share,
                               .ranks = overrides.ranks};
  return std::visit(
      [&](const auto& given) { return std::make_unique<EngineOn<cpu::Executor<T>>>(given, settings); },
      matrix);
}

template std::unique_ptr<Engine> make_cpu_engine<NativeFor<ScalarType::WARPSOLVE_SCALAR>>(
    const GivenMatrix&, const SolverOptions&, const Overrides&);

}  // namespace warpsolve::detail
