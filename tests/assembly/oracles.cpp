#include "tests/assembly/oracles.hpp"

#include <Eigen/SparseCholesky>
#include <Eigen/SparseCore>
#include <unsupported/Eigen/KroneckerProduct>

namespace warpsolve::testing::oracle {
namespace {

template <class T>
using Sparse = Eigen::SparseMatrix<T, Eigen::RowMajor>;

template <class T>
CsrMatrix<T> to_csr(const Sparse<T>& matrix) {
  CsrMatrix<T> csr{matrix.rows(), matrix.cols()};
  for (int row = 0; row < matrix.rows(); ++row) {
    for (typename Sparse<T>::InnerIterator entry(matrix, row); entry; ++entry) {
      csr.columns.push_back(entry.index());
      csr.values.push_back(entry.value());
    }
    csr.offsets.push_back(csr.nnz());
  }
  return csr;
}

Sparse<double> to_eigen(const CsrMatrix<double>& csr) {
  const std::vector<int> offsets(csr.offsets.begin(), csr.offsets.end());
  return Eigen::Map<const Sparse<double>>(csr.rows, csr.cols, csr.nnz(), offsets.data(), csr.columns.data(),
                                          csr.values.data());
}

Sparse<double> identity(std::int64_t size) {
  Sparse<double> matrix(size, size);
  matrix.setIdentity();
  return matrix;
}

Sparse<double> differences(std::int64_t points, Boundary boundary, double spacing) {
  Sparse<double> with_edges(points + 1, points);
  for (int k = 0; k < points; ++k) {
    with_edges.insert(k, k) = 1 / spacing;
    with_edges.insert(k + 1, k) = -1 / spacing;
  }
  if (boundary == Boundary::dirichlet) return with_edges;
  return with_edges.middleRows(1, points - 1);
}

}  // namespace

template <class T>
CsrMatrix<T> from_triplets(const Triplets<T>& triplets) {
  std::vector<Eigen::Triplet<T>> list;
  list.reserve(triplets.values.size());
  for (std::size_t k = 0; k < triplets.values.size(); ++k) {
    list.emplace_back(triplets.i[k], triplets.j[k], triplets.values[k]);
  }
  Sparse<T> matrix(triplets.rows, triplets.cols);
  matrix.setFromTriplets(list.begin(), list.end());
  return to_csr(matrix);
}

template <class T>
CsrMatrix<T> from_dense(std::int64_t rows, std::int64_t cols, const std::vector<T>& dense, double threshold) {
  CsrMatrix<T> csr{rows, cols};
  for (std::int64_t i = 0; i < rows; ++i) {
    for (int j = 0; j < cols; ++j) {
      const T value = dense[i * cols + j];
      if (std::hypot(double{std::real(value)}, double{std::imag(value)}) < threshold) continue;
      csr.columns.push_back(j);
      csr.values.push_back(value);
    }
    csr.offsets.push_back(csr.nnz());
  }
  return csr;
}

CsrMatrix<double> gradient(const std::vector<std::int64_t>& extents, const StencilOptions& options) {
  Sparse<double> stacked;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const double spacing = options.spacing.empty() ? 1 : options.spacing[axis];
    Sparse<double> block = identity(1);
    for (std::size_t k = 0; k < extents.size(); ++k) {
      const Sparse<double> factor =
          k == axis ? differences(extents[k], options.boundary, spacing) : identity(extents[k]);
      block = Sparse<double>(Eigen::kroneckerProduct(block, factor));
    }
    Sparse<double> longer(stacked.rows() + block.rows(), block.cols());
    if (stacked.rows() > 0) longer.topRows(stacked.rows()) = stacked;
    if (block.rows() > 0) longer.bottomRows(block.rows()) = block;
    stacked = longer;
  }
  return to_csr(stacked);
}

CsrMatrix<double> laplacian(const std::vector<std::int64_t>& extents, const StencilOptions& options) {
  const Sparse<double> d = to_eigen(gradient(extents, options));
  return to_csr<double>(-Sparse<double>(d.transpose()) * d);
}

std::vector<double> regularised_solution(const CsrMatrix<double>& a, const std::vector<double>& b,
                                         const CsrMatrix<double>& d, double lambda) {
  const auto gram = [](const Sparse<double>& matrix) -> Sparse<double> {
    return Sparse<double>(matrix.transpose()) * matrix;
  };
  const Sparse<double> normal = gram(to_eigen(a)) + lambda * lambda * gram(to_eigen(d));
  const Eigen::VectorXd side = to_eigen(a).transpose() * Eigen::VectorXd::Map(b.data(), a.rows);
  const Eigen::VectorXd x = Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>>(normal).solve(side);
  return {x.begin(), x.end()};
}

template <class R>
CsrMatrix<R> from_neighbours(const std::vector<R>& points, int dimensions, R threshold) {
  const std::int64_t count = std::ssize(points) / dimensions;
  CsrMatrix<R> csr{count, count};
  for (int i = 0; i < count; ++i) {
    for (int j = 0; j < count; ++j) {
      double sum = 0;
      for (int axis = 0; axis < dimensions; ++axis) {
        const double apart = double{points[i * dimensions + axis]} - points[j * dimensions + axis];
        sum += apart * apart;
      }
      if (i == j || sum >= threshold || static_cast<R>(sum) >= threshold) continue;
      csr.columns.push_back(j);
      csr.values.push_back(static_cast<R>(sum));
    }
    csr.offsets.push_back(csr.nnz());
  }
  return csr;
}

#define WARPSOLVE_INSTANTIATE(T)                           \
  template CsrMatrix<T> from_triplets(const Triplets<T>&); \
  template CsrMatrix<T> from_dense(std::int64_t, std::int64_t, const std::vector<T>&, double);
WARPSOLVE_INSTANTIATE(float)
WARPSOLVE_INSTANTIATE(double)
WARPSOLVE_INSTANTIATE(std::complex<float>)
WARPSOLVE_INSTANTIATE(std::complex<double>)
template CsrMatrix<float> from_neighbours(const std::vector<float>&, int, float);
template CsrMatrix<double> from_neighbours(const std::vector<double>&, int, double);

}  // namespace warpsolve::testing::oracle
