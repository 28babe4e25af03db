#include "kernels/cpu/executor.hpp"
#include "solver/engines/engine_on.hpp"
#include "solver/engines/factory.hpp"

namespace warpsolve::detail {

template <class T>
std::unique_ptr<Engine> make_cpu_engine(const CsrArrays& matrix, const SolverOptions& options,
                                        const Overrides& overrides) {
  return std::make_unique<EngineOn<cpu::Executor<T>>>(
      matrix, cpu::Settings{.threads = options.threads, .forced_layout = overrides.layout});
}

#define WARPSOLVE_INSTANTIATE(T)                                                              \
  template std::unique_ptr<Engine> make_cpu_engine<T>(const CsrArrays&, const SolverOptions&, \
                                                      const Overrides&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail
