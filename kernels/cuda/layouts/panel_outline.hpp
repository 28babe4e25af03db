// The part of building panels that looks at indices alone: where they end, their columns, and their rows'
// order.
#pragma once

#include <optional>
#include <vector>

#include "kernels/cuda/layouts/panel_storage.hpp"

namespace warpsolve::detail::cuda {

struct PanelCuts {
  PanelShape shape{};
  std::vector<Panel> panels{};  ///< With their rows and their part of the list.
  std::vector<int> first_panel{};
  int listed = 0;  ///< Columns.
  int room = 0;    ///< In the list, for places.
  int widest = 0;
};

/// Gives each block an equal run of work, and cuts it into panels as long as the shape's width allows.
/// Empty if one group of rows is already too wide.
std::optional<PanelCuts> cut_panels(const Pattern& pattern, const PanelShape& shape, Allocator& memory);

/// Sorts each panel's rows by length, and counts its tiles, steps and words.
void order_rows(const Pattern& pattern, const PanelShape& shape, int most_steps, const Buffer<Panel>& panels,
                std::uint16_t* row_order, cudaStream_t stream);

/// Writes each panel's columns in ascending order, the crowded ones several times, and widens it to match.
void list_columns(const Pattern& pattern, const PanelShape& shape, int copies_of_g,
                  const Buffer<Panel>& panels, int* listed, cudaStream_t stream);

}  // namespace warpsolve::detail::cuda
