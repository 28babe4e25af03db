#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <complex>
#include <random>
#include <string>
#include <vector>
#include <warpsolve/solver.hpp>
#include <warpsolve/verify.hpp>

namespace warpsolve::testing {

using ComplexFloat = std::complex<float>;
using ComplexDouble = std::complex<double>;

/// A finished solve, whose parts a test may then spoil.
template <class T>
struct Solved {
  CsrMatrix<T> a;
  std::vector<T> b;
  SolveOptions options{};
  std::vector<T> start{};
  std::vector<T> x{};
  Summary summary{};

  Solved& solve() {
    options.start_from_x = !start.empty();
    x = start;
    x.resize(a.cols);
    summary = Solver(a, {.backend = Backend::cpu, .threads = 1}).solve(b, x, options);
    return *this;
  }
  [[nodiscard]] Verification check() const {
    return options.start_from_x ? verify(a, b, x, summary, options, start)
                                : verify(a, b, x, summary, options);
  }
};

inline std::string describe(const Verification& verification) {
  std::string text;
  for (const Check& check : verification.checks) {
    text += fmt::format("\n{} {} {} of {}: {}", check.name, to_string(check.verdict),
                        check.figure.value_or(0), check.allowance.value_or(0), check.note);
  }
  return text;
}

inline Check named(const Verification& verification, const std::string& name) {
  for (const Check& check : verification.checks) {
    if (check.name == name) return check;
  }
  ADD_FAILURE() << "no check is named " << name;
  return {};
}

inline void expect_verdict(const Verification& verification, const std::string& name, Verdict verdict) {
  EXPECT_EQ(to_string(named(verification, name).verdict), to_string(verdict))
      << name << describe(verification);
}

inline void expect_pass(const Verification& verification) {
  EXPECT_TRUE(verification.passed()) << describe(verification);
}

template <class T>
std::vector<T> random_values(std::mt19937& random, std::size_t size, double scale = 1) {
  using Real = decltype(std::real(T{}));
  std::normal_distribution<double> normal;
  std::vector<T> values(size);
  for (T& value : values) {
    value = static_cast<Real>(scale * normal(random));
    if constexpr (ComplexScalar<T>) value.imag(static_cast<Real>(scale * normal(random)));
  }
  return values;
}

/// Rows hold `per_row` entries, unsorted and sometimes repeated.
template <class T>
Solved<T> random_problem(std::mt19937& random, int rows, int cols, int per_row, double a_scale = 1,
                         double b_scale = 1) {
  CsrMatrix<T> a{rows, cols};
  for (int i = 0; i < rows; ++i) {
    for (int k = 0; k < per_row; ++k) a.columns.push_back(static_cast<std::int32_t>(random() % cols));
    a.offsets.push_back(std::ssize(a.columns));
  }
  a.values = random_values<T>(random, a.columns.size(), a_scale);
  return {a, random_values<T>(random, rows, b_scale)};
}

inline Solved<double> wide_problem(const SolveOptions& options = {}) {
  std::mt19937 random(1);
  Solved<double> problem = random_problem<double>(random, 20, 50, 10);
  problem.options = options;
  return problem.solve();
}

}  // namespace warpsolve::testing
