// The arrays of the panel layout (see plan/panel_shape.hpp), between their builder and their kernel.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/cuda/codebook.hpp"
#include "kernels/cuda/layout.hpp"
#include "kernels/plan/panel_shape.hpp"

namespace warpsolve::detail::cuda {

struct Panel {
  int first_row;
  int rows;
  int first_listed;
  int width;
  /// Its tiles, their steps, and their words of codes. A step or a word is one element for each thread.
  int first_tile;
  int tiles;
  int first_step;
  int steps;
  int first_word;
  int words;
};

template <class T>
struct PanelArrays {
  const int* first_panel;  ///< For each block, and one more.
  Panel* panels;
  PanelTile* tiles;
  int* listed;
  std::uint16_t* row_order;
  std::uint32_t* codes;
  void* values;
  const void* values_end;
  Codebook<T> codebook;
  int pitch;  ///< Between x and each copy of g in shared memory.
  int copies;
};

template <class T>
struct PanelStorage {
  PanelShape shape{};
  PanelArrays<T> arrays{};
  bool has_repeats = false;  ///< Whether enough columns are listed more than once to merge their sums.
  Buffer<int> first_panel{};
  Buffer<Panel> panels{};
  Buffer<PanelTile> tiles{};
  Buffer<int> listed{};
  Buffer<std::uint16_t> row_order{};
  Buffer<std::uint32_t> codes{};
  OwnedCodebook<T> codebook{};
  Buffer<char> values{};
};

/// Empty if nearby rows share too few columns, or their lengths need too much padding.
template <class T>
std::optional<PanelStorage<T>> build_panels(const Blueprint<T>& blueprint);

}  // namespace warpsolve::detail::cuda
