#pragma once

#include <cstdint>

namespace warpsolve {

/// The barrier of a product of cones, at one point.
struct BarrierValue {
  double total = 0;                 ///< +infinity if a cone is outside.
  std::int64_t outside = 0;         ///< How many cones do not have x0 > |x1|, or hold a NaN or an infinity.
  std::int64_t first_outside = -1;  ///< Counted from 0; -1 if none is.
};

}  // namespace warpsolve
