// Spaced columns. A row that steps through an image of 512 or 1,024 pixels a line meets the same few cache
// sets at every step. An unused cache line after each page of x and g spreads the steps over all the sets.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/cpu/layout.hpp"

namespace warpsolve::detail::cpu {

/// Renumbers the columns, and returns how many there are then.
std::int64_t space_columns(std::vector<std::int32_t>& columns, std::int64_t cols, std::size_t scalar_bytes,
                           ThreadPool& pool);

/// Lets the layout of a matrix so renumbered take ordinary vectors of `cols` elements.
template <class T>
std::unique_ptr<Layout<T>> make_spaced(std::unique_ptr<Layout<T>> inner, std::int64_t cols);

}  // namespace warpsolve::detail::cpu
