// Every method that an engine can run.
#pragma once

#include <type_traits>

#include "solver/engines/engine.hpp"
#include "solver/methods/bicgstab.hpp"
#include "solver/methods/cg.hpp"
#include "solver/methods/cgls.hpp"
#include "solver/methods/landweber.hpp"
#include "solver/methods/lsmr.hpp"
#include "solver/methods/lsqr.hpp"

namespace warpsolve::detail {

/// Calls visit(std::type_identity<the recipe's method>).
template <class T, class Visit>
void with_method(const Recipe& recipe, Visit visit) {
  using std::type_identity;
  switch (recipe.method) {
    case Method::lsqr:
      return recipe.general ? visit(type_identity<Lsqr<T, true>>{}) : visit(type_identity<Lsqr<T, false>>{});
    case Method::lsmr:
      return recipe.general ? visit(type_identity<Lsmr<T, true>>{}) : visit(type_identity<Lsmr<T, false>>{});
    case Method::cgls:
      return visit(type_identity<Cgls<T>>{});
    case Method::cg:
      return visit(type_identity<Cg<T>>{});
    case Method::bicgstab:
      return visit(type_identity<Bicgstab<T>>{});
    case Method::automatic:
    case Method::landweber:
      break;
  }
  if constexpr (!is_complex<T>) {
    if (recipe.has(Term::pieces)) return visit(type_identity<ConeLandweber<T>>{});
  }
  return recipe.general ? visit(type_identity<Landweber<T, true>>{})
                        : visit(type_identity<Landweber<T, false>>{});
}

}  // namespace warpsolve::detail
