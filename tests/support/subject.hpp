// A Solver of any scalar type and back end behind one face, so that the conformance suite compiles once.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <memory>
#include <string>
#include <vector>
#include <warpsolve/solver.hpp>

#include "solver/driver/factory.hpp"
#include "tests/support/oracle.hpp"
#include "tests/support/refusal.hpp"

namespace warpsolve::testing {

struct Configuration {
  std::string name;
  SolverOptions options{};
  detail::Overrides overrides{};
  ScalarType scalar = ScalarType::float32;
};

inline std::ostream& operator<<(std::ostream& out, const Configuration& configuration) {
  return out << configuration.name;
}

std::vector<Configuration> for_each_scalar(const std::vector<Configuration>& configurations);
std::vector<Configuration> in_double(std::vector<Configuration> configurations);
std::string name_of(const ::testing::TestParamInfo<Configuration>& info);

struct Solution {
  Summary summary;
  Vector x;
};

/// Weights or bounds in either precision.
class Reals {
 public:
  Reals(const Eigen::VectorXd& values, bool single)
      : narrow_(values.begin(), values.end()), wide_(values.begin(), values.end()), single_(single) {}
  [[nodiscard]] Weights weights() const { return single_ ? Weights(narrow_) : Weights(wide_); }
  [[nodiscard]] Bound bound() const { return single_ ? Bound(narrow_) : Bound(wide_); }

 private:
  std::vector<float> narrow_;
  std::vector<double> wide_;
  bool single_;
};

inline constexpr std::array least_squares_methods{Method::automatic, Method::landweber, Method::lsqr,
                                                  Method::lsmr, Method::cgls};
inline constexpr std::array all_methods{Method::automatic, Method::landweber, Method::lsqr,
                                        Method::lsmr,      Method::cgls,      Method::cg,
                                        Method::bicgstab,  Method::gmres,     Method::minres};
inline constexpr std::array krylov_methods{Method::lsqr,     Method::lsmr,  Method::cgls,  Method::cg,
                                           Method::bicgstab, Method::gmres, Method::minres};

/// Calls check(method) for each, and names the method in any failure.
void for_each_method(std::span<const Method> methods, const std::function<void(Method)>& check);

class Subject {
 public:
  virtual ~Subject() = default;
  /// x starts as `start`, or else as NaNs.
  virtual Solution solve(const Vector& b, const SolveOptions& options = {}, const Vector& start = {}) = 0;
  /// The columns lie at odd strides and addresses, between NaNs that must stay.
  virtual std::vector<Solution> solve_many(const std::vector<Vector>& b, const SolveOptions& options = {},
                                           const std::vector<Vector>& starts = {}) = 0;
  virtual void replace_values(const Sparse& a) = 0;
  /// The output starts as NaNs.
  virtual Vector multiply(const Vector& in, bool adjoint) = 0;
  virtual double matrix_norm() = 0;
  virtual void set_preconditioner(const Sparse& inverse) = 0;
  /// As a callback on the host.
  virtual void set_preconditioner(const Map& inverse) = 0;
  virtual Vector precondition(const Vector& r, const SolveOptions& options) = 0;
};

class Conformance : public ::testing::TestWithParam<Configuration> {
 protected:
  /// Null if the forced layout cannot hold the matrix.
  static std::unique_ptr<Subject> prepare_if_held(const CsrMatrix<Number>& a,
                                                  const Configuration& configuration = GetParam());
  static std::unique_ptr<Subject> prepare_if_held(const Sparse& a,
                                                  const Configuration& configuration = GetParam());
  /// Leaves the choice to the planner where the forced layout cannot hold the matrix. A test in which that
  /// layout then held nothing counts as skipped.
  template <class Matrix>
  static std::unique_ptr<Subject> prepare(const Matrix& a, Configuration configuration = GetParam()) {
    if (auto subject = prepare_if_held(a, configuration)) return subject;
    configuration.overrides.layout.clear();
    return prepare_if_held(a, configuration);
  }
  void SetUp() override;
  void TearDown() override;

  static bool complex() {
    return GetParam().scalar == ScalarType::complex64 || GetParam().scalar == ScalarType::complex128;
  }
  static bool single() {
    return GetParam().scalar == ScalarType::complex64 || GetParam().scalar == ScalarType::float32;
  }
  static double epsilon() { return single() ? 0x1p-23 : 0x1p-52; }
  static double default_tolerance() { return single() ? 1e-5 : 1e-10; }
};

/// The slow tests, for each back end as its planner sets it up.
class Published : public Conformance {};
/// Seeded problems against extended precision, likewise.
class Differential : public Conformance {};
/// Multigrid, likewise, since it reads any layout through the same entries.
class Amg : public Conformance {};
/// Those of the slow tests that single precision cannot be held to.
class PublishedInDouble : public Conformance {};

}  // namespace warpsolve::testing
