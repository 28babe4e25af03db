#pragma once
#include <cstdlib>
namespace warpsolve::detail {
inline int knob(const char* name, int fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atoi(text) : fallback;
}
}  // namespace warpsolve::detail
