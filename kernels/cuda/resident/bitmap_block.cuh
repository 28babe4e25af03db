// One block's share of a resident bitmap matrix: a rectangle of tiles. Every block of a grid row finishes
// that grid row's rows, and every block of a grid column updates that grid column's columns, identically; so
// an iteration takes two exchanges of partial sums and nothing else. Thread k has the block's row k and its
// column k. kernel.cuh says when each member is called.
#pragma once

#include "kernels/cuda/exchange.cuh"
#include "kernels/cuda/layouts/bitmap_tile.cuh"

namespace warpsolve::detail::cuda {

template <class T>
class BitmapBlock {
 public:
  static constexpr int reports_per_lane = 1;

  __device__ BitmapBlock(const ResidentBitmap<T>& resident, const RowOperation<T>& operation)
      : resident_(resident),
        shape_(resident.shape),
        grid_row_(block_index() / shape_.grid_columns),
        grid_column_(block_index() % shape_.grid_columns),
        across_(warp_index() / shape_.down),
        first_row_(warp_index() % shape_.down * Tile<T>::rows) {
    for (int level = shape_.depth - 1; level >= 0; --level) {
      const int down = (grid_row_ * shape_.depth + level) * shape_.down + first_row_ / Tile<T>::rows;
      const RecordRange range = range_of(resident.matrix, down, grid_column_ * shape_.across + across_);
      // An empty record opens the array.
      first_tile_.expand(resident.matrix.records + range.first);
      if (level == 0) break;
#pragma unroll
      for (int bit = 0; bit < Tile<T>::cell_count; ++bit)
        shared_cells(level)[bit * resident_threads] = first_tile_.cells[bit];
    }
    if (has_row()) own_y() = row() < resident.matrix.rows ? operation.y_at(row()) : T{};
  }

  /// The first grid row reports the columns' sums, and the first grid column the rows'.
  [[nodiscard]] __device__ int reporters() const { return shape_.grid_columns + shape_.grid_rows - 1; }
  [[nodiscard]] __device__ int report_index() const {
    return grid_row_ == 0 ? grid_column_ : (grid_column_ == 0 ? shape_.grid_columns + grid_row_ - 1 : -1);
  }
  [[nodiscard]] __device__ bool owns_columns() const { return grid_row_ == 0; }

  [[nodiscard]] __device__ int column() const {
    const int j = grid_column_ * shape_.width() + thread_index();
    return has_column() && j < resident_.matrix.cols ? j : -1;
  }

  __device__ void offer(T x, unsigned /*tag*/) const { shared(x_start)[thread_index()] = x; }

  [[nodiscard]] __device__ T start_rows(unsigned tag) const {
    T x[lane_columns];
#pragma unroll
    for (int k = 0; k < lane_columns; ++k)
      x[k] = shared(x_start)[across_ * tile_columns + k * warp_size + lane_index()];
    for_each_tile([&](const auto& cells, int first_row) {
      const T sum = Tile<T>::dot(cells, x);
      if (Tile<T>::leads_row())
        shared(parts_start)[across_ * resident_threads + first_row + Tile<T>::summed_row()] = sum;
    });
    __syncthreads();
    if (!has_row()) return {};
    const T* const parts = shared(parts_start) + thread_index();
    T sum = parts[0];
    if (shape_.across > 1) sum += parts[resident_threads];
    if (shape_.across > 2) sum += parts[2 * resident_threads] + parts[3 * resident_threads];
    post(row_exchange(tag) + grid_column_ * resident_threads, sum, tag);
    return sum;
  }

  [[nodiscard]] __device__ T await_rows(T own, unsigned tag) const {
    return total(own, row_exchange(tag), shape_.grid_columns, has_row(), tag);
  }

  [[nodiscard]] __device__ double finish_row(const RowOperation<T>& operation, const SweepScalars<T>& scalars,
                                             T product, bool becomes_y, unsigned /*tag*/) const {
    if (!has_row()) return 0;
    const RealOf<T> weight = operation.w_at(min(row(), resident_.matrix.rows - 1));
    const T t = combine(scalars, product, own_y());
    shared(t_start)[thread_index()] = weight * t;
    if (becomes_y) own_y() = t;
    return grid_column_ == 0 ? weight * squared_magnitude(t) : 0;
  }

