#pragma once

#include <cstdint>

namespace warpsolve {

enum class Method : std::uint8_t {
  automatic,  ///< The summary names the choice.
  landweber,  ///< The only one that takes l1, total variation, a prox and cones.
  lsqr,
  lsmr,
  cgls,
  cg,        ///< For Hermitian definite matrices.
  bicgstab,  ///< For square matrices.
  gmres,     ///< For square matrices, and a preconditioner that may vary.
  minres,    ///< For Hermitian matrices, definite or not.
  sirt,      ///< With subsets, SART.
  mlem,      ///< For counts, and a real matrix with no negative entry. With subsets, OSEM.
};

}  // namespace warpsolve
