// Scaling by geometric means: Curtis and Reid, "On the automatic scaling of matrices for Gaussian
// elimination". It minimises the sum of (log |a_ij| + log r_i + log c_j)^2 over the nonzero entries, so the
// scaled matrix is the same whatever units its rows and columns came in.
#pragma once

#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

namespace warpsolve::detail {

/// In CSR form, on the host.
struct LogMagnitudes {
  std::int64_t cols = 0;
  std::vector<std::int64_t> offsets{0};
  std::vector<int> columns{};
  std::vector<float> logs{};

  void add(int column, double magnitude) {
    if (!(magnitude > 0)) return;
    columns.push_back(column);
    logs.push_back(static_cast<float>(std::log2(magnitude)));
  }
  void end_row() { offsets.push_back(std::ssize(columns)); }
};

/// r and c.
std::pair<std::vector<double>, std::vector<double>> geometric_factors(const LogMagnitudes& entries);

}  // namespace warpsolve::detail
