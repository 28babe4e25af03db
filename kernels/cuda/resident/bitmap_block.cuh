// One block's share of a resident bitmap matrix: a rectangle of tiles. Every block of a group finishes that
// group's rows, and every block of a strip updates that strip's columns, identically; so an iteration takes two
// exchanges of partial sums and nothing else. kernel.cuh says when each member is called.
#pragma once

#include "kernels/cuda/layouts/bitmap_tile.cuh"
#include "kernels/cuda/mail.cuh"

namespace warpsolve::detail::cuda {

template <class T>
class BitmapBlock {
 public:
  static constexpr int reports_per_lane = 1;

  __device__ BitmapBlock(const BitmapChip<T>& chip, const T* y)
      : chip_(chip), shape_(chip.shape), group_(block_index() / shape_.strips), strip_(block_index() % shape_.strips),
        across_(warp_index() % shape_.across), down_(warp_index() / shape_.across) {
    for (int level = shape_.depth - 1; level >= 0; --level) {
      const int down = (group_ * shape_.depth + level) * shape_.down + down_;
      first_tile_.load(chip.matrix, Tile<T>::head_at(chip.matrix, down, strip_ * shape_.across + across_));
      if (level == 0) break;
#pragma unroll
      for (int bit = 0; bit < Tile<T>::cell_count; ++bit) shared_cell(level, bit) = first_tile_.cells[bit];
    }
    for (int k = thread_index(); k < shape_.height; k += resident_threads) {
      const int row = group_ * shape_.height + k;
      shared()[shape_.y_start() + k] = y != nullptr && row < chip.matrix.rows ? y[row] : T{};
    }
  }

  /// The first group reports the columns' sums, and the first strip the rows'.
  [[nodiscard]] __device__ int reporters() const { return shape_.strips + shape_.groups - 1; }
  [[nodiscard]] __device__ int report_index() const { return group_ == 0 ? strip_ : (strip_ == 0 ? shape_.strips + group_ - 1 : -1); }
  [[nodiscard]] __device__ bool owns_columns() const { return group_ == 0; }

  [[nodiscard]] __device__ int column() const {
    const int j = strip_ * shape_.width() + thread_index();
    return thread_index() < shape_.width() && j < chip_.matrix.cols ? j : -1;
  }

  __device__ void offer(T x, unsigned /*tag*/) const {
    if (thread_index() < shape_.width()) shared()[thread_index()] = x;
  }

  __device__ void start_rows(unsigned tag) const {
    T x[lane_columns];
#pragma unroll
    for (int k = 0; k < lane_columns; ++k) x[k] = shared()[lane_column(k)];
    for_each_tile([&](const auto& cells, int first_row) {
      const T sum = Tile<T>::dot(cells, x);
      if (Tile<T>::leads_row()) parts()[across_ * shape_.height + first_row + Tile<T>::summed_row()] = sum;
    });
    __syncthreads();
    post_sums(row_mail(tag) + strip_ * shape_.height, shape_.height, shape_.across, tag);
  }
  __device__ void await_rows(unsigned tag) const { collect(row_mail(tag), shape_.row_letters(), tag); }

  [[nodiscard]] __device__ double finish_rows(const SweepScalars<T>& scalars, unsigned /*tag*/) const {
    constexpr int rows = Tile<T>::rows;
    T g[lane_columns]{};
    double square = 0;
    for_each_tile([&](const auto& cells, int first_row) {
      const int row = first_row + lane_index() % rows;
      T sum{};
      for (int strip = lane_index() / rows; strip < shape_.strips; strip += warp_size / rows) sum += inbox()[strip * shape_.height + row];
      const T t = combine(scalars, periodic_sum<rows>(sum), shared()[shape_.y_start() + row]);
      if (strip_ == 0 && across_ == 0 && lane_index() < rows) square += squared_magnitude(t);
      Tile<T>::add_to(cells, g, t);
    });
#pragma unroll
    for (int k = 0; k < lane_columns; ++k) parts()[down_ * shape_.width() + lane_column(k)] = g[k];
    return square;
  }

  __device__ void start_columns(unsigned tag) const { post_sums(column_mail(tag) + group_ * shape_.width(), shape_.width(), shape_.down, tag); }
  __device__ void await_columns(unsigned tag) const { collect(column_mail(tag), shape_.column_letters(), tag); }
  [[nodiscard]] __device__ T gradient() const {
    return thread_index() < shape_.width() ? sum_down(inbox() + thread_index(), shape_.width(), shape_.groups) : T{};
  }

 private:
  struct SharedCells {
    const T* first;
    __device__ T operator[](int bit) const { return first[bit * resident_threads]; }
  };

  static __device__ T* shared() { return dynamic_shared<T>(); }
  [[nodiscard]] __device__ T* parts() const { return shared() + shape_.parts_start(); }
  [[nodiscard]] __device__ T* inbox() const { return shared() + shape_.inbox_start(); }
  [[nodiscard]] __device__ T& shared_cell(int level, int bit) const {
    return shared()[shape_.tiles_start() + ((level - 1) * Tile<T>::cell_count + bit) * resident_threads + thread_index()];
  }
  [[nodiscard]] __device__ int lane_column(int k) const { return across_ * tile_columns + k * warp_size + lane_index(); }
  [[nodiscard]] __device__ Letter<T>* row_mail(unsigned tag) const {
    return chip_.row_mail + (tag % mail_slots * shape_.groups + group_) * shape_.row_letters();
  }
  [[nodiscard]] __device__ Letter<T>* column_mail(unsigned tag) const {
    return chip_.column_mail + (tag % mail_slots * shape_.strips + strip_) * shape_.column_letters();
  }

  /// visit(a tile's cells, its first row in the block)
  template <class Visit>
  __device__ void for_each_tile(Visit visit) const {
    visit(first_tile_.cells, down_ * Tile<T>::rows);
    for (int level = 1; level < shape_.depth; ++level) {
      visit(SharedCells{&shared_cell(level, 0)}, (level * shape_.down + down_) * Tile<T>::rows);
    }
  }

  static __device__ T sum_down(const T* first, int pitch, int count) {
    T sum{};
#pragma unroll 8
    for (int k = 0; k < count; ++k) sum += first[k * pitch];
    return sum;
  }

  /// Adds up `count` warps' parts of each of `length` sums, and posts them.
  __device__ void post_sums(Letter<T>* to, int length, int count, unsigned tag) const {
    if (thread_index() < length) post(to + thread_index(), sum_down(parts() + thread_index(), length, count), tag);
  }

  __device__ void collect(const Letter<T>* from, int count, unsigned tag) const {
    constexpr int in_flight = sizeof(T) == 16 ? 3 : 7;  // As many as there are registers for.
    T* const to = inbox();
    receive_strided<in_flight>(from, thread_index(), count, resident_workers, tag, [&](int k, T value) { to[k] = value; });
  }

  const BitmapChip<T>& chip_;
  const ResidentBitmapShape& shape_;
  int group_;
  int strip_;
  int across_;
  int down_;
  Tile<T> first_tile_;
};

}  // namespace warpsolve::detail::cuda
