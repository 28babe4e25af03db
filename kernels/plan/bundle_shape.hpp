// The geometry of the bundle layout, a sliced ELL that sets long rows apart. A warp takes a bundle, which is
// either 32 rows, one to each lane, or a piece of one long row, dealt round the lanes. A step holds an entry,
// or a zero, for each lane. Crowded columns are long rows of the adjoint, and so are set apart there.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/core/arithmetic.hpp"
#include "kernels/plan/device_facts.hpp"
#include "kernels/plan/statistics.hpp"

namespace warpsolve::detail {

inline constexpr int most_bundle_steps = 256;
inline constexpr int shortest_piece = 8 * warp_size;
inline constexpr int longest_piece = most_bundle_steps * warp_size;

/// A column's 16-bit code names one of its bundle's windows, and a place in it. A bundle that those windows
/// cannot cover keeps 32-bit columns.
inline constexpr int window_bits = 13;
inline constexpr int bundle_windows = 1 << (16 - window_bits);

/// In steps: a bundle of its own costs a row about as much as this.
WARPSOLVE_HD constexpr int cost_apart(int length) { return 4 + length / warp_size; }

struct BundleShape {
  int piece_entries = longest_piece;
  int most_steps = most_bundle_steps;  ///< A longer row is set apart.

  /// One warp adds up a row's pieces, so a huge row gets longer ones, up to twice the usual.
  [[nodiscard]] WARPSOLVE_HD int piece_of(int length) const {
    constexpr int few_pieces = 256;
    const bool doubles = length / few_pieces > piece_entries && 2 * piece_entries <= longest_piece;
    return round_up(ceil_div(length, ceil_div(length, doubles ? 2 * piece_entries : piece_entries)),
                    warp_size);
  }
  [[nodiscard]] WARPSOLVE_HD int pieces_of(int length) const { return ceil_div(length, piece_of(length)); }
};

/// Short enough to give every warp a few. One pass needs whole rows instead, and takes BundleShape{}.
inline BundleShape bundle_shape(std::int64_t nnz, const DeviceFacts& device) {
  const std::int64_t entries = nnz / (256L * device.multiprocessors) / warp_size * warp_size;
  // Where warps are few, the longest walk sets the pace.
  const std::int64_t steps = nnz / (1024L * device.multiprocessors);
  return {static_cast<int>(std::clamp<std::int64_t>(entries, shortest_piece, 8 * shortest_piece)),
          static_cast<int>(std::clamp<std::int64_t>(steps, 24, most_bundle_steps))};
}

}  // namespace warpsolve::detail
