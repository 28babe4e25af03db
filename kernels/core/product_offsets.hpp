#pragma once

#include <array>

#include "kernels/core/allocator.hpp"

namespace warpsolve::detail {

/// What a triple product leaves for the next one, which need not count its rows if they still hold.
using ProductOffsets = std::array<Buffer<int>, 2>;

}  // namespace warpsolve::detail
