// One pass over a dense or half-dense matrix. A block keeps its grid column's x and g in registers, and takes
// a batch of rows at a time into registers too. The blocks that share those rows send each other their
// partial sums, and the next batch arrives in shared memory meanwhile. Every sum has a fixed order. Bytes:
// each value, and 1.5 bits a cell (3 in complex double).
#include "kernels/cuda/entries.cuh"
#include "kernels/cuda/exchange.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/bitmap_stage.cuh"
#include "kernels/cuda/layouts/one_pass.hpp"

namespace warpsolve::detail::cuda {
namespace {

template <class T>
struct Exchange {
  TaggedValue<T>* partial_sums;  ///< By slot, grid row, grid column and row.
  unsigned* last_tags;  ///< For each block. They live on the device, since a graph replays its arguments.
};

/// Adds up the sums that `count` warps left for each row of a tile. Lane r gets row r.
template <class T>
__device__ T sum_of_warps(const T* sums, int count) {
  T sum{};
#pragma unroll
  for (int first = 0; first < bitmap_warps * Tile<T>::rows; first += warp_size) {
    if (first + lane_index() < count * Tile<T>::rows) sum += sums[first + lane_index()];
  }
  return periodic_sum<Tile<T>::rows>(sum);
}

/// By the whole block, whose warps all share the rows. Turns its warps' sums into those of all grid columns.
template <class T>
__device__ T sum_across_grid(const T* own_sums, const BitmapShape& shape, int grid_column,
                             TaggedValue<T>* partial_sums, unsigned tag) {
  constexpr int rows = Tile<T>::rows;
  __shared__ T received[bitmap_warps * rows];
  const int count = shape.grid_columns * rows;
  partial_sums += tag % TaggedValue<T>::slots * grid_blocks() * rows + (block_index() - grid_column) * rows;
  if (warp_index() == 0) {
    const T sum = sum_of_warps(own_sums, shape.across);
    if (lane_index() < rows) post(partial_sums + grid_column * rows + lane_index(), sum, tag);
  }
  const T sum = periodic_sum<rows>(
      receive_sum<1>(partial_sums + thread_index(), count - thread_index(), block_threads(), tag));
  if (lane_index() < rows) received[warp_index() * rows + lane_index()] = sum;
  __syncthreads();
  return sum_of_warps(received, shape.across);
}

template <class T, class Stored>
__global__ void __launch_bounds__(bitmap_warps* warp_size, bitmap_blocks_per_multiprocessor(sizeof(T)))
    bitmap_kernel(BitmapArrays<T> matrix, Codebook<T> codebook, BitmapShape shape, BitmapStaging staging,
                  Exchange<T> exchange, Pass<T> pass, T* partials) {
  constexpr int rows = Tile<T>::rows;
  __shared__ T warp_sums[2][bitmap_warps * rows];
  await_previous_kernel();
  const SweepScalars<T> scalars = pass.operation.read_scalars();
  if (scalars.done) return;
  const int grid_column = block_index() % shape.grid_columns;
  const int across = grid_column * shape.across + warp_index() % shape.across;
  const int down_in_block = warp_index() / shape.across;
  const int first_down = block_index() / shape.grid_columns * shape.down + down_in_block;
  const int stride = shape.grid_rows * shape.down;
  const auto column = [&](int k) { return across * tile_columns + k * warp_size + lane_index(); };

  T x[lane_columns];
  T g[lane_columns]{};
#pragma unroll
  for (int k = 0; k < lane_columns; ++k)
    x[k] = pass.operation.x != nullptr && column(k) < matrix.cols ? pass.operation.x[column(k)] : T{};
  unsigned tag = exchange.last_tags[block_index()];
  double square = 0;
  const Stages<T> stages(matrix, staging);
  const int turns = ceil_div(matrix.tiles.down - (first_down - down_in_block), stride);
  const auto range_at = [&](int turn) { return range_of(matrix, first_down + turn * stride, across); };
  for (int turn = 0; turn < staging.stages; ++turn) stages.request(turn, range_at(turn));
  RecordRange next = range_at(staging.stages);
#pragma unroll 1
  for (int turn = 0; turn < turns; ++turn) {
    const Tile<T> tile = stages.template take<Stored>(turn, codebook);
    const auto request = [&] {
      stages.request(turn + staging.stages, next);
      next = range_at(turn + staging.stages + 1);
    };
    // A sum waits behind a copy that has just begun, so with a stage to spare, the copy goes second.
    if (staging.stages == 1) request();
    const int down = first_down + turn * stride;
    const int row = down * rows + lane_index() % rows;
    const T y = pass.operation.y_at(min(row, matrix.rows - 1));
    const RealOf<T> weight = pass.operation.w_at(min(row, matrix.rows - 1));

    T* const sums = warp_sums[++tag % 2];
    const T own = Tile<T>::dot(tile.cells, x);
    if (Tile<T>::leads_row()) sums[warp_index() * rows + Tile<T>::summed_row()] = own;
    __syncthreads();
    const T sum = shape.grid_columns > 1
                      ? sum_across_grid(sums, shape, grid_column, exchange.partial_sums, tag)
                      : sum_of_warps(sums + down_in_block * shape.across * rows, shape.across);
    if (staging.stages > 1) request();
    const T t = row < matrix.rows ? combine(scalars, sum, y) : T{};
    if (across == 0 && lane_index() < rows && row < matrix.rows)
      square += pass.operation.keep(row, t, weight);
    if (pass.wants_g)
      Tile<T>::add_to(tile.cells, g, [&, weighted = weight * t](int k) { return shuffle(weighted, k); });
  }

#pragma unroll
  for (int k = 0; k < lane_columns; ++k) {
    if (pass.wants_g && column(k) < matrix.cols)
      partials[std::int64_t{first_down} * matrix.cols + column(k)] = g[k];
  }
  store_block_square(pass.squares, square);
  if (thread_index() == 0) exchange.last_tags[block_index()] = tag;
}

template <class T>
__global__ void store_kernel(RowOperation<T> operation, const T* t, int rows) {
  if (*operation.done()) return;
  for (std::int64_t row = grid_thread(); row < rows; row += grid_threads()) operation.t[row] = t[row];
}

/// The entries of one of a tile's rows.
struct EntryRange {
  int begin = 0;
  int end = 0;
};

template <class T>
__device__ EntryRange entries_in_tile(const CsrPointers<T>& csr, TileGrid tiles, std::int64_t tile,
                                      int row_in_tile) {
  const std::int64_t row = tile / tiles.across * Tile<T>::rows + row_in_tile;
  if (row >= csr.rows) return {};
  const std::int64_t first_column = tile % tiles.across * tile_columns;
  const int end = csr.offsets[row + 1];
  const int begin = lower_bound(csr.columns, csr.offsets[row], end, first_column);
  return {begin,
          lower_bound(csr.columns, begin, min(end, begin + tile_columns), first_column + tile_columns)};
}

template <class T>
__global__ void count_kernel(CsrPointers<T> csr, TileGrid tiles, int* counts) {
  for (std::int64_t k = grid_thread(); k < tiles.count() * Tile<T>::rows; k += grid_threads()) {
    const EntryRange range =
        entries_in_tile(csr, tiles, k % tiles.count(), static_cast<int>(k / tiles.count()));
    atomicAdd(counts + k % tiles.count(), range.end - range.begin);
  }
}

/// Turns each tile's count of values into its record's size, and finds the largest.
__global__ void size_kernel(int* counts, std::int64_t tiles, int value_bytes, int* largest) {
  int most = 0;
  for (std::int64_t k = grid_thread(); k < tiles; k += grid_threads()) {
    counts[k] = record_units_for(counts[k], value_bytes);
    most = max(most, counts[k]);
  }
  atomicMax(largest, most);
}

template <class T>
__global__ void __launch_bounds__(default_threads)
    fill_kernel(CsrPointers<T> csr, BitmapArrays<T> matrix, Codebook<T> codebook) {
  __shared__ unsigned all_masks[default_threads];
  unsigned* const masks = all_masks + warp_index() * warp_size;
  for (std::int64_t tile = grid_thread() / warp_size; tile < matrix.tiles.count();
       tile += grid_threads() / warp_size) {
    const EntryRange mine = entries_in_tile(csr, matrix.tiles, tile, lane_index() % Tile<T>::rows);
    masks[lane_index()] = 0;
    __syncwarp();
    RecordUnit* const record = matrix.records + matrix.starts[tile + 1];
    for (int row = 0, next = 0; row < Tile<T>::rows; ++row) {
      const int begin = shuffle(mine.begin, row);
      const int count = shuffle(mine.end, row) - begin;
      for (int k = lane_index(); k < count; k += warp_size) {
        const Cell cell = cell_at(row, csr.columns[begin + k] % tile_columns);
        atomicOr(masks + cell.run, 1U << cell.lane);
        codebook.store(record + header_units, next + k, csr.values[begin + k]);
      }
      next += count;
    }
    __syncwarp();
    auto& header = *reinterpret_cast<TileHeader*>(record);
    header.masks[lane_index()] = masks[lane_index()];
    header.first_value[lane_index()] = sum_of_lanes_before(__popc(masks[lane_index()]));
  }
}

template <class T, class Stored>
Entries<T> entries_of(const BitmapArrays<T>& matrix, const Codebook<T>& codebook) {
  const auto visit = [matrix, codebook] __device__(std::int64_t item, const EntrySink<T>& sink) {
    const auto down = static_cast<int>(item / warp_size / matrix.tiles.across);
    const auto across = static_cast<int>(item / warp_size % matrix.tiles.across);
    Tile<T> tile;
    tile.template expand<Stored>(matrix.records + range_of(matrix, down, across).first, codebook);
    for (int run = 0; run < Tile<T>::cell_count; ++run) {
      sink.add(down * Tile<T>::rows + run / lane_columns,
               across * tile_columns + run % lane_columns * warp_size + lane_index(), tile.cells[run]);
    }
  };
  return walk_entries<T>(matrix.rows, matrix.cols, matrix.tiles.count() * warp_size, visit);
}

template <class T, class Stored>
class Bitmap final : public OnePass<T> {
 public:
  Bitmap(const Blueprint<T>& blueprint, bool resident)
      : shape_(*bitmap_shape(blueprint.inspection.statistics, blueprint.device)) {
    const CsrPointers<T>& csr = *blueprint.csr;
    Allocator& memory = blueprint.memory;
    if (!resident) codebook_ = {blueprint.inspection, memory};
    const TileGrid tiles = tile_grid(blueprint.inspection.statistics);
    starts_ = memory.zeroed<int>(tiles.count() + 2);
    const auto largest = memory.zeroed<int>(1);
    launch(count_kernel<T>, striding(count_kernel<T>, tiles.count() * Tile<T>::rows), memory.stream(), csr,
           tiles, starts_.data() + 1);
    launch(size_kernel, striding(size_kernel, tiles.count()), memory.stream(), starts_.data(),
           tiles.count() + 1, static_cast<int>(sizeof(Stored)), largest.data());
    records_ = memory.uninitialised<RecordUnit>(exclusive_sum(starts_, memory));
    memory.clear(records_.data(), header_units * sizeof(RecordUnit));
    staging_ = bitmap_staging(shape_, memory.download(largest.data(), 1)[0], blueprint.device);
    partials_ = memory.zeroed<T>(std::int64_t{copies()} * csr.cols);
    if (shape_.grid_columns > 1) t_ = memory.zeroed<T>(csr.rows);
    partial_sums_ = memory.zeroed<TaggedValue<T>>(TaggedValue<T>::slots * shape_.blocks() * Tile<T>::rows);
    last_tags_ = memory.zeroed<unsigned>(shape_.blocks());
    matrix_ = {csr.rows, csr.cols, tiles, starts_.data(), records_.data()};
    launch(fill_kernel<T>, striding(fill_kernel<T>, tiles.count() * warp_size), memory.stream(), csr, matrix_,
           codebook_.get());
    allow_all_shared_memory(bitmap_kernel<T, Stored>);
    if (!resident) return;
    resident_ = make_resident_bitmap(
        matrix_, *resident_bitmap_shape(blueprint.inspection.statistics, blueprint.device), memory);
  }

