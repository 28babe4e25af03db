// Chooses a layout from a matrix's statistics, by a model of each one's time and memory. It measures nothing,
// so the same matrix and thread count always get the same plan, and so the same bits.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "kernels/core/operator.hpp"
#include "kernels/cpu/statistics.hpp"

namespace warpsolve::detail::cpu {

enum class Format : std::uint8_t { dense, diagonals, rows, pairs, tiles };

inline constexpr std::array<std::string_view, 5> format_names{"dense", "diagonals", "rows", "pairs", "tiles"};

struct Plan {
  Format format = Format::tiles;
  int tasks = 1;
  bool short_indices = false;  ///< For rows and pairs: 16 bits, not 32.
  bool spaced = false;         ///< For rows and pairs: see spacing.hpp.
  bool shared = false;         ///< Whether right-hand sides go faster together than one by one.
  double seconds = 0;          ///< The model's time for a sweep.
  std::string description{};   ///< "NAME: reason"
};

/// A `forced` layout is split among all the threads, however small the matrix. Refuses an unknown name, or a
/// matrix that the layout cannot hold.
Plan choose_plan(const Statistics& matrix, int threads, std::string_view forced = {},
                 VectorCounts vectors = {});

}  // namespace warpsolve::detail::cpu
