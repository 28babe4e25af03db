// A second opinion on a solve, from Eigen in double precision. It shares no arithmetic with the solver.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include <warpsolve/csr.hpp>
#include <warpsolve/options.hpp>
#include <warpsolve/span.hpp>
#include <warpsolve/summary.hpp>

namespace warpsolve {

enum class Verdict : std::uint8_t { passed, failed, skipped };

std::string_view to_string(Verdict verdict);

struct Check {
  /// solution_norm, residual_norm, normal_residual_norm, status, replay or direct.
  std::string name{};
  Verdict verdict = Verdict::skipped;
  /// A check passes if figure <= allowance. Both are relative, and absent if nothing was measured.
  std::optional<double> figure{};
  std::optional<double> allowance{};
  /// What the figure is, or why the check was skipped.
  std::string note{};
};

struct Verification {
  std::vector<Check> checks{};
  /// |b - A x| and |A^H (b - A x)|, recomputed.
  double residual_norm = 0;
  double normal_residual_norm = 0;

  /// Whether the summary is true of x. Summary::has_answer() says whether x is an answer.
  [[nodiscard]] bool passed() const {
    return std::none_of(checks.begin(), checks.end(),
                        [](const Check& check) { return check.verdict == Verdict::failed; });
  }
};

namespace detail {

template <Scalar T>
struct VerifyOperands {
  Operand<const T> b;
  Operand<const T> x;
  std::optional<Operand<const T>> start;
};

template <Scalar T>
Verification verify_operands(const CsrView<T>& matrix, const VerifyOperands<T>& vectors,
                             const Summary& summary, const SolveOptions& options);

template <class T, class Array>
Operand<const T> host_operand(const Array& array) {
  static_assert(memory_of<Array> == Memory::host, "warpsolve: verify() needs its operands in host memory.");
  return as_operand<const T>(array);
}

}  // namespace detail

/// Checks `summary` against the x that Solver::solve(b, x, options) returned with it. A wrong x is a failed
/// check; operands that don't fit each other are an Error. Takes 24 bytes for each of the matrix's entries.
template <detail::MatrixOperand Matrix, class Rhs, class Solution>
[[nodiscard]] Verification verify(const Matrix& matrix, const Rhs& b, const Solution& x,
                                  const Summary& summary, const SolveOptions& options = {}) {
  return detail::MatrixAdapter<Matrix>::with_view(matrix, [&]<class T>(const CsrView<T>& view) {
    return detail::verify_operands<T>(view, {detail::host_operand<T>(b), detail::host_operand<T>(x), {}},
                                      summary, options);
  });
}

/// The same after a solve with `start_from_x`: `start` is a copy of what x held before.
template <detail::MatrixOperand Matrix, class Rhs, class Solution, class Start>
[[nodiscard]] Verification verify(const Matrix& matrix, const Rhs& b, const Solution& x,
                                  const Summary& summary, const SolveOptions& options, const Start& start) {
  return detail::MatrixAdapter<Matrix>::with_view(matrix, [&]<class T>(const CsrView<T>& view) {
    return detail::verify_operands<T>(
        view, {detail::host_operand<T>(b), detail::host_operand<T>(x), detail::host_operand<T>(start)},
        summary, options);
  });
}

}  // namespace warpsolve
