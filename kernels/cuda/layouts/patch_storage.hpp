// The arrays of the patch layout (see plan/patch_shape.hpp), between their builder and their kernel.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/cuda/codebook.hpp"
#include "kernels/cuda/layout.hpp"
#include "kernels/plan/patch_shape.hpp"

namespace warpsolve::detail::cuda {

/// All that one warp needs to know of a patch.
struct alignas(16) PatchChunk {
  int first_row;
  int chunk;         ///< Where its entries are, if it has segments.
  int first_listed;  ///< Where its segments' columns are.
  unsigned rows : 11;
  unsigned log_pitch : 4;
  unsigned steps : 8;
  unsigned segments : 9;
};

template <class T>
struct PatchArrays {
  int count;
  PatchChunk* chunks;  ///< patch_warps for each patch.
  int* listed;
  std::uint16_t* codes;
  void* values;
  Codebook<T> codebook;
};

/// The most of each that any patch, or for segments any chunk, has.
struct PatchSizes {
  int slots;
  int pitch;
  int segments;
};

template <class T>
struct PatchStorage {
  PatchArrays<T> arrays{};
  PatchSizes sizes{};
  OwnedCodebook<T> codebook{};
  Buffer<PatchChunk> chunks{};
  Buffer<int> listed{};
  Buffer<std::uint16_t> codes{};
  Buffer<char> values{};
};

/// Empty if the lists and the padding take too much memory.
template <class T>
std::optional<PatchStorage<T>> build_patches(const Blueprint<T>& blueprint);

}  // namespace warpsolve::detail::cuda
