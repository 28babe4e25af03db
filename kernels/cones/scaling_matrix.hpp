// The squared scaling as a sparse matrix, for a KKT system. A short cone has its dense block. A longer one
// has
//
//   W W = eta^2 (D + u u' - v v'),   the Schur complement of   eta^2 [D, v, u; v', 1, 0; u', 0, -1],
//
// whose two extra rows keep it linear in size and quasi-definite: Domahidi, Chu and Boyd, "ECOS: an SOCP
// solver for embedded systems".
#pragma once

#include <vector>

#include "kernels/cones/partition.hpp"
#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail::cones {

/// Up to here, the dense block has fewer entries.
inline constexpr int longest_dense_cone = 5;

struct ScalingEntry {
  enum class Kind : std::uint8_t { zero, dense, of_d, of_v, of_u, plus_one, minus_one };

  Kind kind = Kind::zero;
  int head = 0;  ///< These are places among the cones' own elements.
  int row = 0;
  int column = 0;

  /// `image` is W e, which is eta w.
  template <class T>
  [[nodiscard]] WARPSOLVE_HD T value(const T* scaling, const T* image) const {
    if (kind == Kind::zero) return 0;
    const double eta = scaling[head];
    const double w0 = image[head] / eta;
    const double w = image[row] / eta;
    const double length = 2 * w0 * w0 - 1;  // Of w, squared.
    const double d = 0.5 / length;
    double entry = kind == Kind::plus_one ? 1 : -1;
    if (kind == Kind::dense)
      entry = 2 * w * (image[column] / eta) + (row != column ? 0 : (row == head ? -1 : 1));
    if (kind == Kind::of_d) entry = row == head ? d : 1;
    if (kind == Kind::of_v) entry = w * std::sqrt(2 * (1 + d) / (length - d));
    if (kind == Kind::of_u) entry = row == head ? std::sqrt(length - d) : 2 * w0 * w / std::sqrt(length - d);
    return static_cast<T>(eta * (eta * entry));
  }
};

struct ScalingMatrix {
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int32_t> columns{};
  std::vector<ScalingEntry> entries{};
};

/// Its first `unscaled` rows have a zero on the diagonal, and the extra rows come last.
ScalingMatrix scaling_matrix(const Partition& partition, std::int64_t unscaled);

}  // namespace warpsolve::detail::cones
