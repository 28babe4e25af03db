// Checks a block of CSR on the device, and gathers what the planner needs.
#pragma once

#include <optional>
#include <vector>

#include "kernels/core/csr_block.hpp"
#include "kernels/cuda/memory.hpp"
#include "kernels/plan/statistics.hpp"

namespace warpsolve::detail::cuda {

/// Locality is judged from so many runs, each of so many entries.
inline constexpr int sampled_runs = 64;
inline constexpr int sample_entries = 2048;

struct Inspection {
  MatrixStatistics statistics{};
  double largest_entry = 0;
  int zeros = 0;                 ///< Explicit ones.
  std::vector<int> diagonals{};  ///< Column minus row, ascending; empty if there are too many.
  std::vector<Complex<double>> distinct_values{};  ///< Zero, then the rest; empty if there are too many.
};

/// Empty unless the indices are in range and ascending, and the values finite. Safe on any contents.
template <class T>
std::optional<Inspection> inspect(const CsrPointers<T>& csr, Allocator& memory);

template <class T>
Locality sample_locality(const CsrPointers<T>& csr, Allocator& memory);

}  // namespace warpsolve::detail::cuda
