#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <warpsolve/error.hpp>

namespace warpsolve::detail {

inline std::int64_t physical_memory() { return sysconf(_SC_PHYS_PAGES) * getpagesize(); }

/// Linux grants more than it has and then kills the process, so failed allocations are no guard.
inline void check_memory(std::string_view things, std::int64_t count, std::size_t bytes_each) {
  const double needed = static_cast<double>(count) * static_cast<double>(bytes_each);
  const auto present = static_cast<double>(physical_memory());
  if (needed <= present) return;
  throw Error(ErrorKind::memory, fmt::format("{} need at least {:.0f} GB, and this machine has {:.0f} GB",
                                             things, needed / 1e9, present / 1e9));
}

}  // namespace warpsolve::detail
