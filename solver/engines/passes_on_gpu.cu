#include "kernels/cuda/executor.cuh"
#include "solver/engines/passes_on.hpp"

namespace warpsolve::detail {

#define WARPSOLVE_INSTANTIATE(T) template std::unique_ptr<Passes> make_passes(cuda::Matrix<T>&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail
