// One pass over a dense or half-dense matrix. A block keeps its strip's x and g in registers, and takes a batch
// of rows at a time into registers too. The blocks that share those rows mail each other their partial sums, and
// the next batch arrives in L2 meanwhile. Every sum has a fixed order.
// Bytes: each value, and one bit a cell.
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/bitmap_tile.cuh"
#include "kernels/cuda/layouts/one_pass.hpp"
#include "kernels/cuda/mail.cuh"
#include "kernels/plan/knob.hpp"

namespace warpsolve::detail::cuda {
namespace {

template <class T>
struct Exchange {
  Letter<T>* letters;   ///< By slot, group, strip and row.
  unsigned* last_tags;  ///< For each block. They live on the device, since a graph replays its arguments.
};

/// Adds up the sums that `count` warps left for each row of a tile. Lane r gets row r.
template <class T>
__device__ T sum_of_warps(const T* sums, int count) {
  T sum{};
  for (int k = lane_index(); k < count * Tile<T>::rows; k += warp_size) sum += sums[k];
  return periodic_sum<Tile<T>::rows>(sum);
}

/// By the whole block, whose warps all share the rows. Turns its warps' sums into those of all strips.
template <class T>
__device__ T sum_of_strips(const T* own_sums, const BitmapShape& shape, Letter<T>* letters, unsigned tag) {
  constexpr int rows = Tile<T>::rows;
  __shared__ T received[bitmap_warps * rows];
  const int count = shape.strips * rows;
  letters += (tag % mail_slots * shape.groups + block_index() / shape.strips) * count;
  if (warp_index() == 0) {
    const T sum = sum_of_warps(own_sums, shape.across);
    if (lane_index() < rows) post(letters + block_index() % shape.strips * rows + lane_index(), sum, tag);
  }
  T sum{};
  receive_strided<1>(letters, thread_index(), count, block_threads(), tag, [&](int /*index*/, T part) { sum += part; });
  sum = periodic_sum<rows>(sum);
  if (lane_index() < rows) received[warp_index() * rows + lane_index()] = sum;
  __syncthreads();
  return sum_of_warps(received, shape.across);
}

template <class T>
__global__ void __launch_bounds__(bitmap_warps* warp_size, bitmap_blocks_per_multiprocessor(sizeof(T)))
    bitmap_kernel(BitmapArrays<T> matrix, BitmapShape shape, Exchange<T> exchange, Pass<T> pass, T* partials, int ahead) {
  constexpr int rows = Tile<T>::rows;
  __shared__ T warp_sums[2][bitmap_warps * rows];
  const SweepScalars<T> scalars = *pass.operation.scalars;
  if (scalars.done) return;
  const int across = block_index() % shape.strips * shape.across + warp_index() % shape.across;
  const int down_in_block = warp_index() / shape.across;
  const int first_down = block_index() / shape.strips * shape.down + down_in_block;
  const int stride = shape.groups * shape.down;
  const auto column = [&](int k) { return across * tile_columns + k * warp_size + lane_index(); };

  T x[lane_columns];
  T g[lane_columns]{};
#pragma unroll
  for (int k = 0; k < lane_columns; ++k) x[k] = pass.operation.x != nullptr && column(k) < matrix.cols ? pass.operation.x[column(k)] : T{};
  unsigned tag = exchange.last_tags[block_index()];
  double square = 0;
  auto head = Tile<T>::head_at(matrix, first_down, across);
  for (int down = first_down; down - down_in_block < matrix.tiles.down; down += stride) {
    Tile<T> tile;
    tile.load(matrix, head);
    head = Tile<T>::head_at(matrix, down + stride, across);
    const int row = down * rows + lane_index() % rows;
    const T y = row < matrix.rows ? pass.operation.y_at(row) : T{};

    T* const sums = warp_sums[++tag % 2];
    const T own = Tile<T>::dot(tile.cells, x);
    if (Tile<T>::leads_row()) sums[warp_index() * rows + Tile<T>::summed_row()] = own;
    if (ahead != 0) prefetch(matrix.values + head.first, static_cast<int>(lanes_sum(__popc(head.mask))));
    __syncthreads();
    const T sum = shape.strips > 1 ? sum_of_strips(sums, shape, exchange.letters, tag)
                                   : sum_of_warps(sums + down_in_block * shape.across * rows, shape.across);
    const T t = combine(scalars, sum, y);
    if (across == 0 && lane_index() < rows && row < matrix.rows) {
      square += squared_magnitude(t);
      if (pass.t != nullptr) pass.t[row] = t;
    }
    if (pass.wants_g) Tile<T>::add_to(tile.cells, g, t);
  }

#pragma unroll
  for (int k = 0; k < lane_columns; ++k) {
    if (pass.wants_g && column(k) < matrix.cols) partials[std::int64_t{first_down} * matrix.cols + column(k)] = g[k];
  }
  store_block_square(pass.squares, square);
  if (thread_index() == 0) exchange.last_tags[block_index()] = tag;
}

/// The entries of one of a tile's rows.
struct EntryRange {
  int begin = 0;
  int end = 0;
};

template <class T>
__device__ EntryRange entries_in_tile(const CsrPointers<T>& csr, TileGrid tiles, std::int64_t tile, int row_in_tile) {
  const std::int64_t row = tile / tiles.across * Tile<T>::rows + row_in_tile;
  if (row >= csr.rows) return {};
  const std::int64_t first_column = tile % tiles.across * tile_columns;
  const int end = csr.offsets[row + 1];
  const int begin = lower_bound(csr.columns, csr.offsets[row], end, first_column);
  return {begin, lower_bound(csr.columns, begin, min(end, begin + tile_columns), first_column + tile_columns)};
}

template <class T>
__global__ void count_kernel(CsrPointers<T> csr, TileGrid tiles, int* counts) {
  for (std::int64_t k = grid_thread(); k < tiles.count() * Tile<T>::rows; k += grid_threads()) {
    const EntryRange range = entries_in_tile(csr, tiles, k % tiles.count(), static_cast<int>(k / tiles.count()));
    atomicAdd(counts + k % tiles.count(), range.end - range.begin);
  }
}

template <class T>
__global__ void __launch_bounds__(default_threads) fill_kernel(CsrPointers<T> csr, BitmapArrays<T> matrix) {
  __shared__ unsigned all_masks[default_threads];
  unsigned* const masks = all_masks + warp_index() * warp_size;
  for (std::int64_t tile = grid_thread() / warp_size; tile < matrix.tiles.count(); tile += grid_threads() / warp_size) {
    const EntryRange mine = entries_in_tile(csr, matrix.tiles, tile, lane_index() % Tile<T>::rows);
    masks[lane_index()] = 0;
    __syncwarp();
    int next = matrix.first_value[tile];
    for (int row = 0; row < Tile<T>::rows; ++row) {
      const int begin = shuffle(mine.begin, row);
      const int count = shuffle(mine.end, row) - begin;
      for (int k = lane_index(); k < count; k += warp_size) {
        const Cell cell = cell_at(row, csr.columns[begin + k] % tile_columns);
        atomicOr(masks + cell.lane, 1U << cell.bit);
        matrix.values[next + k] = csr.values[begin + k];
      }
      next += count;
    }
    __syncwarp();
    matrix.masks[tile * warp_size + lane_index()] = masks[lane_index()];
  }
}

template <class T>
class Bitmap final : public OnePass<T> {
 public:
  Bitmap(const Blueprint<T>& blueprint, bool resident) : shape_(*bitmap_shape(blueprint.inspection.statistics, blueprint.device)) {
    const CsrPointers<T>& csr = *blueprint.csr;
    Allocator& memory = blueprint.memory;
    const TileGrid tiles = tile_grid(blueprint.inspection.statistics);
    first_value_ = memory.zeroed<int>(tiles.count() + 1);
    masks_ = memory.uninitialised<unsigned>(tiles.count() * warp_size);
    values_ = memory.uninitialised<T>(csr.nnz);
    partials_ = memory.zeroed<T>(std::int64_t{copies()} * csr.cols);
    letters_ = memory.zeroed<Letter<T>>(mail_slots * shape_.blocks() * Tile<T>::rows);
    last_tags_ = memory.zeroed<unsigned>(shape_.blocks());
    matrix_ = {csr.rows, csr.cols, tiles, masks_.data(), first_value_.data(), values_.data()};

    launch(count_kernel<T>, striding(count_kernel<T>, tiles.count() * Tile<T>::rows), memory.stream(), csr, tiles, first_value_.data());
    exclusive_sum(first_value_, memory);
    launch(fill_kernel<T>, striding(fill_kernel<T>, tiles.count() * warp_size), memory.stream(), csr, matrix_);
    if (resident) chip_ = make_bitmap_chip(matrix_, *resident_bitmap_shape(blueprint.inspection.statistics, blueprint.device), memory);
  }

  [[nodiscard]] Chip<T> chip() const override { return chip_ ? Chip<T>(chip_->chip) : Chip<T>(); }

 protected:
  Gradient<T> run(const Pass<T>& pass, cudaStream_t stream) override {
    launch(bitmap_kernel<T>, {shape_.blocks(), shape_.threads(), 0, shape_.strips > 1}, stream, matrix_, shape_,
           Exchange<T>{letters_.data(), last_tags_.data()}, pass, partials_.data(), knob("AHEAD", 1));
    constexpr int copies_per_lane = 16;
    int log_lanes = 0;
    while ((1 << log_lanes) < warp_size && copies_per_lane << log_lanes < copies()) ++log_lanes;
    return {Partials<T>{partials_.data(), matrix_.cols, copies(), false, log_lanes}, shape_.blocks()};
  }

 private:
  [[nodiscard]] int copies() const { return shape_.groups * shape_.down; }

  BitmapShape shape_;
  BitmapArrays<T> matrix_{};
  Buffer<int> first_value_;
  Buffer<unsigned> masks_;
  Buffer<T> values_;
  Buffer<T> partials_;
  Buffer<Letter<T>> letters_;
  Buffer<unsigned> last_tags_;
  std::optional<BitmapChipStorage<T>> chip_;
};

}  // namespace

template <class T>
std::unique_ptr<Layout<T>> make_bitmap(const Blueprint<T>& blueprint, bool resident) {
  return std::make_unique<Bitmap<T>>(blueprint, resident);
}

#define WARPSOLVE_INSTANTIATE(T) template std::unique_ptr<Layout<T>> make_bitmap(const Blueprint<T>&, bool);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
