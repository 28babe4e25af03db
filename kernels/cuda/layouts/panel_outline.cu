#include <utility>

#include "kernels/cuda/block_sort.cuh"
#include "kernels/cuda/hash_set.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/panel_outline.hpp"

namespace warpsolve::detail::cuda {
namespace {

constexpr int most_rows = 1 << panel_row_bits;

/// What cut_kernel says of each group of rows.
struct GroupMark {
  int block;
  int width;  ///< Of its panel up to and with this group.
  int opens_panel;
};

WARPSOLVE_HD int set_slots(const PanelShape& shape) { return shape.widest * 3 / 2 + shape.threads + 1; }

/// By a whole block. Returns the set's size, which is over its limit if they did not all fit.
__device__ int add_rows(const HashSet& set, const Pattern& pattern, int first_row, int last_row) {
  const int end = pattern.offsets[last_row];
  for (int k = pattern.offsets[first_row] + thread_index(); k < end; k += block_threads()) {
    if (!set.insert(pattern.columns[k])) break;
  }
  return set.settled_size();
}

__global__ void cut_kernel(Pattern pattern, PanelShape shape, GroupMark* marks) {
  __shared__ int size;
  const HashSet set{dynamic_shared<int>(), set_slots(shape), &size, shape.most_columns()};
  const auto first_group = [&](std::int64_t block) {
    // A row costs as much as a few entries, even if it has none.
    const auto work_before = [&](std::int64_t row) { return pattern.offsets[row] + 6 * row; };
    const std::int64_t wanted = work_before(pattern.rows) * block / shape.blocks;
    return ceil_div(search(0, pattern.rows, [&](int row) { return work_before(row) >= wanted; }),
                    panel_row_group);
  };
  const int last_group = first_group(block_index() + 1);
  int panel_rows = most_rows;
  for (int group = first_group(block_index()); group < last_group; ++group) {
    const int first_row = group * panel_row_group;
    const int last_row = min(pattern.rows, first_row + panel_row_group);
    int width = panel_rows < most_rows ? add_rows(set, pattern, first_row, last_row) : shape.widest + 1;
    const bool opens_panel = width > set.limit;
    if (opens_panel) {
      set.clear();
      panel_rows = 0;
      width = add_rows(set, pattern, first_row, last_row);
    }
    panel_rows += panel_row_group;
    if (thread_index() == 0) marks[group] = {block_index(), width, opens_panel ? 1 : 0};
    if (width > set.limit) return;
  }
}

__global__ void order_kernel(Pattern pattern, int most_steps, Panel* panels, std::uint16_t* row_order) {
  __shared__ int keys[most_rows];
  Panel& panel = panels[block_index()];
  const int* const offsets = pattern.offsets + panel.first_row;
  // Rows of one length go in bit-reversed order: neighbours, which share most columns, then land far apart.
  const auto reversed = [](int bits) { return static_cast<int>(__brev(bits) >> (32 - panel_row_bits)); };
  for (int row = thread_index(); row < panel.rows; row += block_threads()) {
    keys[row] = (offsets[row] - offsets[row + 1]) * most_rows + reversed(row);
  }
  block_sort(keys, panel.rows);
  for (int k = thread_index(); k < panel.rows; k += block_threads())
    row_order[panel.first_row + k] = reversed(keys[k]);
  if (thread_index() != 0) return;
  for (int k = 0; k < panel.rows; ++panel.tiles) {
    const PanelTile tile =
        tile_from(k, panel.rows, -(keys[k] >> panel_row_bits), block_threads(), most_steps);
    panel.steps += tile.steps;
    panel.words += tile.code_words();
    k += tile.rows;
  }
}

/// By a whole block. Lists each of the sorted columns once, and once more for every `quota` of its entries.
/// Returns the length of that list to the last thread.
__device__ int list_places(const Pattern& pattern, const Panel& panel, int* sorted, int quota, int* list) {
  __shared__ int of_warps[warp_size];
  int* const counts = sorted + panel.width;
  for (int k = thread_index(); k < panel.width; k += block_threads()) counts[k] = 0;
  __syncthreads();
  const int end = pattern.offsets[panel.first_row + panel.rows];
  for (int k = pattern.offsets[panel.first_row] + thread_index(); k < end; k += block_threads())
    atomicAdd(counts + lower_bound(sorted, 0, panel.width, pattern.columns[k]), 1);
  __syncthreads();
  const int share = ceil_div(panel.width, block_threads());
  const int first = thread_index() * share;
  const int last = min(panel.width, first + share);
  int mine = 0;
  for (int k = first; k < last; ++k) mine += 1 + counts[k] / quota;
  int place = sum_of_lanes_before(mine);
  if (lane_index() == warp_size - 1) of_warps[warp_index()] = place + mine;
  __syncthreads();
  for (int warp = 0; warp < warp_index(); ++warp) place += of_warps[warp];
  for (int k = first; k < last; ++k) {
    for (int left = counts[k]; left >= 0; left -= quota) list[place++] = sorted[k];
  }
  return place;
}

__global__ void list_kernel(Pattern pattern, PanelShape shape, int copies_of_g, Panel* panels, int* listed) {
  __shared__ int size;
  __shared__ int written;
  int* const slots = dynamic_shared<int>();
  const HashSet set{slots, set_slots(shape), &size, shape.widest};
  const Panel panel = panels[block_index()];
  int* const list = listed + panel.first_listed;
  if (thread_index() == 0) written = 0;
  set.clear();
  add_rows(set, pattern, panel.first_row, panel.first_row + panel.rows);
  for (int k = thread_index(); k < set.slot_count; k += block_threads()) {
    if (slots[k] != HashSet::vacant) list[atomicAdd(&written, 1)] = slots[k];
  }
  __syncthreads();
  for (int k = thread_index(); k < panel.width; k += block_threads()) slots[k] = list[k];
  block_sort(slots, panel.width);
  const int entries = pattern.offsets[panel.first_row + panel.rows] - pattern.offsets[panel.first_row];
  const int spare = shape.most_places(panel.width) - panel.width;
  const int quota = max(max(panel.steps * copies_of_g / 4, 4), entries / spare + 1);
  const int places = list_places(pattern, panel, slots, quota, list);
  if (thread_index() + 1 == block_threads()) panels[block_index()].width = places;
}

}  // namespace

std::optional<PanelCuts> cut_panels(const Pattern& pattern, const PanelShape& shape, Allocator& memory) {
  const auto marks = memory.zeroed<GroupMark>(ceil_div(pattern.rows, panel_row_group));
  allow_all_shared_memory(cut_kernel);
  launch(cut_kernel, {shape.blocks, shape.threads, set_slots(shape) * sizeof(int)}, memory.stream(), pattern,
         shape, marks.data());

  PanelCuts cuts{shape};
  int row = 0;
  for (const GroupMark& mark : memory.download(marks.data(), marks.size())) {
    if (mark.width > shape.most_columns()) return std::nullopt;
    if (mark.opens_panel != 0) {
      cuts.first_panel.resize(mark.block + 1, static_cast<int>(cuts.panels.size()));
      Panel& opened = cuts.panels.emplace_back();
      opened.first_row = row;
    }
    row = std::min(pattern.rows, row + panel_row_group);
    Panel& panel = cuts.panels.back();
    panel.rows = row - panel.first_row;
    panel.width = mark.width;
  }
  for (Panel& panel : cuts.panels) {
    panel.first_listed = std::exchange(cuts.room, cuts.room + shape.most_places(panel.width));
    cuts.listed += panel.width;
    cuts.widest = std::max(cuts.widest, panel.width);
  }
  cuts.first_panel.resize(shape.blocks + 1, static_cast<int>(cuts.panels.size()));
  return cuts;
}

void order_rows(const Pattern& pattern, const PanelShape& shape, int most_steps, const Buffer<Panel>& panels,
                std::uint16_t* row_order, cudaStream_t stream) {
  launch(order_kernel, {panels.size(), shape.threads}, stream, pattern, most_steps, panels.data(), row_order);
}

void list_columns(const Pattern& pattern, const PanelShape& shape, int copies_of_g,
                  const Buffer<Panel>& panels, int* listed, cudaStream_t stream) {
  allow_all_shared_memory(list_kernel);
  launch(list_kernel,
         {panels.size(), shape.threads, std::max(set_slots(shape), 2 * shape.most_columns()) * sizeof(int)},
         stream, pattern, shape, copies_of_g, panels.data(), listed);
}

}  // namespace warpsolve::detail::cuda
