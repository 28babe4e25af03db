#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "io/file_header.hpp"
#include "io/large_arrays.hpp"
#include "kernels/core/arithmetic.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail {

/// For values of which some were rounded to 0. Beside any normal number, those are below rounding error.
template <class T>
void check_not_all_lost(const std::vector<T>& values, const std::string& name) {
  constexpr float least = std::numeric_limits<float>::min();
  if (std::any_of(values.begin(), values.end(), [](T value) { return std::abs(value) >= least; })) return;
  refuse("{}: its values are all too small for single precision, which begins at {:.2g}", name, least);
}

/// Rounds a file's numbers to T, a run at a time, and refuses those that T cannot stand for.
template <Scalar T>
class ValueCollector {
 public:
  /// `complex` numbers come as two parts each, and need a complex T.
  ValueCollector(std::string name, std::int64_t declared, bool complex, Infinities infinities)
      : name_(std::move(name)), declared_(declared), width_(complex ? 2 : 1), infinities_(infinities) {}

  void add(std::span<const double> parts) {
    run_.resize(parts.size() / width_);
    Real* const rounded = reinterpret_cast<Real*>(run_.data());
    const std::size_t stride = is_complex<T> && width_ == 1 ? 2 : 1;
    for (std::size_t k = 0; k < parts.size(); ++k) {
      const auto part = static_cast<Real>(parts[k]);
      if (!std::isfinite(part)) check_infinite(parts[k], all_.size() + k / width_);
      if constexpr (sizeof(Real) < sizeof(double)) lost_a_value_ |= part == 0 && parts[k] != 0;
      rounded[k * stride] = part;
    }
    append_declared(all_, run_, declared_);
  }

  std::vector<T> finish() {
    if (lost_a_value_) check_not_all_lost(all_, name_);
    return std::move(all_);
  }

 private:
  using Real = RealOf<T>;

  void check_infinite(double part, std::size_t element) const {
    if (std::isinf(part) && infinities_ == Infinities::read) return;
    refuse("{}: element {}, counting from 0 as stored, is {}, which is {}", name_, element, part,
           std::isfinite(part) ? "too large for single precision" : "not finite");
  }

  std::string name_;
  std::int64_t declared_;
  std::size_t width_;
  Infinities infinities_;
  std::vector<T> run_;
  std::vector<T> all_;
  bool lost_a_value_ = false;
};

}  // namespace warpsolve::detail
