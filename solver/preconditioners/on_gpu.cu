#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/matrix.hpp"
#include "solver/preconditioners/set_up.hpp"

namespace warpsolve::detail {

#define WARPSOLVE_INSTANTIATE(T) \
  template PreparedPreconditioner set_up_preconditioner(cuda::Matrix<T>&, const PreconditionerRequest&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail
