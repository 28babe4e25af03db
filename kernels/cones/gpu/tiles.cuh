// Short cones. Going through shared memory coalesces every load and store, whatever the sizes and alignment.
#pragma once

#include "kernels/cones/gpu/merge.cuh"

namespace warpsolve::detail::cones {

/// Skips a word after each row of banks, so that cones of 2, 4 or 8 elements start in different banks.
template <class T>
__device__ constexpr int padded(int place) {
  return place + static_cast<int>(static_cast<unsigned>(place) / (128 / sizeof(T)));
}

__device__ inline Tile tile_at(const DevicePlan& plan, std::int64_t index) {
  const EvenTiles& even = plan.even;
  if (even.cone_size == 0) return plan.tiles[index];
  const std::int64_t first = index * even.cones_per_tile;
  const std::int64_t left = plan.cone_count - first;
  const int cones = left < even.cones_per_tile ? static_cast<int>(left) : even.cones_per_tile;
  return {first * even.cone_size, first, cones * even.cone_size, cones, even.log_lanes};
}

/// Only for even tiles: waiting for the next entry of a table costs what the prefetch would gain.
template <class F, class T>
__device__ __forceinline__ void prefetch_tile(const Pass<T>& pass, const DevicePlan& plan,
                                              std::int64_t index) {
  if (plan.even.cone_size == 0 || index >= plan.tile_count || !writes_outputs<F>(pass)) return;
  const Tile tile = tile_at(plan, index);
  for (int v = 0; v < F::inputs; ++v) cuda::prefetch(pass.in[v] + tile.begin, tile.length);
}

/// Turns a staged tile's inputs into its outputs.
template <class F, class T>
__device__ __forceinline__ void run_staged(const Pass<T>& pass, const DevicePlan& plan, const Tile& tile,
                                           const std::array<T*, 2>& stage, typename F::Tally& tally) {
  const auto read = [&](int place) {
    return widen(read_inputs<F, T>({stage[0], stage[1]}, padded<T>(place)));
  };
  const auto place_of = [&](int cone) -> int {
    if (cone >= tile.cones) return tile.length;
    return plan.even.cone_size > 0 ? cone * plan.even.cone_size : plan.places[tile.first_cone + cone];
  };
  const int lanes = 1 << tile.log_lanes;
  const int member = cuda::lane_index() & (lanes - 1);
#pragma unroll 1
  for (int first = 0; first < tile.cones; first += warp_size >> tile.log_lanes) {
    const int cone = first + (cuda::lane_index() >> tile.log_lanes);
    const int head = place_of(cone);
    const int end = place_of(cone + 1);
    F formula(pass.parameters, head < end ? read(head) : Pair<>{1, 1});
    typename F::Sums sums;
#pragma unroll 1
    for (int place = head + 1 + member; place < end; place += lanes) formula.add(read(place), sums);
    const Pair<> heads = formula.finish(merge_lanes(sums, lanes));
    const bool owns_head = head < end && member == 0;
    if (owns_head) record(formula, pass, tile.first_cone + cone, tally);
    if (!writes_outputs<F>(pass)) continue;
    __syncwarp();
    if (owns_head) write_outputs<F>(stage, padded<T>(head), heads);
#pragma unroll 1
    for (int place = head + 1 + member; place < end; place += lanes) {
      write_outputs<F>(stage, padded<T>(place), tail_of(formula, read(place)));
    }
  }
}

template <class F, class T>
__device__ __forceinline__ void run_tiles(const Pass<T>& pass, const DevicePlan& plan,
                                          typename F::Tally& tally) {
  constexpr int vectors = F::inputs > F::outputs ? F::inputs : F::outputs;
  constexpr int per_lane = tile_elements / warp_size;
  constexpr int row = padded<T>(warp_size);
  __shared__ T stages[block_warps][vectors][per_lane * row];
  const std::array<T*, 2> stage{stages[cuda::warp_index()][0], stages[cuda::warp_index()][vectors - 1]};
  const int lane = cuda::lane_index();
  const int column = padded<T>(lane);
  const int stride = cuda::grid_blocks() * block_warps;

  for (std::int64_t index = cuda::block_index() * block_warps + cuda::warp_index(); index < plan.tile_count;
       index += stride) {
    const Tile tile = tile_at(plan, index);
    const int left = tile.length - lane;
    for (int v = 0; v < F::inputs; ++v) {
      const T* from = pass.in[v] + tile.begin + lane;
      T loaded[per_lane];
      for (int k = 0; k < per_lane; ++k) loaded[k] = k * warp_size < left ? from[k * warp_size] : 0;
      for (int k = 0; k < per_lane; ++k) stage[v][column + k * row] = loaded[k];
    }
    prefetch_tile<F>(pass, plan, index + stride);
    __syncwarp();
    run_staged<F>(pass, plan, tile, stage, tally);
    __syncwarp();
    if (!writes_outputs<F>(pass)) continue;
    for (int v = 0; v < F::outputs; ++v) {
      T* to = pass.out[v] + tile.begin + lane;
      for (int k = 0; k < per_lane; ++k) {
        if (k * warp_size < left) to[k * warp_size] = stage[v][column + k * row];
      }
    }
    __syncwarp();
  }
}

}  // namespace warpsolve::detail::cones
