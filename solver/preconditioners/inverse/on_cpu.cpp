#include "kernels/cpu/entries.hpp"
#include "kernels/cpu/matrix.hpp"
#include "kernels/cpu/row_loop.hpp"
#include "kernels/cpu/sparse_product.hpp"
#include "solver/preconditioners/inverse/set_up.hpp"

namespace warpsolve::detail::inverse {

#define WARPSOLVE_INSTANTIATE(T)                                     \
  template Inverse set_up(cpu::Matrix<T>&, const Request&, Inverse); \
  template Nullity find_nullity(cpu::Matrix<T>&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::inverse
