#pragma once

#include <warpsolve/span.hpp>

#include "kernels/cuda/memory.hpp"

namespace warpsolve::bench {

template <class U>
DeviceSpan<U> span(const detail::Buffer<U>& buffer) {
  return {buffer.data(), static_cast<std::size_t>(buffer.size())};
}

}  // namespace warpsolve::bench