  [[nodiscard]] Entries<T> entries() const override {
    return entries_of<T, Stored>(matrix_, codebook_.get());
  }
  [[nodiscard]] ResidentMatrix<T> resident() const override {
    return resident_ ? ResidentMatrix<T>(resident_->resident) : ResidentMatrix<T>();
  }

 protected:
  Gradient<T> run(const Pass<T>& given, cudaStream_t stream) override {
    // One block must not store t over a y that another has yet to read.
    Pass<T> pass = given;
    const bool stores_later =
        shape_.grid_columns > 1 && pass.operation.t != nullptr && pass.operation.t == pass.operation.y;
    if (stores_later) pass.operation.t = t_.data();
    launch(bitmap_kernel<T, Stored>,
           chained({shape_.blocks(), shape_.threads(),
                    static_cast<std::size_t>(staging_.bytes(shape_.across * shape_.down)),
                    shape_.grid_columns > 1}),
           stream, matrix_, codebook_.get(), shape_, staging_,
           Exchange<T>{partial_sums_.data(), last_tags_.data()}, pass, partials_.data());
    if (stores_later) {
      launch(store_kernel<T>, striding(store_kernel<T>, matrix_.rows), stream, given.operation, t_.data(),
             matrix_.rows);
    }
    constexpr int copies_per_lane = 16;
    int log_lanes = 0;
    while ((1 << log_lanes) < warp_size && copies_per_lane << log_lanes < copies()) ++log_lanes;
    return {Partials<T>{partials_.data(), matrix_.cols, copies(), false, log_lanes}, shape_.blocks()};
  }

 private:
  [[nodiscard]] int copies() const { return shape_.grid_rows * shape_.down; }

  BitmapShape shape_;
  BitmapArrays<T> matrix_{};
  OwnedCodebook<T> codebook_;
  BitmapStaging staging_;
  Buffer<int> starts_;
  Buffer<RecordUnit> records_;
  Buffer<T> partials_;
  Buffer<T> t_;
  Buffer<TaggedValue<T>> partial_sums_;
  Buffer<unsigned> last_tags_;
  std::optional<ResidentBitmapStorage<T>> resident_;
};

}  // namespace

template <class T>
std::unique_ptr<Layout<T>> make_bitmap(const Blueprint<T>& blueprint, bool resident) {
  // A persistent kernel reads the values only once.
  return with_stored_type<T>(
      resident ? Packing::whole : blueprint.inspection.statistics.packing, [&]<class Stored>(Stored) {
        return std::unique_ptr<Layout<T>>(std::make_unique<Bitmap<T, Stored>>(blueprint, resident));
      });
}

#define WARPSOLVE_INSTANTIATE(T) template std::unique_ptr<Layout<T>> make_bitmap(const Blueprint<T>&, bool);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
