// Turns the caller's matrix into row blocks on the device, each in the layout that its plan chose.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/core/operator.hpp"
#include "kernels/cuda/choice.hpp"

namespace warpsolve::detail::cuda {

template <class T>
struct RowBlock {
  std::int64_t first_row;
  std::unique_ptr<Layout<T>> layout;
  Choice choice{};
  Zeros zeros{};  ///< Empty if the layout keeps the CSR.
};

struct BlockSettings {
  DeviceFacts device{};
  PlanRequest request{};
  std::int64_t block_entries = default_block_entries;
  int threads = 0;  ///< For arrays that must be sorted on the host first.
};

/// Refuses bad arrays as the CPU back end does, and fills in `facts`.
template <class T>
std::vector<RowBlock<T>> build_blocks(const CsrArrays& arrays, const BlockSettings& settings,
                                      Allocator& memory, OperatorFacts& facts);

/// The same layouts as `earlier`, which `facts` describes, from arrays with the same pattern. The
/// facts change only on success.
template <class T>
std::vector<RowBlock<T>> rebuild_blocks(const CsrArrays& arrays, const std::vector<RowBlock<T>>& earlier,
                                        const BlockSettings& settings, Allocator& memory,
                                        OperatorFacts& facts);

}  // namespace warpsolve::detail::cuda
