// Every operation against the oracle: at each size, near the boundary, and at extreme scales.
#include <cmath>
#include <utility>

#include "tests/cones/samples.hpp"

namespace warpsolve::testing {
namespace {

using oracle::Real;
using oracle::Vector;

template <class T>
class Comparison {
 public:
  /// The oracle's margin cancels, so its own error grows as the gap closes.
  Comparison(const Sizes& sizes, double gap, double scale)
      : sample_(sizes),
        gap_(gap),
        scale_(scale),
        x_(sample_.interior(gap, scale)),
        out_(sample_.blank()),
        rounding_(16 * epsilon<T>),
        tolerance_(rounding_ + 8 * epsilon<Real> / gap) {}

  void barrier() {
    std::vector<T> values(cones().count(), std::nanf(""));
    const BarrierValue result = cones().barrier(x_, {.values = values, .gradient = out_});
    Real total = 0;
    Real allowed = 0;
    for (std::int64_t k = 0; k < cones().count(); ++k) {
      const Real expected = oracle::barrier(x(k));
      ASSERT_NEAR(values[k], expected, tolerance_ + rounding_ * std::fabs(expected)) << "cone " << k;
      total += expected;
      allowed += 16 * epsilon<double> * (1 + std::fabs(expected)) + 8 * epsilon<Real> / gap_;
    }
    EXPECT_NEAR(result.total, total, 4 * allowed);
    EXPECT_EQ(result.outside, 0);
    EXPECT_EQ(result.first_outside, -1);
    EXPECT_EQ(cones().barrier(x_).total, result.total);
    EXPECT_LE(error([&](std::int64_t k) { return oracle::gradient(x(k)); }), tolerance_);
  }

  /// v is scaled so that each product is representable.
  void products() {
    std::vector<T> v = sample_.random(scale_);
    const auto expect = [&](Vector (*formula)(const Vector&, const Vector&), double allowed,
                            const char* name) {
      EXPECT_LE(error([&](std::int64_t k) { return formula(x(k), sample_.cone(v, k)); }), allowed) << name;
    };
    // x'Jv and x'v are plain sums, which may cancel for an unlucky v.
    const double allowed = 2 * tolerance_ + 1e-11;
    cones().hessian_product(x_, v, out_);
    expect(oracle::hessian_product, allowed, "hessian_product");
    cones().jordan_divide(x_, v, out_);
    expect(oracle::jordan_quotient, allowed, "jordan_divide");
    v = sample_.random(1 / scale_);
    cones().inverse_hessian_product(x_, v, out_);
    expect(oracle::inverse_hessian_product, allowed, "inverse_hessian_product");
    cones().jordan_product(x_, v, out_);
    expect(oracle::jordan_product, rounding_ + 1e-11, "jordan_product");
  }

  void margins_and_projection() {
    for (const std::vector<T>& y : {x_, sample_.random(scale_), combined(-1, x_, 0, x_)}) {
      Real least = infinity;
      for (std::int64_t k = 0; k < cones().count(); ++k)
        least = std::min(least, oracle::margin(sample_.cone(y, k)));
      EXPECT_NEAR(cones().margin(y) / least, 1, 1e-12 + 8 * epsilon<Real> / gap_);
      cones().project(y, out_);
      EXPECT_LE(error([&](std::int64_t k) { return oracle::projection(sample_.cone(y, k)); }),
                rounding_ + 1e-11);
    }
  }

  void line() {
    const std::vector<T> d = sample_.random(1 / scale_);
    Real least = infinity;
    for (std::int64_t k = 0; k < cones().count(); ++k) {
      const Vector direction = sample_.cone(d, k);
      if (std::isinf(least) || oracle::margin(x(k) + least * direction) < 0)
        least = oracle::max_step(x(k), direction);
    }
    const double step = cones().max_step(x_, d);
    if (std::isinf(least)) {
      EXPECT_EQ(step, infinity);
      return;
    }
    EXPECT_NEAR(step / least, 1, 1e-12 + 8 * epsilon<Real> / gap_);

    const std::vector<double> steps{0, 0.5 * step, 1.5 * step};
    std::vector<double> totals(steps.size());
    cones().barrier_along(x_, d, steps, totals);
    for (std::size_t j = 0; j < 2; ++j) {
      Real total = 0;
      for (std::int64_t k = 0; k < cones().count(); ++k)
        total += oracle::barrier(x(k) + Real{steps[j]} * sample_.cone(d, k));
      // Forming x + a d in double moves it by a rounding error.
      EXPECT_NEAR(totals[j], total,
                  1e-13 * std::fabs(total) + cones().count() * 8 * epsilon<double> * (1 + 1 / gap_));
    }
    EXPECT_EQ(totals[2], infinity);
  }

