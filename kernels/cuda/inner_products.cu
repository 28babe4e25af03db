// A warp holds a tile of the two vectors in registers while the basis streams past. A tile is summed in the
// working precision; lane k adds the tiles up in double for the k-th of 32 basis vectors.
#include "kernels/cuda/inner_products.hpp"
#include "kernels/cuda/launch.cuh"

namespace warpsolve::detail::cuda {
namespace {

constexpr int block_warps = default_threads / warp_size;
/// Of each vector, to a thread: 64 bytes in flight, or twice that with the next vector's.
template <class T>
constexpr int thread_elements = 64 / sizeof(T);

template <class T>
struct Tile {
  static constexpr int length = thread_elements<T> * warp_size;
  T elements[thread_elements<T>];

  __device__ Tile(const T* vector, std::int64_t first, std::int64_t end) {
#pragma unroll
    for (int e = 0; e < thread_elements<T>; ++e) {
      const std::int64_t i = first + e * warp_size + lane_index();
      elements[e] = i < end ? load_constant(vector + i) : T{};
    }
  }
  __device__ void multiply(RealOf<T> factor) {
#pragma unroll
    for (T& element : elements) element = factor * element;
  }
  /// By the whole warp.
  [[nodiscard]] __device__ WideOf<T> inner_product(const Tile& other) const {
    T sum{};
#pragma unroll
    for (int e = 0; e < thread_elements<T>; ++e)
      sum = multiply_add(conjugate(elements[e]), other.elements[e], sum);
    return convert<WideOf<T>>(lanes_sum(sum));
  }
};

template <class T>
__global__ void __launch_bounds__(default_threads, 2) parts_kernel(InnerProducts<T> products) {
  await_previous_kernel();
  if (*products.done) return;
  __shared__ WideOf<T> of_warps[block_warps][2 * warp_size];
  const auto [size, factor] = *products.scalars;
  const std::int64_t tiles = ceil_div(products.length, Tile<T>::length);
  for (int first = 0; first < size; first += warp_size) {
    const int count = min(warp_size, size - first);
    WideOf<T> with_w{};
    WideOf<T> with_last{};
    // Backwards, which leaves in L2 what the next pass over the basis reads first.
    for (std::int64_t tile = tiles - 1 - grid_thread() / warp_size; tile >= 0;
         tile -= grid_threads() / warp_size) {
      const auto tile_of = [&](const T* vector) {
        return Tile<T>(vector, tile * Tile<T>::length, products.length);
      };
      Tile<T> w = tile_of(products.w);
      Tile<T> last = tile_of(products.basis + (size - 1) * products.pitch);
      Tile<T> next = tile_of(products.basis + first * products.pitch);
      w.multiply(*products.scale);
      w.multiply(factor);
      last.multiply(factor);
      for (int k = 0; k < count; ++k) {
        const Tile<T> vector = next;
        if (k + 1 < count) next = tile_of(products.basis + (first + k + 1) * products.pitch);
        const WideOf<T> first_sum = vector.inner_product(w);
        const WideOf<T> second_sum = vector.inner_product(last);
        if (lane_index() != k) continue;
        with_w += first_sum;
        with_last += second_sum;
      }
    }
    __syncthreads();
    of_warps[warp_index()][2 * lane_index()] = with_w;
    of_warps[warp_index()][2 * lane_index() + 1] = with_last;
    __syncthreads();
    if (thread_index() >= 2 * count) continue;
    WideOf<T> sum{};
    for (const auto& sums : of_warps) sum += sums[thread_index()];
    products.results_of(block_index())[2 * first + thread_index()] = sum;
  }
}

/// A warp to each result.
template <class T>
__global__ void __launch_bounds__(default_threads) total_kernel(InnerProducts<T> products, int parts) {
  await_previous_kernel();
  const auto k = static_cast<int>(grid_thread() / warp_size);
  if (*products.done || k >= 2 * products.scalars->size) return;
  WideOf<T> sum{};
#pragma unroll 8
  for (int part = lane_index(); part < parts; part += warp_size) sum += products.results_of(part)[k];
  sum = lanes_sum(sum);
  if (lane_index() == 0) products.results[k] = sum;
}

}  // namespace

template <class T>
void queue_inner_products(const InnerProducts<T>& products, cudaStream_t stream) {
  Launch shape = striding(parts_kernel<T>, ceil_div(products.length, thread_elements<T>));
  shape.blocks = std::min<std::int64_t>(shape.blocks, InnerProducts<T>::most_parts(products.length));
  launch(parts_kernel<T>, chained(shape), stream, products);
  launch(total_kernel<T>, chained({ceil_div(2 * products.capacity, block_warps)}), stream, products,
         static_cast<int>(shape.blocks));
}

#define WARPSOLVE_INSTANTIATE(T) template void queue_inner_products(const InnerProducts<T>&, cudaStream_t);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
