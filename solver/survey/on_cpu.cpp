#include "kernels/cpu/matrix.hpp"
#include "solver/survey/equilibration.hpp"
#include "solver/survey/rearranging.hpp"

namespace warpsolve::detail {

#define WARPSOLVE_INSTANTIATE(T)                                      \
  template Scales find_scales(cpu::Matrix<T>&, const ScalesRequest&); \
  template void rearrange_entries(cpu::Matrix<T>&, std::span<const Rearrangement>, const UseArrays&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail
