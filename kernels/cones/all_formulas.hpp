// The formulas as run-time values, so that each traversal is compiled in one file.
#pragma once

#include <array>
#include <type_traits>

#include "kernels/cones/barrier.hpp"
#include "kernels/cones/boundary.hpp"
#include "kernels/cones/jordan.hpp"
#include "kernels/cones/projection.hpp"
#include "kernels/cones/scaling.hpp"

namespace warpsolve::detail::cones {

template <class... Formulas>
struct FormulaList {
  /// {make.template operator()<F>()...}, to be indexed by index_of.
  static constexpr auto table(auto make) { return std::array{make.template operator()<Formulas>()...}; }

  template <class F>
    requires(std::is_same_v<F, Formulas> || ...)
  static constexpr int index_of() {
    int index = 0;
    (void)((std::is_same_v<F, Formulas> || (++index, false)) || ...);
    return index;
  }
};

using AllFormulas =
    FormulaList<BarrierAndGradient, HessianProduct, InverseHessianProduct, BarrierAlong, Margin, LargestStep,
                Shift, Projection, Identity, JordanProduct, JordanQuotient, NesterovTodd, ScalingProduct>;

}  // namespace warpsolve::detail::cones
