#include "kernels/cuda/device_csr.hpp"
#include "kernels/cuda/row_loop.cuh"
#include "kernels/cuda/sparse_product.hpp"
#include "solver/preconditioners/multigrid/set_up.hpp"

namespace warpsolve::detail::multigrid {

#define WARPSOLVE_INSTANTIATE(T) \
  template Made set_up(cuda::Context&, std::vector<CsrBlock<T>>, const Request&, double, Made);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::multigrid
