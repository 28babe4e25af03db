#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <string_view>

namespace warpsolve {

template <class T>
concept ComplexScalar = std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

/// The four element types of matrices and vectors.
template <class T>
concept Scalar = ComplexScalar<T> || std::same_as<T, float> || std::same_as<T, double>;

/// A Scalar as a run-time value, under NumPy's names.
enum class ScalarType : std::uint8_t { float32, float64, complex64, complex128 };

template <Scalar T>
inline constexpr ScalarType scalar_type_of = std::same_as<T, float>                 ? ScalarType::float32
                                             : std::same_as<T, double>              ? ScalarType::float64
                                             : std::same_as<T, std::complex<float>> ? ScalarType::complex64
                                                                                    : ScalarType::complex128;

constexpr std::string_view to_string(ScalarType type) {
  switch (type) {
    case ScalarType::float32:
      return "float32";
    case ScalarType::float64:
      return "float64";
    case ScalarType::complex64:
      return "complex64";
    case ScalarType::complex128:
      return "complex128";
  }
  return "unknown";
}

}  // namespace warpsolve
