#include "kernels/assembly/gpu/loops.cuh"
#include "kernels/assembly/instances.hpp"

namespace warpsolve::detail::assembly {

WARPSOLVE_INSTANTIATE_OPERATIONS(Device)

}  // namespace warpsolve::detail::assembly
