#include "kernels/cuda/entry_sums.hpp"
#include "kernels/cuda/launch.cuh"

namespace warpsolve::detail::cuda {
namespace {

/// A warp to a row. Chunks of 1,024 entries are summed beforehand, so that a huge row holds nobody up.
constexpr RowShape summing_shape{.log_lanes = 5, .log_chunk = 10};

template <class Term>
__device__ double warp_total(int begin, int end, Term term) {
  double sum = 0;
  for (std::int64_t k = std::int64_t{begin} + lane_index(); k < end; k += warp_size) sum += term(k);
  return lanes_sum(sum);
}

template <class Term>
__global__ void chunks_kernel(int chunks, int log_chunk, Term term, double* sums) {
  for (auto chunk = static_cast<int>(grid_thread() / warp_size); chunk < chunks;
       chunk += static_cast<int>(grid_threads() / warp_size)) {
    const double sum = warp_total(chunk << log_chunk, (chunk + 1) << log_chunk, term);
    if (lane_index() == 0) sums[chunk] = sum;
  }
}

template <class Term>
__global__ void rows_kernel(const int* offsets, int rows, RowShape shape, Term term, const double* chunk_sums,
                            double* sums) {
  for (std::int64_t row = grid_thread() / warp_size; row < rows; row += grid_threads() / warp_size) {
    int begin = offsets[row];
    const int end = offsets[row + 1];
    double sum = 0;
    if (const auto [first, last] = shape.chunks_of(begin, end); last > first) {
      sum = warp_total(begin, first << shape.log_chunk, term) +
            warp_total(first, last, [=](std::int64_t chunk) { return chunk_sums[chunk]; });
      begin = last << shape.log_chunk;
    }
    sum += warp_total(begin, end, term);
    if (lane_index() == 0) sums[row] = sum;
  }
}

template <class T, class Term>
std::vector<double> sum_rows(const CsrPointers<T>& csr, Term term, Allocator& memory) {
  const int chunks = csr.nnz >> summing_shape.log_chunk;
  const auto chunk_sums = memory.uninitialised<double>(chunks);
  const auto sums = memory.uninitialised<double>(csr.rows);
  launch(chunks_kernel<Term>, striding(chunks_kernel<Term>, std::int64_t{chunks} * warp_size),
         memory.stream(), chunks, summing_shape.log_chunk, term, chunk_sums.data());
  launch(rows_kernel<Term>, striding(rows_kernel<Term>, std::int64_t{csr.rows} * warp_size), memory.stream(),
         csr.offsets, csr.rows, summing_shape, term, chunk_sums.data(), sums.data());
  return memory.download(sums.data(), sums.size());
}

template <class T>
__device__ double scaled_square(T value, double scale) {
  return squared_magnitude(Complex<double>{scale * real_part(value), scale * imaginary_part(value)});
}

}  // namespace

template <class T>
std::vector<double> row_magnitudes(const CsrPointers<T>& csr, double scale, Allocator& memory) {
  const auto term = [values = csr.values, scale] __device__(std::int64_t k) {
    return hypot(scale * real_part(values[k]), scale * imaginary_part(values[k]));
  };
  return sum_rows(csr, term, memory);
}

template <class T>
std::vector<double> row_squares(const CsrPointers<T>& csr, const RealOf<T>* weights, double scale,
                                Allocator& memory) {
  const auto term = [csr, weights, scale] __device__(std::int64_t k) {
    return (weights != nullptr ? weights[csr.columns[k]] : 1) * scaled_square(csr.values[k], scale);
  };
  return sum_rows(csr, term, memory);
}

template <class T>
std::vector<T> diagonal_from(const CsrPointers<T>& csr, std::int64_t first_column, Allocator& memory) {
  const auto diagonal = memory.uninitialised<T>(csr.rows);
  for_each(csr.rows, memory.stream(), [csr, first_column, to = diagonal.data()] __device__(std::int64_t row) {
    const int end = csr.offsets[row + 1];
    const int k = lower_bound(csr.columns, csr.offsets[row], end, first_column + row);
    to[row] = k < end && csr.columns[k] == first_column + row ? csr.values[k] : T{};
  });
  return memory.download(diagonal.data(), diagonal.size());
}

#define WARPSOLVE_INSTANTIATE(T)                                                                         \
  template std::vector<double> row_magnitudes(const CsrPointers<T>&, double, Allocator&);                \
  template std::vector<double> row_squares(const CsrPointers<T>&, const RealOf<T>*, double, Allocator&); \
  template std::vector<T> diagonal_from(const CsrPointers<T>&, std::int64_t, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
