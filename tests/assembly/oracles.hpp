// What assembly should give, by plain loops and by Eigen.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>
#include <warpsolve/assembly_types.hpp>

namespace warpsolve::testing::oracle {

template <class T>
struct Triplets {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::vector<std::int32_t> i{};
  std::vector<std::int32_t> j{};
  std::vector<T> values{};
};

/// Eigen adds repeats one by one, which is the documented order for up to 1,024 of them.
template <class T>
CsrMatrix<T> from_triplets(const Triplets<T>& triplets);

template <class T>
CsrMatrix<T> from_dense(std::int64_t rows, std::int64_t cols, const std::vector<T>& dense, double threshold);

/// By Kronecker products.
CsrMatrix<double> gradient(const std::vector<std::int64_t>& extents, const StencilOptions& options);
/// -D'D.
CsrMatrix<double> laplacian(const std::vector<std::int64_t>& extents, const StencilOptions& options);

/// Minimises |A x - b|^2 + lambda^2 |D x|^2 by the normal equations.
std::vector<double> regularised_solution(const CsrMatrix<double>& a, const std::vector<double>& b,
                                         const CsrMatrix<double>& d, double lambda);

/// Tries all pairs.
template <class R>
CsrMatrix<R> from_neighbours(const std::vector<R>& points, int dimensions, R threshold);

}  // namespace warpsolve::testing::oracle
