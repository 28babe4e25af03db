// The arrays that SolveOptions adds to a problem. They are views: each must outlive the solve.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <warpsolve/scalar.hpp>
#include <warpsolve/span.hpp>

namespace warpsolve {

namespace detail {

/// Numbers in host or device memory. A solver refuses any precision but its own.
struct TypedArray : Operand<const void> {
  ScalarType scalar = ScalarType::float64;
};

template <class Array>
TypedArray as_real_array(Array& array) {
  using Real = std::remove_const_t<ElementOf<Array>>;
  static_assert(std::same_as<Real, float> || std::same_as<Real, double>,
                "warpsolve: weights and bounds are float or double.");
  const auto operand = as_operand<const Real>(array);
  return {{operand.data, operand.size, operand.memory}, scalar_type_of<Real>};
}

}  // namespace detail

/// As weights: one over the sum of each row's magnitudes, and 0 for an empty row.
struct SirtWeights {};
inline constexpr SirtWeights sirt{};

/// None, `sirt`, or an array with a finite weight of 0 or more for each row.
class Weights {
 public:
  Weights() = default;
  Weights(SirtWeights /*sirt*/) : sirt_(true) {}
  template <detail::Lasting Array>
  Weights(Array&& array) : array_(detail::as_real_array(array)) {}

  explicit operator bool() const { return sirt_ || array_; }
  [[nodiscard]] bool is_sirt() const { return sirt_; }
  /// For the library's own use.
  [[nodiscard]] const std::optional<detail::TypedArray>& array() const { return array_; }

 private:
  bool sirt_ = false;
  std::optional<detail::TypedArray> array_;
};

/// None, one number for all of x, or an array with one for each element. An infinity leaves its side open.
class Bound {
 public:
  Bound() = default;
  Bound(double value) : value_(value) {}
  template <detail::Lasting Array>
  Bound(Array&& array) : array_(detail::as_real_array(array)) {}

  /// False for an infinity, as for none.
  explicit operator bool() const { return array_ || (value_ && !std::isinf(*value_)); }
  [[nodiscard]] std::optional<double> value() const { return value_; }
  /// For the library's own use.
  [[nodiscard]] const std::optional<detail::TypedArray>& array() const { return array_; }

 private:
  std::optional<double> value_;
  std::optional<detail::TypedArray> array_;
};

/// None, or an array of the solver's scalar type that holds from 1 to 32 vectors end to end, each as long as
/// x.
class NearNull {
 public:
  NearNull() = default;
  template <detail::Lasting Array>
  NearNull(Array&& array) {
    using T = std::remove_const_t<detail::ElementOf<std::remove_reference_t<Array>>>;
    const auto operand = detail::as_operand<const T>(array);
    array_ = {{operand.data, operand.size, operand.memory}, scalar_type_of<T>};
  }

  explicit operator bool() const { return array_.has_value(); }
  /// For the library's own use.
  [[nodiscard]] const std::optional<detail::TypedArray>& array() const { return array_; }

 private:
  std::optional<detail::TypedArray> array_;
};

}  // namespace warpsolve
