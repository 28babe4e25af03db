#include "kernels/assembly/cpu/host.hpp"
#include "kernels/assembly/instances.hpp"

namespace warpsolve::detail::assembly {

WARPSOLVE_INSTANTIATE_OPERATIONS(Host)

}  // namespace warpsolve::detail::assembly
