// Scalar arithmetic shared by host and device code. std::complex is unusable in kernels, and its product
// checks for infinities at every call.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>

#ifdef __CUDACC__
#define WARPSOLVE_HD __host__ __device__ __forceinline__
#else
#define WARPSOLVE_HD inline
#endif

/// Expands X for each public scalar type, and for each of their counterparts in kernels.
#define WARPSOLVE_FOR_EACH_SCALAR(X) X(float) X(double) X(std::complex<float>) X(std::complex<double>)
#define WARPSOLVE_FOR_EACH_NATIVE(X) \
  X(float) X(double) X(warpsolve::detail::Complex<float>) X(warpsolve::detail::Complex<double>)

namespace warpsolve::detail {

/// Aligned to its size, so that a GPU thread loads it with one instruction.
template <class R>
struct alignas(2 * sizeof(R)) Complex {
  R re;
  R im;

  friend WARPSOLVE_HD Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend WARPSOLVE_HD Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend WARPSOLVE_HD Complex operator*(R scale, Complex a) { return {scale * a.re, scale * a.im}; }
  WARPSOLVE_HD Complex& operator+=(Complex other) { return *this = *this + other; }
};

template <class T>
struct ScalarTraits {
  using Real = T;
  using Native = T;
};
template <class R>
struct ScalarTraits<std::complex<R>> {
  using Real = R;
  using Native = Complex<R>;
};
template <class R>
struct ScalarTraits<Complex<R>> : ScalarTraits<std::complex<R>> {};

template <class T>
using RealOf = ScalarTraits<T>::Real;
/// The type that kernels use for the public scalar T. It has the same bytes, but may need more alignment.
template <class T>
using NativeOf = ScalarTraits<T>::Native;
template <class T>
inline constexpr bool is_complex = !std::is_same_v<T, RealOf<T>>;
template <class T>
using PublicOf = std::conditional_t<is_complex<T>, std::complex<RealOf<T>>, T>;
template <class T>
inline constexpr double epsilon = std::numeric_limits<RealOf<T>>::epsilon();
inline constexpr double infinity = std::numeric_limits<double>::infinity();
template <class T>
inline constexpr RealOf<T> largest_real = std::numeric_limits<RealOf<T>>::max();

/// Drops `im` if T is real.
template <class T>
WARPSOLVE_HD T make_scalar(RealOf<T> re, [[maybe_unused]] RealOf<T> im) {
  if constexpr (is_complex<T>) {
    return {re, im};
  } else {
    return re;
  }
}

template <class T>
WARPSOLVE_HD RealOf<T> real_part(T a) {
  if constexpr (is_complex<T>) {
    return a.re;
  } else {
    return a;
  }
}

template <class T>
WARPSOLVE_HD RealOf<T> imaginary_part([[maybe_unused]] T a) {
  if constexpr (is_complex<T>) {
    return a.im;
  } else {
    return 0;
  }
}

template <class T>
WARPSOLVE_HD T conjugate(T a) {
  return make_scalar<T>(real_part(a), -imaginary_part(a));
}

/// sum + a b, ordered so that it compiles to fused multiply-adds alone.
template <class T>
WARPSOLVE_HD T multiply_add(T a, T b, T sum) {
  if constexpr (is_complex<T>) {
    return {sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
  } else {
    return sum + a * b;
  }
}

template <class T>
WARPSOLVE_HD T times(T a, T b) {
  return multiply_add(a, b, T{});
}

/// T in double precision.
template <class T>
using WideOf = std::conditional_t<is_complex<T>, Complex<double>, double>;

template <class To, class From>
WARPSOLVE_HD To convert(From a) {
  return make_scalar<To>(static_cast<RealOf<To>>(real_part(a)), static_cast<RealOf<To>>(imaginary_part(a)));
}

/// Re(conj(a) b), in double.
template <class T>
WARPSOLVE_HD double real_dot(T a, T b) {
  if constexpr (is_complex<T>) {
    return static_cast<double>(a.re) * b.re + static_cast<double>(a.im) * b.im;
  } else {
    return static_cast<double>(a) * b;
  }
}

template <class T>
WARPSOLVE_HD double squared_magnitude(T a) {
  return real_dot(a, a);
}

template <class T>
WARPSOLVE_HD bool is_finite(T a) {
  return std::fabs(real_part(a)) <= largest_real<T> && std::fabs(imaginary_part(a)) <= largest_real<T>;
}

/// max(|re|, |im|): a magnitude that cannot overflow.
template <class T>
WARPSOLVE_HD RealOf<T> largest_part(T a) {
  return std::fmax(std::fabs(real_part(a)), std::fabs(imaginary_part(a)));
}

template <class T>
WARPSOLVE_HD bool is_zero(T a) {
  return real_part(a) == 0 && imaginary_part(a) == 0;
}

template <class Integer>
WARPSOLVE_HD constexpr Integer ceil_div(Integer count, std::type_identity_t<Integer> group) {
  return count / group + (count % group != 0 ? 1 : 0);
}

template <class Integer>
WARPSOLVE_HD constexpr Integer round_up(Integer count, std::type_identity_t<Integer> multiple) {
  return ceil_div(count, multiple) * multiple;
}

}  // namespace warpsolve::detail