  __device__ void store_y(T* to) const {
    if (grid_column_ == 0 && has_row() && row() < resident_.matrix.rows) to[row()] = own_y();
  }

  [[nodiscard]] __device__ T start_columns(unsigned tag) const {
    T g[lane_columns]{};
    for_each_tile([&](const auto& cells, int first_row) {
      const auto* const t = static_cast<const T*>(__builtin_assume_aligned(shared(t_start) + first_row, 16));
      Tile<T>::add_to(cells, g, [&](int k) { return t[k]; });
    });
#pragma unroll
    for (int k = 0; k < lane_columns; ++k)
      shared(parts_start)[warp_index() * tile_columns + k * warp_size + lane_index()] = g[k];
    __syncthreads();
    if (!has_column()) return {};
    const T* const parts = shared(parts_start) + thread_index() / tile_columns * shape_.down * tile_columns +
                           thread_index() % tile_columns;
    const auto four_from = [&](int k) {
      return (parts[k * tile_columns] + parts[(k + 1) * tile_columns]) +
             (parts[(k + 2) * tile_columns] + parts[(k + 3) * tile_columns]);
    };
    T sum = four_from(0);
    if (shape_.down > 4) sum += four_from(4);
    if (shape_.down > 8) sum += four_from(8) + four_from(12);
    post(column_exchange(tag) + grid_row_ * resident_threads, sum, tag);
    return sum;
  }

  [[nodiscard]] __device__ T await_columns(T own, unsigned tag) const {
    return total(own, column_exchange(tag), shape_.grid_rows, has_column(), tag);
  }

 private:
  /// Arrays in shared memory, in units of one scalar for each thread. The tiles follow, and then y.
  static constexpr int x_start = 0;
  static constexpr int t_start = x_start;
  static constexpr int parts_start = 1;
  static_assert(parts_start + lane_columns == resident_bitmap_arrays);

  struct SharedCells {
    const T* first;
    __device__ T operator[](int bit) const { return first[bit * resident_threads]; }
  };

  [[nodiscard]] __device__ T* shared(int array) const { return shared_ + array * resident_threads; }
  [[nodiscard]] __device__ T* shared_cells(int level) const {
    return shared(resident_bitmap_arrays + (level - 1) * Tile<T>::cell_count) + thread_index();
  }

  [[nodiscard]] __device__ T& own_y() const { return *shared_cells(shape_.depth); }

  [[nodiscard]] __device__ int row() const { return grid_row_ * shape_.height + thread_index(); }
  [[nodiscard]] __device__ bool has_row() const { return thread_index() < shape_.height; }
  [[nodiscard]] __device__ bool has_column() const { return thread_index() < shape_.width(); }

  /// This thread's place in the first sender's buffer.
  [[nodiscard]] __device__ ParityValue<T>* row_exchange(unsigned tag) const {
    return resident_.row_exchange + ((tag % ParityValue<T>::slots * shape_.grid_rows + grid_row_) *
                                         shape_.grid_columns * resident_threads +
                                     thread_index());
  }
  [[nodiscard]] __device__ ParityValue<T>* column_exchange(unsigned tag) const {
    return resident_.column_exchange + ((tag % ParityValue<T>::slots * shape_.grid_columns + grid_column_) *
                                            shape_.grid_rows * resident_threads +
                                        thread_index());
  }

  static __device__ T total(T own, const ParityValue<T>* exchange, int senders, bool wanted, unsigned tag) {
    if (senders == 1) return own;
    return receive_sum<values_in_flight(sizeof(T))>(exchange, wanted ? senders * resident_threads : 0,
                                                    resident_threads, tag);
  }

  /// visit(a tile's cells, its first row in the block)
  template <class Visit>
  __device__ void for_each_tile(Visit visit) const {
    visit(first_tile_.cells, first_row_);
#pragma unroll 1
    for (int level = 1; level < shape_.depth; ++level) {
      visit(SharedCells{shared_cells(level)}, level * shape_.down * Tile<T>::rows + first_row_);
    }
  }

  const ResidentBitmap<T>& resident_;
  const ResidentBitmapShape& shape_;
  T* shared_ = kept_dynamic_shared<T>();
  int grid_row_;
  int grid_column_;
  int across_;
  int first_row_;
  Tile<T> first_tile_;
};

}  // namespace warpsolve::detail::cuda
