// Into and out of interleaved vectors.
#include "kernels/cuda/many/lanes.cuh"

namespace warpsolve::detail::cuda {
namespace {

template <class T, int Team>
__global__ void __launch_bounds__(default_threads)
    interleave_kernel(const __grid_constant__ Lanes<T> lanes, int length, Pack<T>* to) {
  const T* from[Pack<T>::size];
  bool live = false;
#pragma unroll
  for (int k = 0; k < Pack<T>::size; ++k) {
    const int lane = place_in_team<Team>() * Pack<T>::size + k;
    from[k] =
        lane < lanes.count && !lanes.operations[lane].scalars->done ? lanes.operations[lane].x : nullptr;
    live = live || from[k] != nullptr;
  }
  if (!any_lane(live)) return;
  for (std::int64_t first = grid_thread() - lane_index(); first < length; first += grid_threads()) {
    Pack<T> packs[Team];
#pragma unroll
    for (int turn = 0; turn < Team; ++turn) {
      const std::int64_t j = first + element_in_slice<Team>(turn);
#pragma unroll
      for (int k = 0; k < Pack<T>::size; ++k)
        packs[turn].lanes[k] = from[k] != nullptr && j < length ? load_constant(from[k] + j) : T{};
    }
#pragma unroll
    for (int turn = 0; turn < Team; ++turn) {
      const std::int64_t j = first + element_in_slice<Team>(turn);
      if (j < length) to[j * Team + place_in_team<Team>()] = packs[turn];
    }
  }
}

template <class T, int Team>
__global__ void __launch_bounds__(default_threads)
    finish_kernel(const Pack<T>* product, int rows, const __grid_constant__ Epilogue<T> epilogue) {
  Finisher<T, Team> finisher(epilogue);
  if (finisher.all_done()) return;
  for (std::int64_t first = grid_thread() - lane_index(); first < rows; first += grid_threads()) {
    Pack<T> sums[Team]{};
#pragma unroll
    for (int turn = 0; turn < Team; ++turn) {
      const std::int64_t row = first + element_in_slice<Team>(turn);
      if (row < rows) sums[turn] = load_pack(product + row * Team + place_in_team<Team>());
    }
    finisher.finish(first, rows, sums);
  }
  finisher.store_squares();
}

}  // namespace

template <class T>
void interleave(const Lanes<T>& lanes, int length, T* to, cudaStream_t stream) {
  with_team<T>(lanes.width(), [&](auto team) {
    const auto kernel = interleave_kernel<T, team>;
    launch(kernel, striding(kernel, length), stream, lanes, length, reinterpret_cast<Pack<T>*>(to));
  });
}

template <class T>
int finish_lanes(const T* product, int rows, const Epilogue<T>& epilogue, cudaStream_t stream) {
  Launch shape;
  with_team<T>(epilogue.lanes.width(), [&](auto team) {
    const auto kernel = finish_kernel<T, team>;
    shape = striding(kernel, rows);
    launch(kernel, shape, stream, reinterpret_cast<const Pack<T>*>(product), rows, epilogue);
  });
  return static_cast<int>(shape.blocks);
}

#define WARPSOLVE_INSTANTIATE(T)                                    \
  template void interleave(const Lanes<T>&, int, T*, cudaStream_t); \
  template int finish_lanes(const T*, int, const Epilogue<T>&, cudaStream_t);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
