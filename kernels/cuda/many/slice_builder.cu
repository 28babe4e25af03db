#include "kernels/cuda/many/interleaved.cuh"
#include "kernels/cuda/many/slice_builder.hpp"

namespace warpsolve::detail::cuda {
namespace {

/// Row i is the run of the source's entries that starts at begins[i].
template <class T>
Slices<T> slices_of(const CsrPointers<T>& source, const int* begins, Buffer<int> offsets, int nnz,
                    Allocator& memory) {
  const auto rows = static_cast<int>(offsets.size() - 1);
  auto columns = memory.uninitialised<int>(nnz);
  auto values = memory.uninitialised<T>(nnz);
  for_each(round_up<std::int64_t>(rows, warp_size), memory.stream(),
           [source, begins, rows, starts = offsets.data(), to_columns = columns.data(),
            to_values = values.data()] __device__(std::int64_t row) {
             const int length = row < rows ? starts[row + 1] - starts[row] : 0;
             int next = starts[row - lane_index()];
             for (int k = 0; any_lane(k < length); ++k) {
               const unsigned present = lanes_where(k < length);
               if (k < length) {
                 const int place = next + count_before(present);
                 to_columns[place] = source.columns[begins[row] + k];
                 to_values[place] = source.values[begins[row] + k];
               }
               next += __popc(present);
             }
           });
  memory.wait();
  return {owning_csr(rows, source.cols, std::move(offsets), std::move(columns), std::move(values))};
}

/// A long row is cut at the multiples of a power of two, so that like rows are cut in the same columns; and
/// again where such a band holds too many entries.
struct Cuts {
  const int* offsets;
  const int* columns;
  const int* row_of;
  int piece_entries;

  [[nodiscard]] __device__ int length(int row) const { return offsets[row + 1] - offsets[row]; }
  [[nodiscard]] __device__ bool is_long(int row) const { return length(row) > 2 * piece_entries; }

  /// The power of two nearest to the columns that a piece would span.
  [[nodiscard]] __device__ int band_width(int row) const {
    const std::int64_t span = columns[offsets[row + 1] - 1] - columns[offsets[row]] + 1;
    return 1 << (63 - __clzll(span * piece_entries / length(row) * 10 / 7));
  }
  [[nodiscard]] __device__ int band_start(int k) const { return columns[k] & -band_width(row_of[k]); }
  /// Different for each band of each width.
  [[nodiscard]] __device__ int band_middle(int k) const { return band_start(k) + band_width(row_of[k]) / 2; }

  [[nodiscard]] __device__ bool starts_piece(int k) const {
    const int row = row_of[k];
    if (!is_long(row)) return false;
    return (k - lower_bound(columns, offsets[row], k, band_start(k))) % (2 * piece_entries) == 0;
  }
};

/// Sorted by band and then by row, so that those which run together gather from the same part of the operand.
struct Pieces {
  Buffer<int> before;   ///< For each entry, how many pieces start before it.
  Buffer<int> places;   ///< In the sorted order, for each piece.
  Buffer<int> begins;   ///< Sorted.
  Buffer<int> offsets;  ///< Sorted.
  int count = 0;
  int entries = 0;
};

Pieces find_pieces(const Cuts& cuts, int nnz, Allocator& memory) {
  cudaStream_t stream = memory.stream();
  Pieces pieces;
  pieces.before = memory.zeroed<int>(std::int64_t{nnz} + 1);
  int* const before = pieces.before.data();
  for_each(nnz, stream,
           [=] __device__(std::int64_t k) { before[k] = cuts.starts_piece(static_cast<int>(k)) ? 1 : 0; });
  const int count = pieces.count = exclusive_sum(pieces.before, memory);
  if (count == 0) return pieces;

  const auto firsts = memory.uninitialised<int>(count);
  auto keys = memory.uninitialised<int>(count);
  for_each(nnz, stream, [=, first = firsts.data(), key = keys.data()] __device__(std::int64_t k) {
    if (before[k + 1] == before[k]) return;
    first[before[k]] = static_cast<int>(k);
    key[before[k]] = cuts.band_middle(static_cast<int>(k));
  });
  const auto order = sorting_order(keys, INT32_MAX, memory);
  pieces.places = memory.uninitialised<int>(count);
  pieces.begins = memory.uninitialised<int>(count);
  pieces.offsets = memory.zeroed<int>(count + 1);
  for_each(count, stream,
           [=, first = firsts.data(), sorted = order.data(), places = pieces.places.data(),
            begins = pieces.begins.data(), lengths = pieces.offsets.data()] __device__(std::int64_t place) {
             const int piece = sorted[place];
             const int row_end = cuts.offsets[cuts.row_of[first[piece]] + 1];
             places[piece] = static_cast<int>(place);
             begins[place] = first[piece];
             lengths[place] = (piece + 1 < count ? min(first[piece + 1], row_end) : row_end) - first[piece];
           });
  pieces.entries = exclusive_sum(pieces.offsets, memory);
  return pieces;
}

/// The matrix with a one for each piece, in a new column, in place of the piece's entries.
template <class T>
SharedCsr<T> without_pieces(const CsrPointers<T>& csr, const Cuts& cuts, const Pieces& pieces,
                            Allocator& memory) {
  const int* const before = pieces.before.data();
  auto offsets = memory.zeroed<int>(std::int64_t{csr.rows} + 1);
  int* const starts = offsets.data();
  for_each(csr.rows, memory.stream(), [=] __device__(std::int64_t i) {
    const auto row = static_cast<int>(i);
    starts[row] =
        cuts.is_long(row) ? before[csr.offsets[row + 1]] - before[csr.offsets[row]] : cuts.length(row);
  });
  auto columns = memory.uninitialised<int>(exclusive_sum(offsets, memory));
  auto values = memory.uninitialised<T>(columns.size());
  for_each(csr.nnz, memory.stream(),
           [=, places = pieces.places.data(), to_columns = columns.data(),
            to_values = values.data()] __device__(std::int64_t k) {
             const int row = cuts.row_of[k];
             const int begin = csr.offsets[row];
             if (!cuts.is_long(row)) {
               to_columns[starts[row] + k - begin] = csr.columns[k];
               to_values[starts[row] + k - begin] = csr.values[k];
             } else if (before[k + 1] > before[k]) {
               to_columns[starts[row] + (before[k] - before[begin])] = csr.cols + places[before[k]];
               to_values[starts[row] + (before[k] - before[begin])] = make_scalar<T>(1, 0);
             }
           });
  memory.wait();
  return owning_csr(csr.rows, csr.cols + pieces.count, std::move(offsets), std::move(columns),
                    std::move(values));
}

}  // namespace

template <class T>
std::vector<Slices<T>> build_slices(SharedCsr<T> csr, int piece_entries, Allocator& memory) {
  std::vector<Slices<T>> stages;
  while (true) {
    const auto row_of = memory.uninitialised<int>(csr->nnz);
    find_row_of_each_entry(csr->offsets, csr->rows, csr->nnz, row_of.data(), memory.stream());
    const Cuts cuts{csr->offsets, csr->columns, row_of.data(), piece_entries};
    Pieces pieces = find_pieces(cuts, csr->nnz, memory);
    if (pieces.count == 0) break;
    stages.push_back(
        slices_of(csr->pointers(), pieces.begins.data(), std::move(pieces.offsets), pieces.entries, memory));
    csr = without_pieces(csr->pointers(), cuts, pieces, memory);
  }
  stages.push_back(slices_of(csr->pointers(), csr->offsets,
                             memory.copy_of(csr->offsets, std::int64_t{csr->rows} + 1), csr->nnz, memory));
  return stages;
}

#define WARPSOLVE_INSTANTIATE(T) template std::vector<Slices<T>> build_slices(SharedCsr<T>, int, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
