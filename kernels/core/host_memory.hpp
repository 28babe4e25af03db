#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <warpsolve/error.hpp>

#include "kernels/core/container.hpp"

namespace warpsolve::detail {

/// The machine's, or its container's.
inline std::int64_t physical_memory() {
  const auto present = static_cast<double>(sysconf(_SC_PHYS_PAGES) * getpagesize());
  return static_cast<std::int64_t>(std::min(present, container_limits().memory_bytes));
}

/// Linux grants more than it has and then kills the process, so failed allocations are no guard.
inline void check_memory(std::string_view things, std::int64_t count, std::size_t bytes_each) {
  const double needed = static_cast<double>(count) * static_cast<double>(bytes_each);
  const auto present = static_cast<double>(physical_memory());
  if (needed <= present) return;
  throw Error(ErrorKind::memory, fmt::format("{} need at least {:.0f} GB, and this machine has {:.0f} GB",
                                             things, needed / 1e9, present / 1e9));
}

}  // namespace warpsolve::detail
