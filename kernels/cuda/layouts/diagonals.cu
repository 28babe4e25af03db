// A few diagonals, each stored whole with no indices: stencils on regular grids. A thread takes a row.
// A sweep moves the values once, and adds to g with atomics that are contiguous across each warp. The
// deterministic sweep reads the same values again instead, a thread to a column.
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/diagonal_row.cuh"
#include "kernels/cuda/layouts/one_pass.hpp"
#include "kernels/cuda/source.cuh"

namespace warpsolve::detail::cuda {
namespace {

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
__global__ void __launch_bounds__(default_threads) rows_kernel(Diagonals<T> matrix, Pass<T> pass, T* g) {
  const SweepScalars<T> scalars = *pass.operation.scalars;
  if (scalars.done) return;
  double square = 0;
  for_each_with_lanes(matrix.rows, 0, [&](int row, int /*lane*/) {
    const DiagonalRow<T, Capacity> entries(matrix, pass.operation, row);
    const T t = entries.t(scalars);
    square += squared_magnitude(t);
    if (row < matrix.rows && pass.t != nullptr) pass.t[row] = t;
    if (pass.wants_g) entries.scatter(matrix, t, [&](int d) { return g + matrix.column(d, row); });
  });
  store_block_square(pass.squares, square);
}

template <class T>
__global__ void __launch_bounds__(default_threads)
    columns_kernel(Diagonals<T> matrix, const T* t, const SweepScalars<T>* scalars, T* g) {
  if (scalars->done) return;
  for (std::int64_t j = grid_thread(); j < matrix.cols; j += grid_threads()) {
    T sum{};
#pragma unroll 8
    for (int d = 0; d < matrix.count; ++d) {
      const std::int64_t row = j - matrix.offsets[d];
      const bool inside = row >= 0 && row < matrix.rows;
      const T value = inside ? load_constant(matrix.values + d * matrix.pitch + row) : T{};
      sum = multiply_add(conjugate(value), inside ? load_constant(t + row) : T{}, sum);
    }
    g[j] = sum;
  }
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
    if (deterministic_) t_ = memory.zeroed<T>(csr.rows);
    matrix_ = {csr.rows, csr.cols, static_cast<int>(offsets.size()), pitch, values_.data(), {}};
    std::copy(offsets.begin(), offsets.end(), matrix_.offsets);
    launch(fill_kernel<T>, striding(fill_kernel<T>, csr.rows), memory.stream(), csr, matrix_);
    const auto shape = wavefront_shape(blueprint.inspection.statistics, offsets, blueprint.device);
    if (!deterministic_ && shape && (blueprint.forced || shape->stays_cached(sizeof(T), blueprint.device)) && knob("FUSE", 1)) {
      ring_ = memory.zeroed<T>(shape->ring);
      arrivals_ = memory.zeroed<unsigned>(shape->waves);
      wavefront_ = {matrix_, *shape, ring_.data(), arrivals_.data()};
    }
  }

  Gradient<T> sweep(const RowOperation<T>& operation, double* squares, cudaStream_t stream) override {
    if (!deterministic_) return OnePass<T>::sweep(operation, squares, stream);
    const int square_count = run({operation, t_.data(), false, squares}, stream).square_count;
    return {adjoint({operation.scalars, nullptr, t_.data()}, squares, stream), square_count};
  }

  Source<T> adjoint(const RowOperation<T>& operation, double* /*squares*/, cudaStream_t stream) override {
    launch(columns_kernel<T>, striding(columns_kernel<T>, matrix_.cols), stream, matrix_, operation.y, operation.scalars, g_.data());
    return g();
  }

 [[nodiscard]] const Wavefront<T>* wavefront() const override { return wavefront_ ? &*wavefront_ : nullptr; }

 protected:
  Gradient<T> run(const Pass<T>& pass, cudaStream_t stream) override {
    const auto kernel = matrix_.count <= few_diagonals ? rows_kernel<T, few_diagonals> : rows_kernel<T, most_diagonals>;
    const Launch shape = striding(kernel, matrix_.rows);
    launch(kernel, shape, stream, matrix_, pass, g_.data());
    return {g(), static_cast<int>(shape.blocks)};
  }

 private:
  [[nodiscard]] Partials<T> g() const { return {.data = g_.data(), .length = matrix_.cols, .clear = !deterministic_}; }

  bool deterministic_;
  Diagonals<T> matrix_{};
  Buffer<T> values_;
  Buffer<T> g_;
  Buffer<T> t_;
  Buffer<T> ring_;
  Buffer<unsigned> arrivals_;
  std::optional<Wavefront<T>> wavefront_;
};

}  // namespace

template <class T>
std::unique_ptr<Layout<T>> make_diagonals(const Blueprint<T>& blueprint) {
  return std::make_unique<DiagonalLayout<T>>(blueprint);
}

#define WARPSOLVE_INSTANTIATE(T) template std::unique_ptr<Layout<T>> make_diagonals(const Blueprint<T>&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
