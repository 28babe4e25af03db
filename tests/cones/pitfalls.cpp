// Small cases with known answers, and bad input.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "tests/cones/samples.hpp"

namespace warpsolve::testing {
namespace {

template <class T>
class ConePitfalls : public ::testing::Test {
 protected:
  static Cones<T> one_cone(std::size_t size) { return Cones<T>::uniform(1, size, options_under_test()); }
  static double step(const std::vector<T>& x, const std::vector<T>& d) {
    return one_cone(x.size()).max_step(x, d);
  }
};
TYPED_TEST_SUITE(ConePitfalls, Reals);

TYPED_TEST(ConePitfalls, AWorkedExample) {
  using Flat = std::vector<TypeParam>;
  auto cones = this->one_cone(3);
  const Flat x{5, 3, 0};
  Flat out(3);
  EXPECT_NEAR(cones.barrier(x, {.gradient = out}).total, -2.772589, 1e-6);
  EXPECT_EQ(out, (Flat{-0.625, 0.375, 0}));
  const std::vector<Flat> hessian{{0.265625, -0.234375, 0}, {-0.234375, 0.265625, 0}, {0, 0, 0.125}};
  for (int column = 0; column < 3; ++column) {
    Flat unit(3);
    unit[column] = 1;
    cones.hessian_product(x, unit, out);
    EXPECT_EQ(out, hessian[column]);
  }
}

TYPED_TEST(ConePitfalls, LargestSteps) {
  EXPECT_DOUBLE_EQ(this->step({5, 3, 0}, {0, 0, 1}), 4);
  EXPECT_DOUBLE_EQ(this->step({3, 0}, {-2, 0}), 1.5);
  EXPECT_DOUBLE_EQ(this->step({2, 1}, {-1, 1}), 0.5);
  EXPECT_DOUBLE_EQ(this->step({1, 1}, {0, -1}), 2);
  EXPECT_EQ(this->step({2, 1}, {1, 1}), infinity);
  EXPECT_EQ(this->step({7, 1, 2}, {5, 3, 4}), infinity);
  EXPECT_EQ(this->step({2, 1}, {0, 0}), infinity);
  EXPECT_DOUBLE_EQ(this->step({3}, {-2}), 1.5);
  EXPECT_EQ(this->step({1, 1, 0}, {0, 0, 1}), 0) << "along a tangent";
  EXPECT_DOUBLE_EQ(this->step({5, 3, 4}, {-5, -3, -4}), 1) << "down the boundary";
  EXPECT_EQ(this->step({0, 0}, {1, 1}), infinity) << "from the apex";
  EXPECT_EQ(this->step({0, 0}, {1, 2}), 0);
  EXPECT_EQ(this->step({1, 2}, {1, 0}), 0) << "from outside";
  EXPECT_TRUE(std::isnan(this->step({2, 1}, {1, std::nanf("")})));
}

TEST(ConeSteps, ARayNearTheApexKeepsItsDigits) {
  Sample<double> sample(every_kind_of_size());
  const std::vector<double> x = sample.interior();
  EXPECT_NEAR(sample.cones.max_step(x, combined(-0.3, x, 0, x)), 1 / 0.3, 1e-14);
}

// Small whole numbers meet every degenerate case exactly: tangents, boundary rays and the apex.
TEST(ConeSteps, EveryRayOnASmallGridMatchesBisection) {
  auto cones = Cones<double>::uniform(1, 3, options_under_test());
  const auto point = [](int code) {
    const int head = code / 25 - 2;
    const int first = code / 5 % 5 - 2;
    return std::vector<double>{1.0 * head, 1.0 * first, code % 5 - 2.0};
  };
  const auto widened = [](const std::vector<double>& x) { return oracle::Vector{x[0], x[1], x[2]}; };
  for (int start = 0; start < 150; ++start) {
    if (oracle::margin(widened(point(start))) < 0) continue;
    for (int direction = 0; direction < 150; ++direction) {
      const double step = cones.max_step(point(start), point(direction));
      const oracle::Real expected = oracle::max_step(widened(point(start)), widened(point(direction)));
      // Along a tangent, bisection finds only half the digits.
      ASSERT_TRUE(step == expected || std::fabs(step - expected) < 1e-8)
          << start << ", " << direction << ": " << step;
    }
  }
}

TEST(ConeSteps, ARayDownTheBoundaryReachesTheApex) {
  auto cones = Cones<double>::uniform(1, 3, options_under_test());
  for (int a = 1; a <= 12; ++a) {
    for (int b = 1; b <= 12; ++b) {
      ASSERT_DOUBLE_EQ(
          cones.max_step(std::vector{5.0 * a, 3.0 * a, 4.0 * a}, std::vector{-5.0 * b, -3.0 * b, -4.0 * b}),
          1.0 * a / b);
    }
  }
}

TEST(ConeSteps, TinyPointsAndDirectionsGiveTheSameStep) {
  auto cones = Cones<double>::uniform(1, 2, options_under_test());
  constexpr double tiny = 0x1p-990;
  EXPECT_DOUBLE_EQ(cones.max_step(std::vector{tiny, 0.0}, std::vector{tiny, tiny * (1 + 0x1p-40)}), 0x1p40);
}

TEST(ConeShifts, APointFarOutsideGetsTheWholeMargin) {
  std::vector x{-1e17, 5.0};
  Cones<double>::uniform(1, 2, options_under_test()).shift_inside(x);
  EXPECT_EQ(x, (std::vector{6.0, 5.0}));
}

TEST(ConeProducts, APointNearTheBoundaryMayBeItsOwnOperand) {
  auto cones = Cones<double>::uniform(1, 3, options_under_test());
  const std::vector x{std::hypot(0.3, 0.7) * (1 + 1e-12), 0.3, 0.7};
  std::vector<double> out(3);
  std::vector<double> gradient(3);
  cones.jordan_divide(x, x, out);
  EXPECT_EQ(out, (std::vector{1.0, 0.0, 0.0}));
  cones.gradient(x, gradient);
  cones.hessian_product(x, x, out);
  for (int k = 0; k < 3; ++k) EXPECT_NEAR(out[k] / gradient[k], -1, 1e-14);
}

TEST(ConeSteps, ADirectionJustOutsideGivesALongFiniteStep) {
  auto cones = Cones<double>::uniform(1, 2, options_under_test());
  EXPECT_DOUBLE_EQ(cones.max_step(std::vector{3.0, 1.0}, std::vector{1.0, 1 + 0x1p-50}), 0x1p51);
}

TYPED_TEST(ConePitfalls, DeterminantsThatCancelAreExact) {
  using Flat = std::vector<TypeParam>;
  EXPECT_DOUBLE_EQ(this->one_cone(2).barrier(Flat{10001, 10000}).total, -std::log(20001));
  // The tail is root^2 equal elements, so det = (root e + 1)^2 - (root e)^2.
  for (const std::int64_t root : {3, 15, 60, 300}) {
    const double element = std::floor(0.7 / epsilon<TypeParam> / root);
    Flat x(root * root + 1, static_cast<TypeParam>(element));
    x[0] = static_cast<TypeParam>(root * element + 1);
    auto cones = this->one_cone(x.size());
    EXPECT_NEAR(cones.barrier(x).total, -std::log(2 * root * element + 1), 1e-7) << root;
  }
}

TYPED_TEST(ConePitfalls, ConesOutsideAreCountedAndSpoilNoOthers) {
  using T = TypeParam;
  Sample<T> sample(every_kind_of_size());
  const std::vector<T> inside = sample.interior();
  std::vector<T> x = inside;
  const Sizes spoiled{4, 5, 7, 9, 12, 15};
  x[sample.start(4)] *= -1;  // Its determinant is still positive.
  std::copy_n(std::vector<T>{5, 3, 0, -4, 0}.begin(), 5, &x[sample.start(5)]);
  x[sample.start(7)] = std::numeric_limits<T>::infinity();
  x[sample.start(9) + 1] = std::numeric_limits<T>::max();
  x[sample.start(12)] = 0;
  std::memset(&x[sample.start(16) - 1], 0xff, sizeof(T));

  std::vector<T> values(sample.cones.count());
  std::vector<T> gradient(x.size());
  const BarrierValue result = sample.cones.barrier(x, {values, gradient});
  EXPECT_EQ(result.total, infinity);
  EXPECT_EQ(result.outside, 6);
  EXPECT_EQ(result.first_outside, 4);
  std::vector<std::vector<T>> outputs(6, gradient);
  sample.cones.hessian_product(x, inside, outputs[1]);
  sample.cones.inverse_hessian_product(x, inside, outputs[2]);
  sample.cones.jordan_divide(x, inside, outputs[3]);
  sample.cones.nt_scaling(inside, x, outputs[4], outputs[5]);
  for (std::int64_t k = 0; k < sample.cones.count(); ++k) {
    const bool outside = std::ranges::binary_search(spoiled, k);
    EXPECT_EQ(values[k] == infinity, outside) << k;
    for (const std::vector<T>& output : outputs) {
      EXPECT_TRUE(std::all_of(output.begin() + sample.start(k), output.begin() + sample.start(k + 1),
                              [&](T element) { return std::isnan(element) == outside; }))
          << k;
    }
  }
  EXPECT_TRUE(std::isnan(sample.cones.margin(x)));
  EXPECT_EQ(sample.cones.max_step(x, inside), 0);
  EXPECT_EQ(this->one_cone(3).barrier(std::vector<T>{-5, 3, 0}).outside, 1);
}

TYPED_TEST(ConePitfalls, AShiftIsNotLostInRounding) {
  Sample<TypeParam> sample(every_kind_of_size());
  auto x = sample.random(1e30);
  sample.cones.shift_inside(x);
  EXPECT_EQ(sample.cones.barrier(x).outside, 0);
  EXPECT_GE(sample.cones.margin(x), 1);
}

TEST(ConeInput, NoConesAtAll) {
  Cones<double> cones(Sizes{}, options_under_test());
  std::vector<double> x;
  const BarrierValue result = cones.barrier(x, {x, x});
  EXPECT_EQ(result.total, 0);
  EXPECT_EQ(result.first_outside, -1);
  EXPECT_EQ(cones.max_step(x, x), infinity);
  EXPECT_EQ(cones.margin(x), infinity);
}

TEST(ConeInput, BadSizesAndOptionsAreRefused) {
  const ConeOptions options = options_under_test();
  EXPECT_TRUE(refuses([&] { Cones<float>(Sizes{3, 0}, options); }, "sizes[1] is 0"));
  EXPECT_TRUE(refuses([&] { Cones<float>(Sizes{3, INT64_MAX}, options); }, "add up to more than"));
  EXPECT_TRUE(refuses([&] { (void)Cones<float>::uniform(-1, 3, options); }, "number of cones is -1"));
  EXPECT_TRUE(refuses([&] { (void)Cones<float>::uniform(3, 0, options); }, "size is 0"));
  EXPECT_TRUE(refuses([&] { (void)Cones<float>::uniform(INT64_MAX, 4, options); }, "add up to more than"));
  EXPECT_TRUE(refuses([&] { Cones<float>(Sizes{3}, {.backend = Backend::cusparse}); }, "use cuda"));
  EXPECT_TRUE(refuses([&] { Cones<float>(Sizes{3}, {.threads = -1}); }, "threads"));
}

TEST(ConeInput, BadOperandsAreRefusedAndNothingIsWritten) {
  using Flat = std::vector<double>;
  auto cones = Cones<double>::uniform(2, 2, options_under_test());
  const Flat before{2, 1, 3, 1, 7};
  Flat memory = before;
  const auto part = [&](std::size_t first, std::size_t count) {
    return std::span(memory).subspan(first, count);
  };
  const auto x = part(0, 4);
  Flat none;
  EXPECT_TRUE(refuses([&] { cones.barrier(memory); }, "x has 5 elements, but the cones' sizes add up to 4"));
  EXPECT_TRUE(refuses([&] { cones.barrier(x, {.gradient = none}); }, "gradient has 0 elements"));
  EXPECT_TRUE(refuses([&] { cones.barrier(x, {.values = none}); }, "there are 2 cones"));
  EXPECT_TRUE(refuses([&] { cones.barrier(x, {.values = part(0, 2)}); }, "values overlaps x"));
  EXPECT_TRUE(refuses([&] { cones.project(x, part(1, 4)); }, "without being the same array"));
  EXPECT_TRUE(refuses([&] { cones.nt_scaling(x, x, x, x); }, "lambda overlaps scaling"));
  EXPECT_TRUE(refuses([&] { cones.barrier_along(x, x, Flat{1, 2}, part(4, 1)); }, "there are 2 steps"));
  EXPECT_TRUE(refuses([&] { cones.barrier_along(x, x, Flat{infinity}, part(4, 1)); }, "steps[0] is inf"));
  EXPECT_TRUE(refuses([&] { cones.shift_inside(x, 0); }, "must be positive"));
  EXPECT_TRUE(refuses([&] { cones.margin(x, DeviceSpan<double>()); }, "it must have 1"));
  EXPECT_TRUE(refuses([&] { cones.fill_identity(DeviceSpan<double>(nullptr, 4)); }, "null pointer"));
  EXPECT_TRUE(refuses([&] { cones.fill_identity(DeviceSpan(x.data(), 4)); }, "memory"));
  EXPECT_EQ(memory, before);

  const Cones<double> moved = std::move(cones);
  EXPECT_EQ(moved.length(), 4);
  EXPECT_TRUE(refuses([&] { cones.barrier(x); }, "moved from"));  // NOLINT(bugprone-use-after-move)
}

}  // namespace
}  // namespace warpsolve::testing
