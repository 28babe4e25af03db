#pragma once

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>
#include <warpsolve/error.hpp>

namespace warpsolve::detail {

/// Linux grants more than it has and then kills the process, so failed allocations are no guard.
inline void check_memory(std::string_view things, std::int64_t count, std::size_t bytes_each) {
  const double needed = static_cast<double>(count) * static_cast<double>(bytes_each);
  const double present = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(getpagesize());
  if (needed <= present) return;
  throw Error(ErrorKind::memory, fmt::format("{} need at least {:.0f} GB, and this machine has {:.0f} GB",
                                             things, needed / 1e9, present / 1e9));
}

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
