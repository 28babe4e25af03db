// Seeded cones and points for the suite, which runs on whichever back end the test program names.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <limits>
#include <random>
#include <span>
#include <vector>
#include <warpsolve/cones.hpp>

#include "tests/cones/oracle.hpp"

namespace warpsolve::testing {

/// Each test program defines it.
ConeOptions options_under_test();

using Reals = ::testing::Types<float, double>;
using Sizes = std::vector<std::int64_t>;

template <class T>
inline constexpr double epsilon = std::numeric_limits<T>::epsilon();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// Cones for a thread, part of a warp, a warp, part of a block, a block and several blocks, in no order.
Sizes every_kind_of_size();
/// Spread evenly over the octaves up to `longest`.
Sizes random_sizes(int count, std::int64_t longest, unsigned seed);

template <class T>
class Sample {
 public:
  using Flat = std::vector<T>;

  explicit Sample(const Sizes& sizes, const ConeOptions& options = options_under_test());

  /// Elements up to `scale` in magnitude.
  Flat random(double scale = 1);
  /// Each head is 1 + gap to 1 + 2 gap times its tail's norm.
  Flat interior(double gap = 0.5, double scale = 1);
  /// All NaN, so that an element that is not written shows.
  [[nodiscard]] Flat blank() const;

  [[nodiscard]] oracle::Vector cone(const Flat& x, std::int64_t index) const;
  /// The largest relative distance of a cone of x from `expected`; infinite if one is a NaN.
  [[nodiscard]] double error(const Flat& x,
                             const std::function<oracle::Vector(std::int64_t)>& expected) const;
  [[nodiscard]] double error(const Flat& x, const Flat& expected) const;
  [[nodiscard]] std::int64_t start(std::int64_t index) const { return starts_[index]; }

  Cones<T> cones;

 private:
  std::vector<std::int64_t> starts_;
  std::mt19937_64 generator_{1};
};

/// a x + b y.
template <class T>
std::vector<T> combined(double a, const std::vector<T>& x, double b, const std::vector<T>& y) {
  std::vector<T> sum(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) sum[i] = static_cast<T>(a * x[i] + b * y[i]);
  return sum;
}

/// Whether `call` throws an invalid_input Error with `cause` in its message.
::testing::AssertionResult refuses(const std::function<void()>& call, const std::string& cause);

}  // namespace warpsolve::testing
