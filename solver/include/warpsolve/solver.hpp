#pragma once

#include <memory>
#include <utility>
#include <vector>
#include <warpsolve/columns.hpp>
#include <warpsolve/csr.hpp>
#include <warpsolve/operator.hpp>
#include <warpsolve/options.hpp>
#include <warpsolve/scalar.hpp>
#include <warpsolve/span.hpp>
#include <warpsolve/summary.hpp>

namespace warpsolve {

namespace detail {
class PreparedMatrix;

/// Everything of Solver<T> that does not depend on T.
class UntypedSolver {
 public:
  UntypedSolver(ScalarType scalar, const CsrArrays& matrix, const SolverOptions& options);
  UntypedSolver(ScalarType scalar, const Callbacks& callbacks, const SolverOptions& options);
  UntypedSolver(std::unique_ptr<PreparedMatrix> matrix, Setup setup);
  UntypedSolver(UntypedSolver&&) noexcept;
  UntypedSolver& operator=(UntypedSolver&&) noexcept;
  ~UntypedSolver();

  Summary solve(Operand<const void> b, Operand<void> x, const SolveOptions& options);
  std::vector<Summary> solve_many(const UntypedColumns<const void>& b, const UntypedColumns<void>& x,
                                  const SolveOptions& options);
  void replace_values(const CsrArrays& arrays);
  double adjoint_error();
  void multiply(Operand<const void> in, Operand<void> out, bool adjoint);
  void set_preconditioner(const CsrArrays& inverse);
  void set_preconditioner(const Callbacks& inverse);
  void clear_preconditioner();
  void precondition(Operand<const void> in, Operand<void> out, const SolveOptions& options);
  double matrix_norm();
  [[nodiscard]] std::size_t peak_device_bytes() const;
  [[nodiscard]] const Setup& setup() const { return setup_; }
  /// In a handler: over MPI, tells the other ranks, which have gone on into the call.
  void share_failure();

 private:
  [[nodiscard]] PreparedMatrix& matrix() const;

  std::unique_ptr<PreparedMatrix> matrix_;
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

  /// Keeps a copy of the callbacks, and calls `forward` once to find the matrix's scale. It runs on the CPU.
  explicit Solver(const HostOperator<T>& matrix, const SolverOptions& options = {})
      : solver_(scalar_type_of<T>, detail::callbacks_of(matrix), options) {}
  /// The same on a GPU.
  explicit Solver(const DeviceOperator<T>& matrix, const SolverOptions& options = {})
      : solver_(scalar_type_of<T>, detail::callbacks_of(matrix), options) {}

  /// For the library's own use.
  explicit Solver(detail::UntypedSolver solver) : solver_(std::move(solver)) {}

  /// Minimises |A x - b|, or what `options` makes of it, and returns once x is written. If it throws on bad
  /// input, x is untouched.
  template <class Rhs, class Solution>
  [[nodiscard]] Summary solve(const Rhs& b, Solution&& x, const SolveOptions& options = {}) {
    const auto [rhs, solution] = checked([&] { return std::pair(input(b), output(x)); });
    return solver_.solve(rhs, solution, options);
  }

  /// One problem for each column of b, sharing reads of the matrix where that is faster. The operands are
  /// made by columns(), or are column-major Eigen matrices. A time limit covers them all. With
  /// SolveOptions::dampings, one column of b may serve all of x.
  template <class Rhs, class Solution>
  [[nodiscard]] std::vector<Summary> solve_many(const Rhs& b, Solution&& x,
                                                const SolveOptions& options = {}) {
    const auto [rhs, solution] =
        checked([&] { return std::pair(detail::as_columns<const T>(b), detail::as_columns<T>(x)); });
    return solver_.solve_many(rhs, solution, options);
  }

  /// Takes new values from a matrix of the same pattern. If it throws, the old ones stay.
  template <detail::MatrixOperand Matrix>
  void replace_values(const Matrix& matrix) {
    detail::MatrixAdapter<Matrix>::with_view(matrix, [&]<class Given>(const CsrView<Given>& view) {
      detail::require_same_scalar<T, Given>();
      solver_.replace_values(view.arrays());
    });
  }

  /// Gives later solves a preconditioner of your own, as the cols() x cols() matrix or `forward` callback
  /// that applies M^-1. M stands for A under a square method, and for A^H W A + damp^2 I under a
  /// least-squares one. The solver keeps a copy, and applies it once now to find its scale. If this throws,
  /// the old one stays.
  template <detail::MatrixOperand Matrix>
  void set_preconditioner(const Matrix& inverse) {
    detail::MatrixAdapter<Matrix>::with_view(inverse, [&]<class Given>(const CsrView<Given>& view) {
      detail::require_same_scalar<T, Given>();
      solver_.set_preconditioner(view.arrays());
    });
  }
  /// A solver on a GPU copies each vector to the host and back for it.
  void set_preconditioner(const HostOperator<T>& inverse) {
    solver_.set_preconditioner(detail::callbacks_of(inverse));
  }
  void set_preconditioner(const DeviceOperator<T>& inverse) {
    solver_.set_preconditioner(detail::callbacks_of(inverse));
  }
  void clear_preconditioner() { solver_.clear_preconditioner(); }

  /// z = M^-1 r, for the preconditioner that a solve with these options would begin with: so ours can serve
  /// another solver. It is set up at first need and kept, and is otherwise like multiply().
  template <class In, class Out>
  void precondition(const In& r, Out&& z, const SolveOptions& options) {
    const auto [in, out] = checked([&] { return std::pair(input(r), output(z)); });
    solver_.precondition(in, out, options);
  }

  /// y = A x, for finite x. With device operands and SolverOptions::stream, it is only queued.
  template <class In, class Out>
  void multiply(const In& x, Out&& y) {
    const auto [in, out] = checked([&] { return std::pair(input(x), output(y)); });
    solver_.multiply(in, out, false);
  }

  /// x = A^H y, otherwise like multiply().
  template <class In, class Out>
  void multiply_adjoint(const In& y, Out&& x) {
    const auto [in, out] = checked([&] { return std::pair(input(y), output(x)); });
    solver_.multiply(in, out, true);
  }

  /// An estimate of the spectral norm from below, usually within 1%. Computed at first need, then kept.
  [[nodiscard]] double matrix_norm() { return solver_.matrix_norm(); }

  /// How far <y, A x> is from <A^H y, x> for seeded random vectors, relative to the size of such products.
  /// It is near the scalar's epsilon if an operator's two callbacks belong together, and far above if not.
  [[nodiscard]] double adjoint_error() { return solver_.adjoint_error(); }

  /// The most GPU memory that this solver has held at once, with its vectors and preconditioners; 0 on the
  /// CPU.
  [[nodiscard]] std::size_t peak_device_bytes() const { return solver_.peak_device_bytes(); }

  [[nodiscard]] const Setup& setup() const { return solver_.setup(); }
  [[nodiscard]] std::int64_t rows() const { return setup().rows; }
  [[nodiscard]] std::int64_t cols() const { return setup().cols; }
  /// The length of b, which differs from rows() only over MPI.
  [[nodiscard]] std::int64_t local_rows() const { return setup().local_rows; }

 private:
  template <class View>
  auto checked(View view) {
    try {
      return view();
    } catch (...) {
      solver_.share_failure();
      throw;
    }
  }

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
