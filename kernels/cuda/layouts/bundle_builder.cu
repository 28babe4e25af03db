// Sets the long rows apart, orders the bundles, and codes their columns.
#include <climits>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/bundles.hpp"

namespace warpsolve::detail::cuda {
namespace {

/// Of each 32 rows, those over some length are set apart. Each lane prices its own row's length as that
/// limit.
__global__ void count_pieces_kernel(const int* offsets, int rows, BundleShape shape, int* counts) {
  for (std::int64_t row = grid_thread(); row - lane_index() < rows; row += grid_threads()) {
    const int length = row < rows ? offsets[row + 1] - offsets[row] : 0;
    int limit = warp_max(length);
    if (limit > cost_apart(0)) {
      limit = length <= shape.most_steps ? length : 0;
      int cost = limit;
      for (int lane = 0; lane < warp_size; ++lane) {
        const int other = shuffle(length, lane);
        if (other > limit) cost += cost_apart(min(other, longest_piece));
      }
      limit = warp_min(cost * (most_bundle_steps + 1) + limit) % (most_bundle_steps + 1);
    }
    if (row < rows && length > limit) counts[row] = shape.pieces_of(length);
  }
}

/// The entries that a lane takes: `length` of them, `stride` apart.
struct Share {
  int row;
  int piece;
  int begin;
  int stride;
  int length;
  bool finishes;

  [[nodiscard]] __device__ int entry(int step) const { return begin + step * stride; }
};

/// Before they are ordered, the bundles of rows are numbered first, and then the pieces.
struct Division {
  int rows;
  int groups;
  BundleShape shape;
  const int* offsets;
  const int* columns;
  const int* first_piece;  ///< For each row, and one more.

