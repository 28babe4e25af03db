#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "kernels/core/host_memory.hpp"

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

/// Appends to an array that a file says will have `declared` items, which may be a lie.
template <class Item, class Given>
void append_declared(std::vector<Item>& all, const std::vector<Given>& more, std::int64_t declared) {
  // Room is at most this many times the items seen, and growing copies about one part in this many.
  constexpr std::int64_t growth = 16;
  const std::int64_t needed = std::ssize(all) + std::ssize(more);
  if (std::cmp_less(all.capacity(), needed)) {
    std::int64_t capacity = declared;
    while (capacity / growth >= needed) capacity /= growth;
    reserve_large(all, capacity);
  }
  all.insert(all.end(), more.begin(), more.end());
}

}  // namespace warpsolve::detail
