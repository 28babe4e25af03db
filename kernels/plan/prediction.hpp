// A model of each layout's time. It leans to the short side, since its job is to say which layouts cannot
// win.
#pragma once

#include "kernels/plan/device_facts.hpp"
#include "kernels/plan/layout_kind.hpp"
#include "kernels/plan/statistics.hpp"

namespace warpsolve::detail {

struct Prediction {
  double seconds = 0;  ///< For a sweep, or for one product of two passes.
  double building_seconds = 0;
};

/// Not for the resident bitmap, which always wins, or the composite kinds, which are worked out from these.
Prediction predict(LayoutKind kind, const MatrixStatistics& matrix, const DeviceFacts& device);

/// What forming the adjoint adds to building two products.
double transposing_seconds(const MatrixStatistics& matrix, const DeviceFacts& device);

/// What reordering adds to a sweep, and to building it.
Prediction predict_permutation(const MatrixStatistics& matrix, const DeviceFacts& device);

}  // namespace warpsolve::detail
