#include "kernels/cuda/device_csr.hpp"
#include "kernels/cuda/matrix.hpp"
#include "kernels/cuda/row_loop.cuh"
#include "kernels/cuda/sparse_product.hpp"
#include "solver/preconditioners/inverse/set_up.hpp"

namespace warpsolve::detail::inverse {

#define WARPSOLVE_INSTANTIATE(T)                                      \
  template Inverse set_up(cuda::Matrix<T>&, const Request&, Inverse); \
  template Nullity find_nullity(cuda::Matrix<T>&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::inverse
