#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <vector>

namespace warpsolve::detail {

/// Reserves and asks for huge pages, as faulting in small ones costs a large share of a read.
template <class T>
void reserve_large(std::vector<T>& array, std::size_t capacity) {
  constexpr std::size_t huge_page = 2 << 20;
  array.reserve(capacity);
  void* start = array.data();
  std::size_t bytes = capacity * sizeof(T);
  if (std::align(huge_page, huge_page, start, bytes))
    madvise(start, bytes - bytes % huge_page, MADV_HUGEPAGE);
}

}  // namespace warpsolve::detail
