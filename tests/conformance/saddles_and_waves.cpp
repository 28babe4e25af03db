// Indefinite systems that multigrid serves only inside a block preconditioner, or on a shifted matrix.
#include "tests/conformance/inverses.hpp"

namespace warpsolve::testing {
namespace {

/// [K, B^H; B, -stabilised I], in no order. B is a divergence on the grid's links, less the fixed points'.
Sparse saddle(const Sparse& k, int side, double stabilised = 0, int fixed = 1) {
  const Sparse b = Sparse(differences(side).adjoint()).bottomRows(side * side - fixed);
  Entries entries;
  add_block(entries, k, 0, 0);
  add_block(entries, b, k.rows(), 0);
  add_block(entries, b.adjoint(), 0, k.rows());
  if (stabilised > 0) add_block(entries, -stabilised * identity(b.rows()), k.rows(), k.rows());
  const auto size = static_cast<int>(k.rows() + b.rows());
  const auto place = [&](int i) { return static_cast<int>(i * 100003LL % size); };
  for (auto& entry : entries) entry = {place(entry.row()), place(entry.col()), entry.value()};
  return assembled(size, size, entries);
}

/// Between parallel links of the grid that lie side by side, with a drift that is differenced upwind.
Sparse viscosity(int side, double drift) {
  std::vector<std::array<int, 2>> links(static_cast<std::size_t>(side) * side, {-1, -1});
  int count = 0;
  for_each_link(side, [&](int point, int neighbour, bool is_upwind) {
    if (is_upwind) links[point].at(point - neighbour == 1 ? 0 : 1) = count++;
  });
  Entries entries;
  for (int i = 0; i < count; ++i) entries.emplace_back(i, i, 4 + 2 * drift);
  for_each_link(side, [&](int point, int neighbour, bool is_upwind) {
    for (const int axis : {0, 1}) {
      if (links[point].at(axis) >= 0 && links[neighbour].at(axis) >= 0)
        entries.emplace_back(links[point].at(axis), links[neighbour].at(axis), is_upwind ? -1 - drift : -1);
    }
  });
  return assembled(count, count, entries);
}

TEST_P(Inverses, SaddlePointsAreFoundInAnyOrder) {
  constexpr int side = 64;
  const Eigen::VectorXd resistances = random_scales(Eigen::Index{2} * side * (side - 1), 3, 1);
  const std::vector<std::pair<const char*, Sparse>> families{
      {"Stokes", saddle(viscosity(side, 0), side)},
      {"stabilised", saddle(viscosity(side, 0), side, 0.125)},
      {"negated", -saddle(viscosity(side, 0), side)},
      {"Oseen", saddle(viscosity(side, 0x1p-5), side)},
      {"Darcy", saddle(diagonal_of({resistances.begin(), resistances.end()}), side)}};
  for (const auto& [name, a] : families) {
    SCOPED_TRACE(name);
    const Vector b = a * random_vector(a.cols(), complex(), 1);
    const auto subject = prepare(a);
    const auto [summary, x] = subject->solve(b, {.precondition = Preconditioner::amg});
    EXPECT_EQ(summary.status, Status::converged);
    EXPECT_GT(hierarchy_of(summary).level_sizes.size(), 2);
    EXPECT_LE(summary.iterations, 200);
    EXPECT_LE((b - a * x).norm(), default_tolerance() * b.norm());
  }
}

TEST_P(Inverses, ASaddlePointNeedsNoOptions) {
  if (single()) GTEST_SKIP() << "the plain method reaches single precision first";
  const Sparse a = saddle(viscosity(128, 0), 128);
  const auto subject = prepare(a);
  const Vector right = random_vector(a.cols(), complex(), 1);
  const Summary summary = expect_found(*subject, a, right, {}, 1e-5);
  EXPECT_EQ(summary.method, Method::minres);
  EXPECT_EQ(summary.precondition, Preconditioner::amg);
  EXPECT_LE(expect_found(*subject, a, right, {}, 1e-5).iterations, 250);
}

TEST_P(Inverses, AnEnclosedFlowGetsThePressureOfLeastNorm) {
  if (single()) GTEST_SKIP() << "the plain method reaches single precision first";
  const Sparse a = saddle(viscosity(128, 0), 128, 0, 0);
  const Vector right = a * random_vector(a.cols(), complex(), 1);
  EXPECT_EQ(expect_found(*prepare(a), a, right, {}, 1e-5).precondition, Preconditioner::amg);
}

TEST_P(Inverses, DampedWavesTakeMultigridWhicheverWayTheyTurn) {
  if (!complex()) GTEST_SKIP() << "their damping is imaginary";
  constexpr int side = 100;
  for (const double loss : {0x1p-6, -0x1p-6}) {
    const Sparse a = poisson(side) - Number(0.25, loss) * identity(Eigen::Index{side} * side);
    const Summary summary = expect_found(*prepare(a), a, random_vector(a.cols(), true, 1),
                                         {.precondition = Preconditioner::amg}, single() ? 1e-2 : 1e-7);
    EXPECT_GT(hierarchy_of(summary).level_sizes.size(), 2);
    EXPECT_LE(summary.iterations, 250);
  }
}

}  // namespace
}  // namespace warpsolve::testing
