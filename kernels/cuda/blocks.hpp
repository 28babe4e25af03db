// Turns the caller's matrix into row blocks on the device, each in the layout that its plan chose.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/core/executor.hpp"
#include "kernels/cuda/layout.hpp"
#include "kernels/plan/plan.hpp"

namespace warpsolve::detail::cuda {

/// Kernels index a block's entries with 32 bits, and cuSPARSE wants to stay well under that.
inline constexpr std::int64_t default_block_entries = std::int64_t{1} << 30;

template <class T>
struct RowBlock {
  std::int64_t first_row;
  std::unique_ptr<Layout<T>> layout;
};

struct BlockSettings {
  DeviceFacts device{};
  PlanRequest request{};
  std::int64_t block_entries = default_block_entries;
  int threads = 0;  ///< For arrays that must be sorted on the host first.
};

/// Refuses bad arrays as the CPU back end does, and fills in `facts` but for the device's name.
template <class T>
std::vector<RowBlock<T>> build_blocks(const CsrArrays& arrays, const BlockSettings& settings,
                                      Allocator& memory, ExecutorFacts& facts);

}  // namespace warpsolve::detail::cuda
