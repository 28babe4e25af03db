// The processes among which a matrix's rows are split. Each has all of x, and runs the same column passes on
// the same sums, so all reach the same scalars with no further talk. The base class is a lone process.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <type_traits>
#include <warpsolve/span.hpp>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail {

/// Every rank makes the same calls in the same order, until one fails.
class Ranks {
 public:
  virtual ~Ranks() = default;

  /// Throws the Error of a rank that has failed since the last call.
  virtual void check() {}
  /// In a handler: tells the other ranks, and throws what they throw. It returns for a caller's own
  /// exception.
  virtual void share_failure() {}
  /// These two work on the host, and check first.
  virtual void sum(std::span<double> /*values*/) {}
  virtual void maximise(std::span<double> /*values*/) {}
  /// Sums floats or doubles in the executor's memory, in order with its stream. Only inside a Lockstep.
  virtual void sum_queued(void* /*reals*/, std::size_t /*count*/, bool /*single*/, Stream /*stream*/) {}

  double sum_of(double value) {
    sum({&value, 1});
    return value;
  }
  double largest(double value) {
    maximise({&value, 1});
    return value;
  }
  /// Whether all have this number, as far as its lowest 52 bits go.
  bool agree(std::uint64_t number) {
    const auto low = static_cast<double>(number % (std::uint64_t{1} << 52U));
    std::array<double, 2> extremes{low, -low};
    maximise(extremes);
    return extremes[0] == -extremes[1];
  }
  /// Of a vector whose parts have these norms. It is not finite if one of them is not.
  double norm_of(double part) {
    if (!split) return part;
    const double scale = largest(std::isnan(part) ? infinity : part);
    return scale > 0 && std::isfinite(scale) ? scale * std::sqrt(sum_of(part / scale * (part / scale)))
                                             : scale;
  }

  bool split = false;  ///< True under MPI, even with one rank.
  int index = 0;
  int count = 1;
  /// This rank failed in a Lockstep, where the others cannot be told.
  bool stranded = false;
};

inline Ranks& lone_rank() {
  static Ranks lone;
  return lone;
}

/// Returns what `work` does if that succeeds on every rank, and otherwise throws on every rank.
template <class Work>
auto collectively(Ranks& ranks, Work work) {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      ranks.check();
    } else {
      auto result = work();
      ranks.check();
      return result;
    }
  } catch (...) {
    ranks.share_failure();
    throw;
  }
}

/// A scope of queued sums, which have no check between them. It allocates nothing, so only a device can fail.
class Lockstep {
 public:
  explicit Lockstep(Ranks& ranks) : ranks_(ranks) { ranks.check(); }
  ~Lockstep() {
    if (ranks_.split && std::uncaught_exceptions() > exceptions_) ranks_.stranded = true;
  }
  Lockstep(const Lockstep&) = delete;
  Lockstep& operator=(const Lockstep&) = delete;

 private:
  Ranks& ranks_;
  int exceptions_ = std::uncaught_exceptions();
};

/// Lets |t|^2, a double, ride behind g in one all-reduce of the working precision. Each rank fills its own
/// slot and zeroes the others, so the sum delivers every share whole.
template <class Real>
struct SquareSlots {
  static constexpr int width = 3;

  Real* slots;
  int index;
  int count;

  WARPSOLVE_HD void put(double share) const {
    for (int k = 0; k < width * count; ++k) slots[k] = 0;
    int exponent = 0;
    const double fraction = is_finite(share) ? std::frexp(share, &exponent) : share;
    Real* const own = slots + width * index;
    own[0] = static_cast<Real>(fraction);
    own[1] = static_cast<Real>(is_finite(share) ? fraction - own[0] : 0);
    own[2] = static_cast<Real>(exponent);
  }

  [[nodiscard]] WARPSOLVE_HD double total() const {
    double sum = 0;
    for (const Real* slot = slots; slot < slots + width * count; slot += width)
      sum += std::ldexp(static_cast<double>(slot[0]) + slot[1], static_cast<int>(slot[2]));
    return sum;
  }
};

/// g and its slots.
template <class T>
struct SweepMessage {
  static constexpr std::int64_t parts = is_complex<T> ? 2 : 1;

  /// In elements of T.
  static std::int64_t length(std::int64_t cols, const Ranks& ranks) {
    return cols + ceil_div<std::int64_t>(SquareSlots<RealOf<T>>::width * ranks.count, parts);
  }
  static SquareSlots<RealOf<T>> slots(T* g, std::int64_t cols, const Ranks& ranks) {
    return {reinterpret_cast<RealOf<T>*>(g + cols), ranks.index, ranks.count};
  }
  static void sum(T* elements, std::int64_t count, Ranks& ranks, Stream stream) {
    ranks.sum_queued(elements, count * parts, sizeof(RealOf<T>) == sizeof(float), stream);
  }
};

}  // namespace warpsolve::detail
