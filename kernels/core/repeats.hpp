// The one order in which entries at the same place are summed, on the CPU and the GPU: as given, in groups
// whose sums are then added in turn. The groups let many threads share a long run.
#pragma once

#include <cstdint>
#include <warpsolve/scalar.hpp>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail {

inline constexpr std::int64_t repeats_in_group = 1024;

/// The group that starts at `start`, of a run that ends before `last`.
template <class ValueAt>
WARPSOLVE_HD auto sum_of_group(std::int64_t start, std::int64_t last, const ValueAt& value_at) {
  const std::int64_t end = last - start < repeats_in_group ? last : start + repeats_in_group;
  auto sum = value_at(start);
  for (std::int64_t k = start + 1; k < end; ++k) sum += value_at(k);
  return sum;
}

template <class GroupAt>
WARPSOLVE_HD auto sum_of_repeats(std::int64_t first, std::int64_t last, const GroupAt& group_at) {
  auto sum = group_at(first);
  for (std::int64_t start = first + repeats_in_group; start < last; start += repeats_in_group) {
    sum += group_at(start);
  }
  return sum;
}

[[noreturn]] void refuse_overflowing_sum(std::int64_t row, std::int64_t column, ScalarType scalar);

}  // namespace warpsolve::detail
