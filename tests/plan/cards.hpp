#pragma once

#include <array>

#include "kernels/plan/device_facts.hpp"

namespace warpsolve::detail {

inline constexpr DeviceFacts h100{90, 132, 227 << 10, 228 << 10, 50 << 20, true, 3.35e12};
inline constexpr DeviceFacts rtx3060{86, 28, 99 << 10, 100 << 10, 3 << 20, true, 3.6e11};
inline constexpr DeviceFacts t4{75, 40, 64 << 10, 64 << 10, 4 << 20, true, 3.2e11};
inline constexpr std::array cards{h100, rtx3060, t4};

}  // namespace warpsolve::detail
