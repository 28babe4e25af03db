#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/matrix.hpp"
#include "solver/survey/equilibration.hpp"

namespace warpsolve::detail {

#define WARPSOLVE_INSTANTIATE(T) template Scales find_scales(cuda::Matrix<T>&, const ScalesRequest&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail
