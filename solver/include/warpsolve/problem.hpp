// The arrays that SolveOptions adds to a problem. They are views: each must outlive the solve.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <warpsolve/method.hpp>  // First, or GCC takes Method::sirt to shadow the weights below.
#include <warpsolve/scalar.hpp>
#include <warpsolve/span.hpp>

namespace warpsolve {

namespace detail {

/// Numbers in host or device memory. A solver refuses any precision but its own.
struct TypedArray : Operand<const void> {
  ScalarType scalar = ScalarType::float64;
  bool is_derived = false;  ///< The library made it, in double precision whatever the solver's.
};

template <class Array>
TypedArray as_real_array(Array& array) {
  using Real = std::remove_const_t<ElementOf<Array>>;
  static_assert(std::same_as<Real, float> || std::same_as<Real, double>,
                "warpsolve: weights and bounds are float or double.");
  const auto operand = as_operand<const Real>(array);
  return {{operand.data, operand.size, operand.memory}, scalar_type_of<Real>};
}

template <class Array>
TypedArray as_typed_array(Array& array) {
  using T = std::remove_const_t<ElementOf<Array>>;
  const auto operand = as_operand<const T>(array);
  return {{operand.data, operand.size, operand.memory}, scalar_type_of<T>};
}

}  // namespace detail

/// As weights: one over the sum of each row's magnitudes, and 0 for an empty row.
struct SirtWeights {};
inline constexpr SirtWeights sirt{};

/// As weights: one over each row's squared norm, and 0 for an empty row.
struct RowNormWeights {};
inline constexpr RowNormWeights row_norms{};

/// None, `sirt`, `row_norms`, or an array with a finite weight of 0 or more for each row. It may hold one
/// such set for each right-hand side, end to end.
class Weights {
 public:
  Weights() = default;
  Weights(SirtWeights /*sirt*/) : sirt_(true) {}
  Weights(RowNormWeights /*row_norms*/) : row_norms_(true) {}
  template <detail::Lasting Array>
  Weights(Array&& array) : array_(detail::as_real_array(array)) {}

  explicit operator bool() const { return sirt_ || row_norms_ || array_; }
  [[nodiscard]] bool is_sirt() const { return sirt_; }
  [[nodiscard]] bool is_row_norms() const { return row_norms_; }

  /// For the library's own use.
  explicit Weights(detail::TypedArray array) : array_(array) {}
  [[nodiscard]] const std::optional<detail::TypedArray>& array() const { return array_; }

 private:
  bool sirt_ = false;
  bool row_norms_ = false;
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
  NearNull(Array&& array) : array_(detail::as_typed_array(array)) {}

  explicit operator bool() const { return array_.has_value(); }
  /// For the library's own use.
  [[nodiscard]] const std::optional<detail::TypedArray>& array() const { return array_; }

 private:
  std::optional<detail::TypedArray> array_;
};

/// None, or an array with a finite factor of 0 or more for each element of x. It may hold one such set for
/// each right-hand side, end to end.
class ElementFactors {
 public:
  ElementFactors() = default;
  template <detail::Lasting Array>
  ElementFactors(Array&& array) : array_(detail::as_real_array(array)) {}

  explicit operator bool() const { return array_.has_value(); }

  /// For the library's own use.
  explicit ElementFactors(detail::TypedArray array) : array_(array) {}
  [[nodiscard]] const std::optional<detail::TypedArray>& array() const { return array_; }

 private:
  std::optional<detail::TypedArray> array_;
};

/// None, or an array of the solver's scalar type that is as long as x. It may hold one for each right-hand
/// side, end to end. With SolveOptions::real it may be real.
class Prior {
 public:
  Prior() = default;
  template <detail::Lasting Array>
  Prior(Array&& array) : array_(detail::as_typed_array(array)) {}

  explicit operator bool() const { return array_.has_value(); }

  /// For the library's own use.
  explicit Prior(detail::TypedArray array) : array_(array) {}
  [[nodiscard]] const std::optional<detail::TypedArray>& array() const { return array_; }

 private:
  std::optional<detail::TypedArray> array_;
};

}  // namespace warpsolve
