#include "kernels/cpu/entries.hpp"
#include "kernels/cpu/row_loop.hpp"
#include "kernels/cpu/sparse_product.hpp"
#include "solver/preconditioners/multigrid/set_up.hpp"

namespace warpsolve::detail::multigrid {

#define WARPSOLVE_INSTANTIATE(T) \
  template Made set_up(cpu::Context&, std::vector<CsrBlock<T>>, const Request&, double, Made);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::multigrid
