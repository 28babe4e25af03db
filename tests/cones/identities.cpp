// What the operations must say of one another.
#include <cmath>

#include "tests/cones/samples.hpp"

namespace warpsolve::testing {
namespace {

using oracle::Vector;
using Flat = std::vector<double>;

class ConeIdentities : public ::testing::Test {
 protected:
  Sample<double> sample{every_kind_of_size()};
  Cones<double>& cones = sample.cones;
  Flat x = sample.interior();
  Flat v = sample.random();
  Flat out = sample.blank();
  Flat other = sample.blank();
};

TEST_F(ConeIdentities, TheBarrierIsLogarithmicallyHomogeneous) {
  cones.gradient(x, other);
  for (std::int64_t k = 0; k < cones.count(); ++k)
    EXPECT_NEAR(oracle::dot(sample.cone(other, k), sample.cone(x, k)), -2, 1e-14);
  cones.hessian_product(x, x, out);
  EXPECT_LE(sample.error(out, combined(-1, other, 0, other)), 1e-13);
}

TEST_F(ConeIdentities, DerivativesMatchFiniteDifferences) {
  constexpr double h = 1e-6;
  Flat ahead(cones.count());
  Flat behind(cones.count());
  cones.barrier(combined(1, x, h, v), {.values = ahead, .gradient = out});
  cones.barrier(combined(1, x, -h, v), {.values = behind, .gradient = other});
  const Flat curvature = combined(0.5 / h, out, -0.5 / h, other);
  cones.gradient(x, out);
  for (std::int64_t k = 0; k < cones.count(); ++k) {
    EXPECT_NEAR(oracle::dot(sample.cone(out, k), sample.cone(v, k)), (ahead[k] - behind[k]) / (2 * h), 1e-7);
  }
  cones.hessian_product(x, v, out);
  EXPECT_LE(sample.error(out, curvature), 1e-7);
}

TEST_F(ConeIdentities, InversesUndoInPlace) {
  out = v;
  cones.hessian_product(x, out, out);
  cones.inverse_hessian_product(x, out, out);
  EXPECT_LE(sample.error(out, v), 1e-13);
  other = x;
  cones.jordan_product(other, v, other);
  cones.jordan_divide(x, other, other);
  EXPECT_LE(sample.error(other, v), 1e-13);
}

TEST_F(ConeIdentities, TheHalfConventionHalvesTheBarrier) {
  ConeOptions options = options_under_test();
  options.convention = BarrierConvention::half_log;
  Cones<double> half(every_kind_of_size(), options);
  const double total = cones.barrier(x, {.gradient = other}).total;
  EXPECT_EQ(half.barrier(x, {.gradient = out}).total, total / 2);
  EXPECT_EQ(out, combined(0.5, other, 0, other));
  Flat along(1);
  half.barrier_along(x, v, Flat{0}, along);
  EXPECT_NEAR(along[0], total / 2, 1e-12);
  cones.hessian_product(x, v, other);
  half.hessian_product(x, v, out);
  EXPECT_EQ(out, combined(0.5, other, 0, other));
  half.inverse_hessian_product(x, out, out);
  EXPECT_LE(sample.error(out, v), 1e-13);
}

TEST_F(ConeIdentities, ALineSearchOfAnyLengthMatchesTheBarrier) {
  const double longest = cones.max_step(x, v);
  Flat steps;
  for (int k = 0; k < 19; ++k) steps.push_back(longest * (1.13 - 0.06 * k));
  Flat totals(steps.size());
  cones.barrier_along(x, v, steps, totals);
  for (std::size_t k = 0; k < steps.size(); ++k) {
    const double expected = cones.barrier(combined(1, x, steps[k], v)).total;
    EXPECT_EQ(std::isinf(expected), steps[k] > longest);
    EXPECT_TRUE(totals[k] == expected || std::fabs(totals[k] - expected) < 1e-11) << "step " << k;
  }
  // From outside, too.
  cones.barrier_along(v, combined(1, x, -1, v), Flat{0, 1}, std::span(totals).first(2));
  EXPECT_EQ(totals[0], infinity);
  EXPECT_NEAR(totals[1], cones.barrier(x).total, 1e-11);
}

TEST_F(ConeIdentities, ScalingMapsBothPointsToLambda) {
  for (const double gap : {0.5, 1e-6, 1e-12}) {
    SCOPED_TRACE(gap);
    // As at the end of a solve: both near the boundary, and nearly complementary.
    const Flat s = sample.interior(gap);
    Flat z = combined(-3, s, 0, s);
    for (std::int64_t k = 0; k < cones.count(); ++k) z[sample.start(k)] *= -(1 + gap);
    Flat w = s;
    Flat lambda = z;
    cones.nt_scaling(w, lambda, w, lambda);
    for (std::int64_t k = 0; k < cones.count(); ++k) {
      const Vector l = sample.cone(lambda, k);
      EXPECT_NEAR(oracle::dot(l, l) / oracle::dot(sample.cone(s, k), sample.cone(z, k)), 1,
                  1e-14 + 0x1p-60 / gap);  // The oracle has 64 bits at least.
    }
    // W has the condition number 1 / gap.
    const double allowed = 200 * epsilon<double> / gap;
    cones.scaling_product(w, z, out);
    EXPECT_LE(sample.error(out, lambda), allowed);
    cones.inverse_scaling_product(w, s, out);
    EXPECT_LE(sample.error(out, lambda), allowed);
    cones.scaling_product(w, lambda, out);
    EXPECT_LE(sample.error(out, s), allowed * std::sqrt(gap));
    cones.inverse_scaling_product(w, lambda, out);
    EXPECT_LE(sample.error(out, z), allowed * std::sqrt(gap));
  }
}

TEST_F(ConeIdentities, TheStoredScalingIsAsDocumented) {
  cones.nt_scaling(x, sample.interior(), other, out);
  cones.squared_scaling_product(other, v, out);
  const auto from_parts = [&](std::int64_t k) -> Vector {
    Vector w = sample.cone(other, k);
    const oracle::Real eta = w[0];
    w[0] = std::hypot(1, oracle::tail_norm(w));
    Vector minus_jv = sample.cone(v, k);
    minus_jv[0] *= -1;
    return eta * eta * (2 * oracle::dot(w, sample.cone(v, k)) * w + minus_jv);
  };
  EXPECT_LE(sample.error(out, from_parts), 1e-13);
}

TEST_F(ConeIdentities, TheIdentityIsInsideAndNeutral) {
  cones.fill_identity(other);
  EXPECT_EQ(cones.margin(other), 1);
  EXPECT_EQ(cones.barrier(other).total, 0);
  cones.jordan_product(other, v, out);
  EXPECT_EQ(out, v);
}

TEST_F(ConeIdentities, ProjectionsOfOppositesSplitAVector) {
  cones.project(v, out);
  cones.project(combined(-1, v, 0, v), other);
  EXPECT_LE(sample.error(combined(1, out, -1, other), v), 1e-14);
  cones.project(x, out);
  EXPECT_EQ(out, x);
}

TEST_F(ConeIdentities, AShiftAddsTheLeastMultipleOfTheIdentity) {
  cones.fill_identity(other);
  out = v;
  cones.shift_inside(out, 0.25);
  EXPECT_NEAR(cones.margin(out), 0.25, 1e-12);
  EXPECT_LE(sample.error(out, combined(1, v, 0.25 - cones.margin(v), other)), 1e-15);
  other = out;
  cones.shift_inside(out, 0.125);
  EXPECT_EQ(out, other);
}

}  // namespace
}  // namespace warpsolve::testing
