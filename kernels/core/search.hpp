// Binary search over indices, for host and device code.
#pragma once

#include <type_traits>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail {

/// The first k in [begin, end) from which on `holds` is true, or else `end`.
template <class Integer, class Predicate>
WARPSOLVE_HD Integer search(std::type_identity_t<Integer> begin, Integer end, const Predicate& holds) {
  while (begin < end) {
    const Integer middle = begin + (end - begin) / 2;
    if (holds(middle)) {
      end = middle;
    } else {
      begin = middle + 1;
    }
  }
  return begin;
}

}  // namespace warpsolve::detail
