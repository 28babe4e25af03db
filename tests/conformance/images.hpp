// The imaging terms' right answers, by dense algebra that shares nothing with the solver.
#pragma once

#include <Eigen/Core>
#include <limits>

#include "kernels/core/with_scalar.hpp"
#include "tests/support/subject.hpp"

namespace warpsolve::testing {

/// The imaging terms and methods, for each back end as its planner sets it up.
class Imaging : public Conformance {
 protected:
  /// Vectors end to end, in the solver's scalar type or its real one.
  class Held {
   public:
    Held(const std::vector<Vector>& vectors, ScalarType scalar);
    [[nodiscard]] detail::TypedArray array() const { return {{bytes_.data(), size_, Memory::host}, scalar_}; }

   private:
    std::vector<std::byte> bytes_;
    std::size_t size_ = 0;
    ScalarType scalar_;
  };

  static ScalarType real_scalar() { return single() ? ScalarType::float32 : ScalarType::float64; }
  /// What the tolerances leave of a well-conditioned problem's x.
  static double accuracy() { return single() ? 2e-3 : 1e-7; }
};

inline Imaging::Held::Held(const std::vector<Vector>& vectors, ScalarType scalar) : scalar_(scalar) {
  detail::with_scalar(scalar, [&]<class T>(T /*scalar*/) {
    for (const Vector& vector : vectors) {
      for (const Number& number : vector) {
        T value{static_cast<detail::RealOf<T>>(number.real())};
        if constexpr (ComplexScalar<T>) value = T(number);
        const auto bytes = std::as_bytes(std::span(&value, 1));
        bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
        ++size_;
      }
    }
  });
}

struct Objective {
  Eigen::MatrixXcd a;
  Vector b;
  Eigen::VectorXd weights = Eigen::VectorXd::Ones(a.rows());
  Eigen::VectorXd damp = Eigen::VectorXd::Zero(a.cols());
  Vector prior = Vector::Zero(a.cols());
  Eigen::VectorXd l1 = Eigen::VectorXd::Zero(a.cols());
  std::vector<std::int64_t> shape{};
  double smooth = 0;
  double tv = 0;
  double lower = -std::numeric_limits<double>::infinity();
  bool real = false;

  /// By ADMM on D x and x, with one factorisation.
  [[nodiscard]] Vector minimiser() const;
};

}  // namespace warpsolve::testing
