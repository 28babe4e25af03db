// Into and out of interleaved vectors.
#include "kernels/cuda/many/interleaved.cuh"

namespace warpsolve::detail::cuda {
namespace {

template <class T, int Threads>
__global__ void __launch_bounds__(default_threads)
    interleave_kernel(const __grid_constant__ RowOperations<T> systems, int length, Pack<T>* to) {
  const T* from[Pack<T>::size];
  bool live = false;
#pragma unroll
  for (int k = 0; k < Pack<T>::size; ++k) {
    const int system = place_in_element<Threads>() * Pack<T>::size + k;
    from[k] = system < systems.count && !*systems.operations[system].done() ? systems.operations[system].x
                                                                            : nullptr;
    live = live || from[k] != nullptr;
  }
  if (!any_lane(live)) return;
  for (std::int64_t first = grid_thread() - lane_index(); first < length; first += grid_threads()) {
    Pack<T> packs[Threads];
#pragma unroll
    for (int turn = 0; turn < Threads; ++turn) {
      const std::int64_t j = first + element_in_slice<Threads>(turn);
#pragma unroll
      for (int k = 0; k < Pack<T>::size; ++k)
        packs[turn].systems[k] = from[k] != nullptr && j < length ? load_constant(from[k] + j) : T{};
    }
#pragma unroll
    for (int turn = 0; turn < Threads; ++turn) {
      const std::int64_t j = first + element_in_slice<Threads>(turn);
      if (j < length) to[j * Threads + place_in_element<Threads>()] = packs[turn];
    }
  }
}

template <class T, int Threads>
__global__ void __launch_bounds__(default_threads)
    finish_kernel(const Pack<T>* product, int rows, const __grid_constant__ Epilogue<T> epilogue) {
  Finisher<T, Threads> finisher(epilogue);
  if (finisher.all_done()) return;
  for (std::int64_t first = grid_thread() - lane_index(); first < rows; first += grid_threads()) {
    Pack<T> sums[Threads]{};
#pragma unroll
    for (int turn = 0; turn < Threads; ++turn) {
      const std::int64_t row = first + element_in_slice<Threads>(turn);
      if (row < rows) sums[turn] = load_pack(product + row * Threads + place_in_element<Threads>());
    }
    finisher.finish(first, rows, sums);
  }
  finisher.store_squares();
}

}  // namespace

template <class T>
void interleave(const RowOperations<T>& systems, int length, T* to, cudaStream_t stream) {
  with_threads_per_element<T>(systems.width(), [&](auto threads) {
    const auto kernel = interleave_kernel<T, threads>;
    launch(kernel, striding(kernel, length), stream, systems, length, reinterpret_cast<Pack<T>*>(to));
  });
}

template <class T>
int finish_interleaved(const T* product, int rows, const Epilogue<T>& epilogue, cudaStream_t stream) {
  Launch shape;
  with_threads_per_element<T>(epilogue.systems.width(), [&](auto threads) {
    const auto kernel = finish_kernel<T, threads>;
    shape = striding(kernel, rows);
    launch(kernel, shape, stream, reinterpret_cast<const Pack<T>*>(product), rows, epilogue);
  });
  return static_cast<int>(shape.blocks);
}

#define WARPSOLVE_INSTANTIATE(T)                                            \
  template void interleave(const RowOperations<T>&, int, T*, cudaStream_t); \
  template int finish_interleaved(const T*, int, const Epilogue<T>&, cudaStream_t);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
