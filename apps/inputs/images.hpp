// Vectors as long as x that were saved in the grid's shape.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "io/file_reader.hpp"

namespace warpsolve::inputs {

/// Opens a file of vectors that have `length` elements. An array whose shape is the grid's, or that with one
/// more axis for the right-hand sides, is read now, and shows as columns in C order. Past two axes it must be
/// a .npy file, and not a pipe.
detail::FileReader open_on_grid(const std::string& path, detail::Role role, std::int64_t length,
                                std::span<const std::int64_t> grid);

}  // namespace warpsolve::inputs