  /// The oracle's square roots lose digits near the boundary, where identities.cpp takes over.
  void scaling() {
    const std::vector<T> z = sample_.interior(gap_, 1 / scale_);
    const std::vector<T> v = sample_.random();
    std::vector<T> w = sample_.blank();
    const auto expect = [&](Real power, const std::vector<T>& given) {
      const auto expected = [&](std::int64_t k) {
        return oracle::scaled(x(k), sample_.cone(z, k), power, sample_.cone(given, k));
      };
      EXPECT_LE(error(expected), 8 * rounding_ + 1e-13) << "power " << static_cast<double>(power);
    };
    cones().nt_scaling(x_, z, w, out_);
    expect(0.5, z);
    cones().scaling_product(w, v, out_);
    expect(0.5, v);
    cones().inverse_scaling_product(w, v, out_);
    expect(-0.5, v);
    cones().squared_scaling_product(w, z, out_);
    expect(1, z);
  }

  void all() {
    barrier();
    products();
    margins_and_projection();
    line();
    if (gap_ > 0.1) scaling();
  }

 private:
  Cones<T>& cones() { return sample_.cones; }
  [[nodiscard]] Vector x(std::int64_t k) const { return sample_.cone(x_, k); }
  double error(const std::function<Vector(std::int64_t)>& expected) {
    return sample_.error(std::exchange(out_, sample_.blank()), expected);
  }

  Sample<T> sample_;
  double gap_;
  double scale_;
  std::vector<T> x_;
  std::vector<T> out_;
  double rounding_;
  double tolerance_;
};

template <class T>
class ConeAccuracy : public ::testing::Test {};
TYPED_TEST_SUITE(ConeAccuracy, Reals);

TYPED_TEST(ConeAccuracy, EveryKindOfSizeTogether) {
  Comparison<TypeParam>(every_kind_of_size(), 0.5, 1).all();
}

TYPED_TEST(ConeAccuracy, EachSizeAlone) {
  for (const std::int64_t size :
       {1, 2, 3, 4, 5, 8, 9, 17, 32, 33, 64, 100, 129, 256, 257, 512, 513, 1500, 4096, 4097}) {
    SCOPED_TRACE(size);
    Comparison<TypeParam>(Sizes(3 + 1100 / size, size), 0.5, 1).all();
  }
}

TYPED_TEST(ConeAccuracy, RandomMixtures) {
  unsigned seed = 0;
  for (const std::int64_t longest : {3, 12, 300, 6000}) {
    SCOPED_TRACE(longest);
    Comparison<TypeParam>(random_sizes(longest < 100 ? 500 : 50, longest, ++seed), 0.5, 1).all();
  }
}

TYPED_TEST(ConeAccuracy, NearTheBoundary) {
  for (const double gap : {1e-3, 1e-6, 1e-9, 1e-12}) {
    SCOPED_TRACE(gap);
    if (gap > epsilon<TypeParam>) Comparison<TypeParam>(every_kind_of_size(), gap, 1).all();
  }
}

TYPED_TEST(ConeAccuracy, ExtremeScales) {
  constexpr bool single = std::is_same_v<TypeParam, float>;
  for (const double scale : {single ? 1e-22 : 1e-150, single ? 1e22 : 1e150}) {
    for (const double gap : {0.5, single ? 1e-5 : 1e-12}) {
      SCOPED_TRACE(::testing::Message() << "scale " << scale << ", gap " << gap);
      Comparison<TypeParam>(every_kind_of_size(), gap, scale).all();
    }
  }
}

TEST(ConeRange, SquaresThatDoubleCannotHold) {
  for (const double scale : {1e-290, 1e290}) {
    Comparison<double> comparison(every_kind_of_size(), 1e-6, scale);
    comparison.barrier();
    comparison.products();
    comparison.margins_and_projection();
  }
}

// The longest has more elements than a GPU holds at once, and the others more than its blocks take in a
// round.
TEST(LargeCones, Long) {
  Sizes sizes = random_sizes(60, 200000, 1);
  sizes.insert(sizes.begin() + 30, 2500001);
  Comparison<double> comparison(sizes, 1e-9, 1);
  comparison.barrier();
  comparison.products();
}

TEST(LargeCones, Many) {
  Comparison<double>(Sizes(400003, 3), 0.5, 1).barrier();
  Comparison<float>(random_sizes(150000, 60, 2), 0.5, 1).barrier();
}

}  // namespace
}  // namespace warpsolve::testing
