// Lets a Solver take Eigen's matrices. Eigen's vectors need no header of ours.
#pragma once

#include <Eigen/SparseCore>
#include <concepts>
#include <cstdint>
#include <span>
#include <warpsolve/csr.hpp>

namespace warpsolve::detail {

template <class Derived>
void accept_eigen_matrix(const Eigen::EigenBase<Derived>&);

/// Eigen's sparseView() would lose complex entries whose squares underflow.
template <class Dense>
auto nonzeros_of(const Dense& dense) {
  using Value = Dense::Scalar;
  Eigen::SparseMatrix<Value, Dense::IsRowMajor ? Eigen::RowMajor : Eigen::ColMajor, std::int64_t> entries(
      dense.rows(), dense.cols());
  for (Eigen::Index outer = 0; outer < entries.outerSize(); ++outer) {
    entries.startVec(outer);
    for (Eigen::Index inner = 0; inner < entries.innerSize(); ++inner) {
      const Value value = Dense::IsRowMajor ? dense(outer, inner) : dense(inner, outer);
      if (value != Value{0}) entries.insertBackByOuterInner(outer, inner) = value;
    }
  }
  entries.finalize();
  return entries;
}

/// Compressed row-major matrices are read in place; any other sparse or dense expression is copied first.
template <class Matrix>
  requires requires(const Matrix& matrix) { detail::accept_eigen_matrix(matrix); }
struct MatrixAdapter<Matrix> {
  using Value = Matrix::Scalar;

  static auto with_view(const Matrix& matrix, auto use) {
    const auto view = [](const auto& rows) {
      const auto nnz = static_cast<std::size_t>(rows.nonZeros());
      return csr_view(rows.rows(), rows.cols(),
                      std::span(rows.outerIndexPtr(), static_cast<std::size_t>(rows.rows()) + 1),
                      std::span(rows.innerIndexPtr(), nnz), std::span(rows.valuePtr(), nnz));
    };
    if constexpr (std::derived_from<Matrix, Eigen::SparseMatrix<Value, Eigen::RowMajor>>) {
      if (matrix.isCompressed()) return use(view(matrix));
    }
    Eigen::SparseMatrix<Value, Eigen::RowMajor, std::int64_t> rows;
    if constexpr (requires { matrix.sparseView(); }) {
      rows = nonzeros_of(matrix.eval());
    } else {
      rows = matrix;
    }
    rows.makeCompressed();
    return use(view(rows));
  }
};

}  // namespace warpsolve::detail
