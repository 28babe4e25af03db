// DIA: a few diagonals, each stored whole with no indices: stencils on regular grids. A thread takes a row.
// A sweep moves the values once, and adds to g with atomics that are contiguous across each warp. The
// deterministic sweep reads the same values again instead, a thread to a column.
#include "kernels/cuda/entries.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/one_pass.hpp"
#include "kernels/plan/star_shape.hpp"

namespace warpsolve::detail::cuda {
namespace {

// The common stencils in two and three dimensions fit a kernel with far fewer registers.
constexpr int few_diagonals = 9;

template <class T>
struct Diagonals {
  int rows;
  unsigned cols;
  int count;
  std::int64_t pitch;
  T* values;  ///< Diagonal d's entry in row i is at d * pitch + i; zero where there is none.
  int offsets[most_diagonals];

  /// Negative indices wrap to beyond any dimension, so one comparison tests both ends.
  [[nodiscard]] __device__ unsigned column(int d, int row) const {
    return static_cast<unsigned>(row) + offsets[d];
  }
  [[nodiscard]] __device__ bool has_column(unsigned j) const { return j < cols; }
};

template <class T>
__global__ void fill_kernel(CsrPointers<T> csr, Diagonals<T> matrix) {
  for (std::int64_t row = grid_thread(); row < csr.rows; row += grid_threads()) {
    int k = csr.offsets[row];
    const int end = csr.offsets[row + 1];
    for (int d = 0; d < matrix.count; ++d) {
      const bool present = k < end && csr.columns[k] - row == matrix.offsets[d];
      matrix.values[d * matrix.pitch + row] = present ? csr.values[k++] : T{};
    }
  }
}

template <class T, int Capacity>
__device__ void add_to_g(const Diagonals<T>& matrix, const T (&values)[Capacity], int row, T t, T* g) {
  const auto add = [&](int d, T term) {
    if (const unsigned j = matrix.column(d, row); matrix.has_column(j)) atomic_add(g + j, term);
  };
  // Along adjacent diagonals, a lane's term for one column is its left neighbour's for the next diagonal.
  T carried{};
#pragma unroll
  for (int d = 0; d < Capacity; ++d) {
    if (d >= matrix.count) break;
    const T term = multiply_add(conjugate(values[d]), t, carried);
    carried = T{};
    const bool joins_next =
        d + 1 < Capacity && d + 1 < matrix.count && matrix.offsets[d + 1] == matrix.offsets[d] + 1;
    if (joins_next) {
      const T from_right = shuffle(term, lane_index() + 1);
      if (lane_index() + 1 < warp_size) carried = from_right;
    }
    if (!joins_next || lane_index() == 0) add(d, term);
  }
}

/// A block takes a run of rows, so that nearby diagonals meet in its L1.
template <class T, int Capacity>
__global__ void __launch_bounds__(default_threads)
    rows_kernel(Diagonals<T> matrix, Pass<T> pass, T* g, int block_rows) {
  const SweepScalars<T> scalars = pass.operation.read_scalars();
  if (scalars.done) return;
  double square = 0;
  const int end = min(matrix.rows, (block_index() + 1) * block_rows);
#pragma unroll 1
  for (int row = block_index() * block_rows + thread_index(); row - lane_index() < end;
       row += default_threads) {
    const bool inside = row < matrix.rows;
    T values[Capacity];
#pragma unroll
    for (int d = 0; d < Capacity; ++d) {
      values[d] = inside && d < matrix.count ? load_streaming(matrix.values + d * matrix.pitch + row) : T{};
    }
    const T y = inside && pass.operation.y != nullptr ? load_streaming(pass.operation.y + row) : T{};
    const RealOf<T> weight = inside ? pass.operation.w_at(row) : 0;
    T sum{};
#pragma unroll
    for (int d = 0; d < Capacity; ++d) {
      const unsigned j = matrix.column(d, row);
      const bool reads = d < matrix.count && matrix.has_column(j);
      sum = multiply_add(values[d], reads ? load_constant(pass.operation.x + j) : T{}, sum);
    }
    const T t = inside ? combine(scalars, sum, y) : T{};
    if (inside) square += pass.operation.keep(row, t, weight);
    if (pass.wants_g) add_to_g(matrix, values, row, weight * t, g);
  }
  store_block_square(pass.squares, square);
}

template <class T>
__device__ T load_if(bool wanted, const T* from) {
  return wanted ? load_constant(from) : T{};
}
template <class T>
__device__ T stream_if(bool wanted, const T* from) {
  return wanted ? load_streaming(from) : T{};
}
template <class T>
__device__ T or_zero(bool wanted, T value) {
  return wanted ? value : T{};
}

/// The sweep for plan/star_shape.hpp. Each atomic crosses between L2's halves as a load does, and that link
/// sets the pace; this takes two fewer a row.
template <class T, int Count>
__global__ void __launch_bounds__(default_threads)
    star_kernel(Diagonals<T> matrix, StarShape shape, Pass<T> pass, T* g) {
  constexpr int centre = Count / 2;
  const SweepScalars<T> scalars = pass.operation.read_scalars();
  if (scalars.done) return;
  const auto x_at = [&](unsigned j) { return load_if(matrix.has_column(j), pass.operation.x + j); };
  const auto add = [&](unsigned j, T term) {
    if (matrix.has_column(j) && !is_zero(term)) atomic_add(g + j, term);
  };
  const auto thread = static_cast<int>(grid_thread());
  const bool has_left = lane_index() > 0 && thread % shape.line > 0;
  const bool has_right = lane_index() + 1 < warp_size && thread % shape.line + 1 < shape.line;
  int row = shape.first_row(thread);
  T x_above = x_at(row - shape.line);
  T x_here = x_at(row);
  T g_above{};
  T g_here{};
  double square = 0;
#pragma unroll 1
  for (int k = 0; k < shape.walk; ++k, row += shape.line) {
    const bool inside = row < matrix.rows;
    T values[Count];
    T x[Count];
#pragma unroll
    for (int d = 0; d < Count; ++d) values[d] = stream_if(inside, matrix.values + d * matrix.pitch + row);
    const T y = stream_if(inside && pass.operation.y != nullptr, pass.operation.y + row);
    const RealOf<T> weight = inside ? pass.operation.w_at(row) : 0;
#pragma unroll
    for (int d = 0; d < Count; ++d) {
      if (d != centre - 2 && d != centre) x[d] = x_at(matrix.column(d, row));
    }
    x[centre - 2] = x_above;
    x[centre] = x_here;
    T sum{};
#pragma unroll
    for (int d = 0; d < Count; ++d) sum = multiply_add(values[d], x[d], sum);
    const T unweighted = combine(scalars, sum, y);
    if (inside) square += pass.operation.keep(row, unweighted, weight);
    const T t = weight * unweighted;

    const auto term = [&](int d, T so_far = {}) { return multiply_add(conjugate(values[d]), t, so_far); };
    if constexpr (Count == 7) {
      add(matrix.column(0, row), term(0));
      add(matrix.column(6, row), term(6));
    }
    const T from_left = shuffle_up(term(centre + 1), 1);
    const T from_right = shuffle(term(centre - 1), lane_index() + 1);
    if (!has_left) add(row - 1, term(centre - 1));
    if (!has_right) add(row + 1, term(centre + 1));
    add(row - shape.line, term(centre - 2, g_above));
    g_above = term(centre, g_here) + or_zero(has_left, from_left) + or_zero(has_right, from_right);
    g_here = term(centre + 2);
    x_above = x_here;
    x_here = x[centre + 2];
  }
  add(row - shape.line, g_above);
  add(row, g_here);
  store_block_square(pass.squares, square);
}

template <class T>
__global__ void __launch_bounds__(default_threads)
    columns_kernel(Diagonals<T> matrix, RowOperation<T> operation, T* g) {
  if (*operation.done()) return;
  for (std::int64_t j = grid_thread(); j < matrix.cols; j += grid_threads()) {
    T sum{};
#pragma unroll 8
    for (int d = 0; d < matrix.count; ++d) {
      const std::int64_t row = j - matrix.offsets[d];
      const bool inside = row >= 0 && row < matrix.rows;
      const T value = load_if(inside, matrix.values + d * matrix.pitch + row);
      const RealOf<T> weight = inside ? operation.w_at(row) : 0;
      sum = multiply_add(conjugate(value), weight * load_if(inside, operation.y + row), sum);
    }
    g[j] = sum;
  }
}

template <class T>
Entries<T> entries_of(const Diagonals<T>& matrix) {
  const auto visit = [matrix] __device__(std::int64_t item, const EntrySink<T>& sink) {
    const auto row = static_cast<int>(item);
    for (int d = 0; d < matrix.count; ++d)
      sink.add(row, static_cast<int>(matrix.column(d, row)), matrix.values[d * matrix.pitch + row]);
  };
  return walk_entries<T>(matrix.rows, static_cast<int>(matrix.cols), matrix.rows, visit);
}

template <class T>
class DiagonalLayout final : public OnePass<T> {
 public:
  explicit DiagonalLayout(const Blueprint<T>& blueprint) : deterministic_(blueprint.deterministic) {
    const CsrPointers<T>& csr = *blueprint.csr;
    const std::vector<int>& offsets = blueprint.inspection.diagonals;
    Allocator& memory = blueprint.memory;
    const std::int64_t pitch = round_up(csr.rows, warp_size);
    values_ = memory.uninitialised<T>(pitch * std::ssize(offsets));
    g_ = memory.zeroed<T>(csr.cols);
    if (deterministic_) {
      t_ = memory.zeroed<T>(csr.rows);
    } else {
      star_ = star_shape(blueprint.inspection.statistics, offsets, most_blocks * default_threads,
                         blueprint.device);
    }
    matrix_ = {
        csr.rows, static_cast<unsigned>(csr.cols), static_cast<int>(offsets.size()), pitch, values_.data(),
        {}};
    std::copy(offsets.begin(), offsets.end(), matrix_.offsets);
    launch(fill_kernel<T>, striding(fill_kernel<T>, csr.rows), memory.stream(), csr, matrix_);
  }

