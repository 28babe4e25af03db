// One warp's part of shared memory, into which its next tiles are copied while it works on the last.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "kernels/cuda/layouts/bitmap_tile.cuh"

// On sm_120 a copy to the cluster's memory becomes a call into the driver. PTX has the other from CUDA 12.8.
#if CUDART_VERSION >= 12080
#define WARPSOLVE_BULK_TARGET "shared::cta"
#else
#define WARPSOLVE_BULK_TARGET "shared::cluster"
#endif

namespace warpsolve::detail::cuda {

/// Every member is called by the whole warp. The stages take turns, and each is taken before it is requested
/// again.
template <class T>
class Stages {
 public:
  __device__ Stages(const BitmapArrays<T>& matrix, const BitmapStaging& staging)
      : records_(matrix.records),
        staging_(staging),
        room_(kept_dynamic_shared<RecordUnit>() + warp_index() * staging.warp_units()) {
#if __CUDA_ARCH__ >= 900
    if (lane_index() != 0) return;
    for (int stage = 0; stage < 2; ++stage)
      asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier(stage)) : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
  }

  /// Requests are numbered by `turn`, from zero.
  __device__ void request(int turn, RecordRange range) const {
    const int stage = turn & (staging_.stages - 1);
    const RecordUnit* const from = records_ + range.first;
    const int units = range.end - range.first;
    __syncwarp();
    if (units == 0) reinterpret_cast<TileHeader*>(record(stage))->masks[lane_index()] = 0;
#if __CUDA_ARCH__ >= 900
    if (lane_index() != 0) return;
    const unsigned bytes = units * sizeof(RecordUnit);
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier(stage)), "r"(bytes)
                 : "memory");
    if (bytes == 0) return;
    asm volatile(
        "cp.async.bulk." WARPSOLVE_BULK_TARGET
        ".global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(address_of(record(stage))),
        "l"(from), "r"(bytes), "r"(barrier(stage))
        : "memory");
#else
#pragma unroll 1
    for (int k = lane_index(); k < units; k += warp_size)
      __pipeline_memcpy_async(record(stage) + k, from + k, sizeof(RecordUnit));
    __pipeline_commit();
#endif
  }

  template <class Stored>
  [[nodiscard]] __device__ Tile<T> take(int turn, const Codebook<T>& codebook) const {
    const int stage = turn & (staging_.stages - 1);
#if __CUDA_ARCH__ >= 900
    const int parity = turn >> (staging_.stages - 1) & 1;
    unsigned arrived = 0;
    do {
      asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p;}"
                   : "=r"(arrived)
                   : "r"(barrier(stage)), "r"(parity)
                   : "memory");
    } while (any_lane(arrived == 0));
#else
    __pipeline_wait_prior(staging_.stages - 1);
#endif
    __syncwarp();
    Tile<T> tile;
    tile.template expand<Stored>(record(stage), codebook);
    return tile;
  }

 private:
  static __device__ unsigned address_of(const RecordUnit* shared) {
    return static_cast<unsigned>(__cvta_generic_to_shared(shared));
  }
  [[nodiscard]] __device__ unsigned barrier(int stage) const { return address_of(room_) + 8 * stage; }
  [[nodiscard]] __device__ RecordUnit* record(int stage) const {
    return room_ + BitmapStaging::own_units + stage * staging_.record_units;
  }

  const RecordUnit* records_;
  BitmapStaging staging_;
  RecordUnit* room_;
};

}  // namespace warpsolve::detail::cuda