  [[nodiscard]] __device__ Share share(int bundle, int lane) const {
    if (bundle < groups) {
      const int first = bundle * warp_size;
      const int row = first + lane;
      if (row >= rows || first_piece[row + 1] > first_piece[row])
        return {first, Bundle::of_rows, 0, 1, 0, false};
      return {first, Bundle::of_rows, offsets[row], 1, offsets[row + 1] - offsets[row], true};
    }
    const int piece = bundle - groups;
    const int row = lower_bound(first_piece, 0, rows, piece + 1) - 1;
    const int entries = shape.piece_of(offsets[row + 1] - offsets[row]);
    const int begin = offsets[row] + (piece - first_piece[row]) * entries;
    const int count = min(entries, offsets[row + 1] - begin);
    return {row,
            first_piece[row + 1] - first_piece[row] > 1 ? piece : Bundle::of_whole_row,
            begin + lane,
            warp_size,
            (count + warp_size - 1 - lane) / warp_size,
            lane == 0};
  }
};

/// By the whole warp. Each window starts at the least column that is left, and lane k gets the k-th one's.
__device__ int find_window(const Share& share, const int* columns) {
  int mine = 0;
  int step = 0;
  const auto next = [&] { return step < share.length ? columns[share.entry(step)] : INT_MAX; };
  for (int window = 0; window < bundle_windows && any_lane(step < share.length); ++window) {
    const int first = warp_min(next());
    if (lane_index() == window) mine = first;
    while (step < share.length && next() - first < 1 << window_bits) ++step;
  }
  return any_lane(step < share.length) ? -1 : mine;
}

__global__ void outline_kernel(Division division, const int* order, int count, Bundle* bundles, int* steps,
                               int* words) {
  for (std::int64_t k = grid_thread() / warp_size; k < count; k += grid_threads() / warp_size) {
    const Share share = division.share(order[k], lane_index());
    const int window = find_window(share, division.columns);
    const int longest = warp_max(share.length);
    const unsigned finishers = lanes_where(share.finishes);
    Bundle& bundle = bundles[k];
    if (lane_index() < bundle_windows) bundle.windows[lane_index()] = window;
    if (lane_index() != 0) continue;
    bundle.row = share.row;
    bundle.piece = share.piece;
    bundle.steps = steps[k] = longest;
    bundle.finishers = finishers;
    words[k] = window < 0 ? longest : ceil_div(longest, 2);
  }
}

/// Padding is a zero in the first window's first column, or in column zero.
template <class T>
__global__ void fill_kernel(Division division, const T* values, const int* order, const int* first_step,
                            const int* first_word, BundleArrays<T> arrays) {
  for (std::int64_t k = grid_thread() / warp_size; k < arrays.count; k += grid_threads() / warp_size) {
    const Share share = division.share(order[k], lane_index());
    Bundle& bundle = arrays.bundles[k];
    if (lane_index() == 0) {
      bundle.first_step = first_step[k];
      bundle.first_word = first_word[k];
      const int* const first = division.first_piece + share.row;
      if (share.piece >= 0) arrays.siblings[share.piece] = {first[0], first[1] - first[0]};
    }
    const bool is_wide = bundle.windows[0] < 0;
    std::uint32_t* word = arrays.words + std::int64_t{first_word[k]} * warp_size + lane_index();
    std::int64_t place = std::int64_t{first_step[k]} * warp_size + lane_index();
    unsigned codes = 0;
    for (int step = 0, steps = bundle.steps, window = 0; step < steps; ++step, place += warp_size) {
      const bool present = step < share.length;
      arrays.codebook.store(arrays.values, place, present ? values[share.entry(step)] : T{});
      int code = present ? division.columns[share.entry(step)] : 0;
      if (present && !is_wide) {
        while (code - bundle.windows[window] >= 1 << window_bits) ++window;
        code += (window << window_bits) - bundle.windows[window];
      }
      const bool is_second = !is_wide && step % 2 == 1;
      codes = is_second ? codes | static_cast<unsigned>(code) << 16U : code;
      if (!is_wide && !is_second && step + 1 < steps) continue;
      *word = codes;
      word += warp_size;
    }
  }
}

Buffer<int> order_bundles(const Division& division, int count, int cols, int nnz, Allocator& memory) {
  auto keys = memory.uninitialised<int>(count);
  for_each(count, memory.stream(), [=, to = keys.data()] __device__(std::int64_t k) {
    const auto bundle = static_cast<int>(k);
    const int entry =
        bundle < division.groups ? division.offsets[k * warp_size] : division.share(bundle, 0).begin;
    to[k] = entry < nnz ? division.columns[entry] >> window_bits : 0;
  });
  return sorting_order(keys, cols >> window_bits, memory);
}

}  // namespace

template <class T>
std::optional<Bundles<T>> build_bundles(const CsrPointers<T>& csr, const Inspection& inspection,
                                        BundleShape shape, double most_over_csr, Allocator& memory) {
  cudaStream_t stream = memory.stream();
  auto first_piece = memory.zeroed<int>(csr.rows + 1);
  launch(count_pieces_kernel, striding(count_pieces_kernel, csr.rows), stream, csr.offsets, csr.rows, shape,
         first_piece.data());
  const int pieces = exclusive_sum(first_piece, memory);
  const Division division{csr.rows,          ceil_div(csr.rows, warp_size), shape, csr.offsets, csr.columns,
                          first_piece.data()};
  const int count = division.groups + pieces;
  const std::int64_t lanes = std::int64_t{count} * warp_size;
  const Buffer<int> order = order_bundles(division, count, csr.cols, csr.nnz, memory);

  Bundles<T> built{.bundles = memory.zeroed<Bundle>(count)};
  auto first_step = memory.zeroed<int>(count + 1);
  auto first_word = memory.zeroed<int>(count + 1);
  launch(outline_kernel, striding(outline_kernel, lanes), stream, division, order.data(), count,
         built.bundles.data(), first_step.data(), first_word.data());
  const std::int64_t slots = std::int64_t{exclusive_sum(first_step, memory)} * warp_size;
  const std::int64_t words = std::int64_t{exclusive_sum(first_word, memory)} * warp_size;
  constexpr double negligible_bytes = 8 << 20;
  const MatrixStatistics& statistics = inspection.statistics;
  const auto bytes =
      static_cast<double>(slots * statistics.value_bytes() + 4 * words + built.bundles.bytes());
  if (bytes > most_over_csr * static_cast<double>(statistics.csr_bytes()) + negligible_bytes)
    return std::nullopt;

  built.codebook = {inspection, memory};
  built.words = memory.uninitialised<std::uint32_t>(words);
  built.values = built.codebook.room_for(slots, memory);
  built.siblings = memory.uninitialised<PieceRange>(pieces);
  built.piece_sums = memory.uninitialised<T>(pieces);
  built.arrivals = memory.zeroed<unsigned>(pieces);
  built.arrays = {csr.rows,
                  csr.cols,
                  count,
                  built.bundles.data(),
                  built.words.data(),
                  built.values.data(),
                  built.codebook.get(),
                  built.siblings.data(),
                  built.piece_sums.data(),
                  built.arrivals.data()};
  launch(fill_kernel<T>, striding(fill_kernel<T>, lanes), stream, division, csr.values, order.data(),
         first_step.data(), first_word.data(), built.arrays);
  return built;
}

#define WARPSOLVE_INSTANTIATE(T)                                                                          \
  template std::optional<Bundles<T>> build_bundles(const CsrPointers<T>&, const Inspection&, BundleShape, \
                                                   double, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
