// The baseline: Landweber's iteration as one would write it in Eigen, with a stored adjoint and OpenMP.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>
#include <warpsolve/csr.hpp>

namespace warpsolve::bench {

struct Iteration {
  double step = 0;
  double momentum = 0;
  std::int64_t count = 0;
};

/// Iterates from zero, with no stopping test.
template <Scalar T>
using Loop = std::function<void(const std::vector<T>& b, std::vector<T>& x, const Iteration& iteration)>;

template <Scalar T>
Loop<T> make_eigen_loop(const CsrMatrix<T>& matrix, int threads);

}  // namespace warpsolve::bench
