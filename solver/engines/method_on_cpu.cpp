// Compiled once for each method, which WARPSOLVE_METHOD names.
#include "kernels/cpu/executor.hpp"
#include "solver/engines/program_on.hpp"
#include WARPSOLVE_METHOD_FILE

namespace warpsolve::detail {

#define WARPSOLVE_INSTANTIATE(T)                                       \
  template Needs needs_of<Method::WARPSOLVE_METHOD, T>(const Recipe&); \
  template std::unique_ptr<Program> program_of<Method::WARPSOLVE_METHOD>(cpu::Matrix<T>&, const Recipe&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail
