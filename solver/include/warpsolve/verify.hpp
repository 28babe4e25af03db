// A second opinion on a solve, from Eigen in double precision. It shares no arithmetic with the solver.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include <warpsolve/columns.hpp>
#include <warpsolve/csr.hpp>
#include <warpsolve/options.hpp>
#include <warpsolve/span.hpp>
#include <warpsolve/summary.hpp>

namespace warpsolve {

enum class Verdict : std::uint8_t { passed, failed, skipped };

std::string_view to_string(Verdict verdict);

struct Check {
  /// solution_norm, residual_norm, normal_residual_norm, status, feasibility, damping, optimality, replay or
  /// direct.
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
  /// The summary's two norms of these names, recomputed. The second is a NaN with total variation, or a prox
  /// on a device.
  double residual_norm = 0;
  double normal_residual_norm = 0;
  /// False where the summary claims a solution or an iterate, and no check could compare x with it.
  bool conclusive = true;

  /// Whether the summary is true of x. Summary::has_answer() says whether x is an answer.
  [[nodiscard]] bool passed() const {
    return std::none_of(checks.begin(), checks.end(),
                        [](const Check& check) { return check.verdict == Verdict::failed; });
  }
};

namespace detail {

class Ranks;

struct VerifyOperands {
  UntypedColumns<const void> b;
  UntypedColumns<const void> x;
  std::optional<UntypedColumns<const void>> start{};
  Ranks* ranks = nullptr;  ///< If the matrix and b are one rank's rows.
};

template <Scalar T>
std::vector<Verification> verify_operands(const CsrView<T>& matrix, const VerifyOperands& vectors,
                                          std::span<const Summary> summaries, const SolveOptions& options);

template <class Array>
auto host_column(const Array& array) {
  static_assert(memory_of<Array> == Memory::host, "warpsolve: verify() needs its operands in host memory.");
  return columns(array, 1);
}

}  // namespace detail

/// verify() for each column of a Solver::solve_many(), with one copy and one factorisation of the matrix
/// unless the columns differ in their weights or damping.
template <detail::MatrixOperand Matrix, class Rhs, class Solution, class... Start>
  requires(sizeof...(Start) <= 1)
[[nodiscard]] std::vector<Verification> verify_many(const Matrix& matrix, const Rhs& b, const Solution& x,
                                                    std::span<const Summary> summaries,
                                                    const SolveOptions& options = {}, const Start&... start) {
  return detail::MatrixAdapter<Matrix>::with_view(matrix, [&]<class T>(const CsrView<T>& view) {
    const detail::VerifyOperands vectors{detail::as_columns<const T>(b), detail::as_columns<const T>(x),
                                         detail::as_columns<const T>(start)...};
    return detail::verify_operands<T>(view, vectors, summaries, options);
  });
}

/// Checks `summary` against the x that Solver::solve(b, x, options) returned with it. After a solve with
/// `start_from_x`, a last argument is a copy of what x held before. A wrong x is a failed check; operands
/// that don't fit each other, and options' arrays on a device, are an Error. Takes 24 bytes for each of the
/// matrix's entries.
template <detail::MatrixOperand Matrix, class Rhs, class Solution, class... Start>
  requires(sizeof...(Start) <= 1)
[[nodiscard]] Verification verify(const Matrix& matrix, const Rhs& b, const Solution& x,
                                  const Summary& summary, const SolveOptions& options = {},
                                  const Start&... start) {
  return verify_many(matrix, detail::host_column(b), detail::host_column(x), {&summary, 1}, options,
                     detail::host_column(start)...)
      .front();
}

}  // namespace warpsolve
