// Raising Errors with formatted messages.
#pragma once

#include <fmt/format.h>

#include <new>
#include <utility>
#include <warpsolve/error.hpp>

namespace warpsolve::detail {

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(ErrorKind::invalid_input, fmt::format(message, std::forward<Args>(args)...));
}

/// Public entry points run through this, so that callers see one error type.
template <class Work>
decltype(auto) reporting_memory_errors(const char* activity, Work work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw Error(ErrorKind::memory, fmt::format("out of host memory while {}", activity));
  }
}

}  // namespace warpsolve::detail
