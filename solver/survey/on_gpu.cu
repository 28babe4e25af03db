#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/matrix.hpp"
#include "solver/survey/equilibration.hpp"
#include "solver/survey/rearranging.hpp"

namespace warpsolve::detail {

#define WARPSOLVE_INSTANTIATE(T)                                       \
  template Scales find_scales(cuda::Matrix<T>&, const ScalesRequest&); \
  template void rearrange_entries(cuda::Matrix<T>&, std::span<const Rearrangement>, const UseArrays&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail
