#pragma once

#include <memory>
#include <utility>
#include <warpsolve/csr.hpp>
#include <warpsolve/options.hpp>
#include <warpsolve/scalar.hpp>
#include <warpsolve/span.hpp>
#include <warpsolve/summary.hpp>

namespace warpsolve {

namespace detail {
class Engine;
struct SolverAccess;

/// Everything of Solver<T> that does not depend on T.
class UntypedSolver {
 public:
  UntypedSolver(ScalarType scalar, const CsrArrays& matrix, const SolverOptions& options);
  UntypedSolver(std::unique_ptr<Engine> engine, Setup setup);
  UntypedSolver(UntypedSolver&&) noexcept;
  UntypedSolver& operator=(UntypedSolver&&) noexcept;
  ~UntypedSolver();

  Summary solve(Operand<const void> b, Operand<void> x, const SolveOptions& options);
  void multiply(Operand<const void> in, Operand<void> out, bool adjoint);
  double matrix_norm();
  [[nodiscard]] const Setup& setup() const { return setup_; }

 private:
  [[nodiscard]] Engine& engine() const;

  std::unique_ptr<Engine> engine_;
  Setup setup_;
};
}  // namespace detail

/// A matrix prepared for solves and products. It keeps its own copy, so the original may go. A Solver serves
/// one thread at a time; separate Solvers are independent.
///
/// Vector operands are contiguous arrays of exactly T: std::vector, std::span, Eigen vectors and the like on
/// the host, or DeviceSpan with a GPU back end.
template <Scalar T>
class Solver {
 public:
  /// Checks, plans and uploads the matrix: a CsrMatrix, a CsrView or, with <warpsolve/eigen.hpp>, Eigen's.
  template <detail::MatrixOperand Matrix>
  explicit Solver(const Matrix& matrix, const SolverOptions& options = {})
      : solver_(
            detail::MatrixAdapter<Matrix>::with_view(matrix, [&]<class Given>(const CsrView<Given>& view) {
              detail::require_same_scalar<T, Given>();
              return detail::UntypedSolver(scalar_type_of<T>, view.arrays(), options);
            })) {}

  /// Minimises |A x - b| and returns once x is written. If it throws on bad input, x is untouched.
  template <class Rhs, class Solution>
  [[nodiscard]] Summary solve(const Rhs& b, Solution&& x, const SolveOptions& options = {}) {
    return solver_.solve(input(b), output(x), options);
  }

  /// y = A x, for finite x. With device operands and SolverOptions::stream, it is only queued.
  template <class In, class Out>
  void multiply(const In& x, Out&& y) {
    solver_.multiply(input(x), output(y), false);
  }

  /// x = A^H y, otherwise like multiply().
  template <class In, class Out>
  void multiply_adjoint(const In& y, Out&& x) {
    solver_.multiply(input(y), output(x), true);
  }

  /// An estimate of the spectral norm from below, usually within 1%. Computed at first need, then kept.
  [[nodiscard]] double matrix_norm() { return solver_.matrix_norm(); }

  [[nodiscard]] const Setup& setup() const { return solver_.setup(); }
  [[nodiscard]] std::int64_t rows() const { return setup().rows; }
  [[nodiscard]] std::int64_t cols() const { return setup().cols; }

 private:
  friend detail::SolverAccess;
  explicit Solver(detail::UntypedSolver solver) : solver_(std::move(solver)) {}

  template <class Array>
  static detail::Operand<const void> input(const Array& array) {
    const auto operand = detail::as_operand<const T>(array);
    return {operand.data, operand.size, operand.memory};
  }
  template <class Array>
  static detail::Operand<void> output(Array& array) {
    const auto operand = detail::as_operand<T>(array);
    return {operand.data, operand.size, operand.memory};
  }

  detail::UntypedSolver solver_;
};

template <detail::MatrixOperand Matrix>
Solver(const Matrix&, const SolverOptions& = {}) -> Solver<typename detail::MatrixAdapter<Matrix>::Value>;

}  // namespace warpsolve
