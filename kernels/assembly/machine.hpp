// Most of assembly is written once, for a Machine: Host (cpu/host.hpp) or Device (gpu/device.hpp). It is a
// Context, with these besides:
//
//   array<U>(count)            memory, with data() and size(); its contents are unspecified
//   first_where(count, test)   the least k that passes, or count. If none does, every k was tested
//   select(count, test)        each k that passes, ascending, and then count
//   exclusive_sum(counts)      in place; returns the last, so the last count is a spare
//   sort(keys[, values], bits) stable, by the low bits
//   read(address)              one element, for the host
//   result(array), matrix(...) what the caller gets
#pragma once

#include <bit>
#include <cstdint>
#include <warpsolve/assembly_types.hpp>

#include "kernels/core/arithmetic.hpp"
#include "kernels/core/canonical.hpp"
#include "kernels/core/context.hpp"
#include "kernels/core/search.hpp"

namespace warpsolve::detail {

/// A complex number aligned only as std::complex is, since callers' arrays are read where they lie.
template <class R>
struct LooseComplex {
  R re;
  R im;

  friend WARPSOLVE_HD LooseComplex operator*(R scale, LooseComplex a) { return {scale * a.re, scale * a.im}; }
  WARPSOLVE_HD LooseComplex& operator+=(LooseComplex other) { return *this = {re + other.re, im + other.im}; }
};
template <class R>
struct ScalarTraits<LooseComplex<R>> : ScalarTraits<std::complex<R>> {};

namespace assembly {

template <class Machine, class U>
using ArrayOn = Machine::template Array<U>;
template <class Machine, class T>
using MatrixOn = MatrixIn<Machine::memory, T>;

template <class T>
using Loose = std::conditional_t<is_complex<T>, LooseComplex<RealOf<T>>, T>;

template <class T>
Loose<T>* loose(T* values) {
  return reinterpret_cast<Loose<T>*>(values);
}
template <class T>
const Loose<T>* loose(const T* values) {
  return reinterpret_cast<const Loose<T>*>(values);
}

template <class Machine>
std::int64_t read_index(Machine& machine, const IndexArray& array, std::int64_t k) {
  if (array.width == sizeof(std::int32_t))
    return machine.read(static_cast<const std::int32_t*>(array.data) + k);
  return machine.read(static_cast<const std::int64_t*>(array.data) + k);
}

/// The bits that hold any number below `count`; at least one.
inline unsigned bits_below(std::int64_t count) {
  return count <= 2 ? 1 : std::bit_width(static_cast<std::uint64_t>(count - 1));
}

/// In double, which cannot overflow.
template <class T>
double csr_bytes(std::int64_t rows, std::int64_t entries) {
  return 8.0 * static_cast<double>(rows + 1) + (4.0 + sizeof(T)) * static_cast<double>(entries);
}

}  // namespace assembly
}  // namespace warpsolve::detail