  Gradient<T> sweep(const RowOperation<T>& operation, double* squares, cudaStream_t stream) override {
    if (star_) {
      const Launch shape{ceil_div(star_->threads, default_threads)};
      launch(matrix_.count == 5 ? star_kernel<T, 5> : star_kernel<T, 7>, shape, stream, matrix_, *star_,
             Pass<T>{operation, true, squares}, g_.data());
      return {g(), static_cast<int>(shape.blocks)};
    }
    if (!deterministic_) return OnePass<T>::sweep(operation, squares, stream);
    RowOperation<T> storing = operation;
    if (storing.t == nullptr) storing.t = t_.data();
    const int square_count = run({storing, false, squares}, stream).square_count;
    return {adjoint({operation.scalars, nullptr, storing.t, operation.w}, squares, stream), square_count};
  }

  LazyProduct<T> adjoint(const RowOperation<T>& operation, double* /*squares*/,
                         cudaStream_t stream) override {
    launch(columns_kernel<T>, striding(columns_kernel<T>, matrix_.cols), stream, matrix_, operation,
           g_.data());
    return g();
  }

  [[nodiscard]] Entries<T> entries() const override { return entries_of(matrix_); }

 protected:
  Gradient<T> run(const Pass<T>& pass, cudaStream_t stream) override {
    const auto kernel =
        matrix_.count <= few_diagonals ? rows_kernel<T, few_diagonals> : rows_kernel<T, most_diagonals>;
    // Many short blocks, so that the faster multiprocessors take more of them.
    const int rows = std::max(matrix_.rows, 1);
    const int block_rows = round_up(ceil_div(rows, most_blocks), default_threads);
    const Launch shape{ceil_div(rows, block_rows)};
    launch(kernel, shape, stream, matrix_, pass, g_.data(), block_rows);
    return {g(), static_cast<int>(shape.blocks)};
  }

 private:
  [[nodiscard]] Partials<T> g() const {
    return {.data = g_.data(), .length = static_cast<int>(matrix_.cols), .clear = !deterministic_};
  }

  bool deterministic_;
  Diagonals<T> matrix_{};
  std::optional<StarShape> star_;
  Buffer<T> values_;
  Buffer<T> g_;
  Buffer<T> t_;
};

}  // namespace

template <class T>
std::unique_ptr<Layout<T>> make_diagonals(const Blueprint<T>& blueprint) {
  return std::make_unique<DiagonalLayout<T>>(blueprint);
}

#define WARPSOLVE_INSTANTIATE(T) template std::unique_ptr<Layout<T>> make_diagonals(const Blueprint<T>&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
