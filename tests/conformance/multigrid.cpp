// The amg preconditioner, asked for by name.
#include <numeric>
#include <random>

#include "kernels/core/with_scalar.hpp"
#include "tests/conformance/meshes.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const SolveOptions amg{.precondition = Preconditioner::amg};

Configuration down_to(int coarsest) {
  Configuration configuration = Amg::GetParam();
  configuration.overrides.coarsest = coarsest;
  return configuration;
}

/// Signs, or for a complex matrix the powers of i.
Sparse with_phases(const Sparse& a, bool complex) {
  Vector phases = random_vector(a.rows(), true, 4);
  for (Number& phase : phases)
    phase = (phase.real() < 0 ? -1.0 : 1.0) * (complex && phase.imag() < 0 ? Number(0, 1) : 1);
  return phases.asDiagonal() * a * phases.conjugate().asDiagonal();
}

Sparse shuffled(const Sparse& a) {
  Eigen::PermutationMatrix<Eigen::Dynamic> order(a.rows());
  order.setIdentity();
  std::shuffle(order.indices().begin(), order.indices().end(), std::mt19937(a.rows()));
  return order * a * order.transpose();
}

/// Each node links to two earlier ones, mostly among the first, which become hubs. The first is grounded.
Sparse network(int size) {
  Entries entries{{0, 0, 1}};
  const Vector lots = random_vector(size, true, 5);
  for (int i = 1; i < size; ++i) {
    for (const double lot : {lots[i].real(), lots[i].imag()}) {
      const int j = static_cast<int>(std::fmin(std::pow(std::abs(lot), 4), 1) * (i - 1));
      const double weight = 1 << (i + j) % 5;
      entries.insert(entries.end(), {{i, i, weight}, {j, j, weight}, {i, j, -weight}, {j, i, -weight}});
    }
  }
  return assembled(size, size, entries);
}

/// Upwind transport away from the centre, up to a thousand times as fast as diffusion.
Sparse outflow(int side) {
  Entries entries;
  for_each_link(side, [&](int point, int neighbour, bool /*is_upwind*/) {
    const int place = std::abs(point - neighbour) == 1 ? point % side : point / side;
    const int speed = (2 * place - side) * (neighbour > point ? 1 : -1);
    const double link = 1 + 16 * std::max(speed, 0);
    entries.insert(entries.end(), {{point, point, link}, {point, neighbour, -link}});
  });
  hold_edge(entries, side, 1024, [](int) { return 0; });
  return assembled(side * side, side * side, entries);
}

Sparse with_identity_rows(const Sparse& a, int side) {
  Eigen::VectorXd on_edge(a.rows());
  for (int point = 0; point < a.rows(); ++point) on_edge[point] = is_on_edge(point, side) ? 1 : 0;
  const Sparse inside = scaled(1 - on_edge.array(), a, Eigen::VectorXd::Ones(a.rows()));
  return Sparse(inside + diagonal_of({on_edge.begin(), on_edge.end()})).pruned();
}

TEST_P(Amg, IterationsStayNearlyFlatAsTheMeshIsRefined) {
  for (const double drift : {0, 4}) {
    std::vector<std::int64_t> iterations;
    for (const int side : {40, 240}) {
      const Sparse a = transport(side, drift);
      const Summary summary = expect_solved(*prepare(a), a, amg, complex(), 10 * default_tolerance());
      EXPECT_LE(hierarchy_of(summary).operator_complexity, 1.6);
      iterations.push_back(summary.iterations);
    }
    EXPECT_LE(iterations[0], single() ? 14 : 24) << drift;
    EXPECT_LE(iterations[1], iterations[0] + 7) << drift;
  }
}

TEST_P(Amg, NoFamilyNeedsSettings) {
  constexpr int side = 64;
  const Sparse plain = poisson(side);
  const Eigen::VectorXd ones = Eigen::VectorXd::Ones(side * side);
  const Eigen::VectorXd units = random_scales(side * side, 8, 2);
  const double contrast = single() ? 64 : 0x1p20;
  const Vector lots = random_vector(side * side, false, 6);
  const Sparse rough = diffusion(side, [&](int i, int j) {
    return std::ldexp(1, static_cast<int>((single() ? 4 : 7) * lots[(i + 7 * j) % lots.size()].real()));
  });
  const std::vector<std::pair<const char*, Sparse>> families{
      {"a random walk", scaled(rough.diagonal().cwiseAbs().cwiseInverse(), rough, ones)},
      {"other units on each side", scaled(units, plain, random_scales(side * side, 8, 3))},
      {"anisotropic", diffusion(side, [](int i, int j) { return j == i + 1 ? 1 : 0x1p-10; })},
      {"two phases",
       diffusion(side, [&](int i, int) { return (i % side / 5 + i / side / 7) % 3 == 0 ? contrast : 1; })},
      {"penalty", poisson(side, 0x1p90)},
      {"identity rows", with_identity_rows(-4096 * plain, side)},
      {"mixed signs", with_phases(plain, complex())},
      {"shuffled", shuffled(plain)},
      {"units of both sides", scaled(units, plain, units)},
      {"units of the rows", scaled(units, plain, ones)},
      {"units of the columns", scaled(ones, plain, units)},
      {"huge", (single() ? 0x1p100 : 0x1p900) * plain},
      {"tiny", (single() ? 0x1p-100 : 0x1p-900) * plain},
      {"turned", (complex() ? Number(3, 4) : -5) * transport(side, 1)},
      {"outflow", outflow(side)},
      {"network", network(side * side)}};
  for (const auto& [name, a] : families) {
    SCOPED_TRACE(name);
    // In single precision, the sum over a hub's row is off by about the default tolerance.
    const SolveOptions options{
        .tolerance = single() && name == std::string_view("network") ? 3e-5 : default_tolerance(),
        .precondition = Preconditioner::amg};
    const Summary summary = expect_solved(*prepare(a), a, options, complex(), 100 * default_tolerance());
    EXPECT_GT(hierarchy_of(summary).level_sizes.size(), 2);
    EXPECT_LE(summary.iterations, single() ? 30 : 45);
  }
}

TEST_P(Amg, EverySquareMethodTakesIt) {
  const Sparse a = poisson(48);
  const auto subject = prepare(a);
  for_each_method(
      std::array{Method::cg, Method::minres, Method::bicgstab, Method::gmres}, [&](Method method) {
        const SolveOptions options{.method = method, .precondition = Preconditioner::amg};
        EXPECT_LE(expect_solved(*subject, a, options, complex(), 10 * default_tolerance()).iterations, 25);
      });
}

TEST_P(Amg, TheCycleIsLinearHermitianAndDefinite) {
  for (const Sparse& a :
       {with_phases(poisson(40), complex()), network(1500), truss(30, 12, 12), Sparse(-poisson(30))}) {
    const auto subject = prepare(a, down_to(8));
    const Vector u = random_vector(a.rows(), complex(), 1);
    const Vector v = random_vector(a.rows(), complex(), 2);
    const Vector mu = subject->precondition(u, amg);
    const Vector mv = subject->precondition(v, amg);
    EXPECT_LE(std::abs(v.dot(mu) - mv.dot(u)), 1e-5 * std::sqrt(std::abs(u.dot(mu) * v.dot(mv))));
    EXPECT_GT(u.dot(mu).real(), 0);
    EXPECT_LE(relative_error(subject->precondition(u + v, amg), mu + mv), 1e-3);
    const double tiny = single() ? 0x1p-60 : 0x1p-400;
    EXPECT_EQ(subject->precondition(tiny * u, amg) / tiny, mu);
  }
}

TEST_P(Amg, NodesAreDetectedAndRigidMotionsSaveIterations) {
  constexpr int length = 80;
  constexpr int width = 20;
  const Sparse a = truss(length, width, width);
  const auto subject = prepare(a);
  const Summary detected = expect_solved(*subject, a, amg, complex(), 10 * default_tolerance());
  EXPECT_EQ(hierarchy_of(detected).block_size, 2);
  EXPECT_LE(detected.iterations, 90);

  std::vector<Number> modes;
  modes.reserve(3 * a.rows());
  for (int k = 0; k < 2 * a.rows(); ++k) modes.emplace_back(k % 2 == k / a.rows() ? 1 : 0);
  for (const Number element : rotation(length, width)) modes.push_back(element);
  detail::with_scalar(GetParam().scalar, [&]<class T>(T /*scalar*/) {
    std::vector<T> given;
    given.reserve(modes.size());
    for (const Number element : modes) given.push_back(static_cast<detail::RealOf<T>>(element.real()));
    const Summary guided =
        expect_solved(*subject, a, {.near_null = given}, complex(), 10 * default_tolerance());
    EXPECT_LE(guided.iterations, 0.85 * static_cast<double>(detected.iterations));
    given.pop_back();
    EXPECT_THAT(refusal_of([&] { subject->solve(Vector::Ones(a.rows()), {.near_null = given}); }),
                HasSubstr("vectors of 3200"));
  });
}

TEST_P(Amg, NearNullVectorsMayBeManyAndOfAnySize) {
  constexpr int side = 48;
  const Sparse a = poisson(side);
  detail::with_scalar(GetParam().scalar, [&]<class T>(T /*scalar*/) {
    std::vector<T> monomials(8 * side * side);
    for (int k = 0; k < std::ssize(monomials); ++k) {
      const int v = k / (side * side);
      const double value = std::pow(k % side, v % 3) * std::pow(k / side % side, v / 3);
      monomials[k] = static_cast<detail::RealOf<T>>(std::ldexp(value, single() ? -100 : -700));
    }
    const Summary summary =
        expect_solved(*prepare(a), a, {.near_null = monomials}, complex(), 10 * default_tolerance());
    EXPECT_GT(hierarchy_of(summary).level_sizes.size(), 2);
    EXPECT_LE(summary.iterations, 35);
  });
}

TEST_P(Amg, AWideStencilIsOneFieldThoughItsPatternHasNodes) {
  constexpr int side = 48;
  Entries entries;
  for (int i = 0; i < side * side; ++i) {
    entries.emplace_back(i, i, 60);
    for (const auto& [reach, weight] : {std::pair(1, -16.0), std::pair(2, 1.0)}) {
      for (const int j : {i % side >= reach ? i - reach : -1, i - reach * side}) {
        if (j >= 0) entries.insert(entries.end(), {{i, j, weight}, {j, i, weight}});
      }
    }
  }
  const Sparse a = assembled(side * side, side * side, entries);
  const Summary summary = expect_solved(*prepare(a), a, amg, complex(), 10 * default_tolerance());
  EXPECT_EQ(hierarchy_of(summary).block_size, 1);
  EXPECT_LE(summary.iterations, 30);
}

/// Its finest level is large enough to be sampled first.
TEST_P(Amg, AGraphThatWouldFillInIsNotSmoothed) {
  constexpr int size = 120000;
  std::mt19937 lots(size);
  Entries entries{{0, 0, 1}};
  for (int i = 1; i < size; ++i) {
    for (const int j : {i - 1, static_cast<int>(lots() % i)}) {
      const double weight = 1 << lots() % 6;
      entries.insert(entries.end(), {{i, i, weight}, {j, j, weight}, {i, j, -weight}, {j, i, -weight}});
    }
  }
  const Sparse a = assembled(size, size, entries);
  const Summary summary = expect_solved(*prepare(a), a, amg, complex(), 10 * default_tolerance());
  EXPECT_LE(hierarchy_of(summary).operator_complexity, 3);
  EXPECT_LE(summary.iterations, 60);
}

TEST_P(Amg, CoarseningStopsWhereNoLinkIsStrong) {
  std::vector<double> entries(200);
  std::iota(entries.begin(), entries.end(), 1);
  const Sparse dominant = poisson(20) + diagonal_of(std::vector(400, 100.0));
  for (const Sparse& a : {diagonal_of(entries), dominant}) {
    const Summary summary = expect_solved(*prepare(a, down_to(2)), a, amg, complex(), default_tolerance());
    EXPECT_THAT(hierarchy_of(summary).level_sizes, ElementsAre(a.rows()));
    EXPECT_LE(summary.iterations, 5);
  }
}

TEST_P(Amg, TheSameMatrixOrItsNegativeGivesTheSameBits) {
  Configuration deterministic = down_to(4);
  deterministic.options.deterministic = true;
  for (const Sparse& a : {shuffled(poisson(70)), network(6000)}) {
    const Vector b = a * random_vector(a.rows(), complex(), 1);
    const Solution first = prepare(a, deterministic)->solve(b, amg);
    const Solution negative = prepare(Sparse(-a), deterministic)->solve(-b, amg);
    EXPECT_TRUE(prepare(a, deterministic)->solve(b, amg).x == first.x);
    EXPECT_EQ(hierarchy_of(negative.summary).level_sizes, hierarchy_of(first.summary).level_sizes);
    EXPECT_EQ(negative.summary.iterations, first.summary.iterations);
  }
}

TEST_P(Amg, SmallMatricesThatHaveCaughtOthers) {
  const SolveOptions least{.precondition = Preconditioner::amg, .solution = SolutionKind::least_norm};
  for (const int coarsest : {1, 2, 100}) {
    const auto expect = [&](const Sparse& a, const Vector& b, const Vector& right) {
      const auto [summary, x] = prepare(a, down_to(coarsest))->solve(b, least);
      EXPECT_EQ(summary.status, Status::converged) << coarsest;
      EXPECT_LE((x - right).norm(), 30 * default_tolerance() * right.norm())
          << coarsest << ": " << x.transpose();
    };
    expect(matrix_of({{1, -1, 0, 0}, {-1, 2, -1, 0}, {0, -1, 2, -1}, {0, 0, -1, 1}}),
           vector_of({1, 0, 0, -1}), vector_of({1.5, 0.5, -0.5, -1.5}));
    expect(matrix_of({{4, -1, -1, -1}, {-1, 4, 1, -1}, {-1, 1, 4, 0}, {-1, -1, 0, 4}}),
           vector_of({1, 3, 4, 2}), Vector::Ones(4));
    expect(matrix_of({{2, 1}, {1, 0}}), vector_of({4, 1}), vector_of({1, 2}));
    expect(matrix_of({{0, 1}, {2, 0}}), vector_of({3, 4}), vector_of({2, 3}));
    expect(matrix_of({{2, 0, -1}, {0, 0, 0}, {-1, 0, 2}}), vector_of({1, 0, 1}), vector_of({1, 0, 1}));
    expect(Sparse(3, 3), Vector::Zero(3), Vector::Zero(3));
    expect(Sparse(0, 0), {}, {});
  }
}

TEST_P(Amg, NewValuesKeepTheCoarseningWhileItSuits) {
  constexpr int side = 64;
  const Sparse old = poisson(side);
  const Sparse near =
      diffusion(side, [](int i, int j) { return 1024 * (1 + i / 1024.0) + 64 * (j % 5); }, 1024);
  const Sparse far = diffusion(side, [](int i, int j) { return j == i + 1 ? 1 : 0x1p-10; });
  const auto subject = prepare(old);
  const double allowed = 10 * default_tolerance();
  const Summary first = expect_solved(*subject, old, amg, complex(), allowed);
  EXPECT_GT(first.precondition_seconds, 0);
  EXPECT_EQ(expect_solved(*subject, old, amg, complex(), allowed).precondition_seconds, 0);
  for (const Sparse* a : {&near, &old, &far}) {
    subject->replace_values(*a);
    const Summary summary = expect_solved(*subject, *a, amg, complex(), allowed);
    EXPECT_EQ(hierarchy_of(summary).refreshed, a != &far);
    EXPECT_LE(summary.iterations, first.iterations + 6);
  }
}

TEST_P(Amg, ValuesThatCreepAwayGetANewCoarseningInTheEnd) {
  const auto subject = prepare(poisson(48));
  int set_ups = 0;
  for (int step = 0; step <= 24; ++step) {
    const double across = std::ldexp(step % 2 == 0 ? 1 : 0.75, -step / 2);
    const Sparse a = diffusion(48, [&](int i, int j) { return j == i + 1 ? 1 : across; });
    subject->replace_values(a);
    const Summary summary = expect_solved(*subject, a, amg, complex(), 10 * default_tolerance());
    set_ups += hierarchy_of(summary).refreshed ? 0 : 1;
    EXPECT_LE(summary.iterations, 45) << step;
  }
  EXPECT_GT(set_ups, 1);
  EXPECT_LT(set_ups, 12);
}

TEST_P(Amg, SeveralRightHandSidesAreAsOneByOne) {
  Configuration sharing = GetParam();
  sharing.overrides.always_share = true;
  for (const Sparse& a : {poisson(40), transport(40, 2)}) {
    const auto subject = prepare(a, sharing);
    std::vector<Vector> b;
    b.reserve(7);
    for (int k = 0; k < 7; ++k)
      b.emplace_back((k == 3 ? 0 : std::ldexp(1, 9 * k)) * (a * random_vector(a.rows(), complex(), k)));
    const std::vector<Solution> together = subject->solve_many(b, amg);
    for (int k = 0; k < 7; ++k) {
      const Solution alone = subject->solve(b[k], amg);
      EXPECT_EQ(together[k].summary.status, Status::converged);
      EXPECT_LE(std::abs(together[k].summary.iterations - alone.summary.iterations), 1);
      EXPECT_LE((together[k].x - alone.x).norm(), 300 * default_tolerance() * alone.x.norm());
    }
  }
}

TEST_P(Amg, AnIslandThatSinglePrecisionCannotSeeGetsDouble) {
  constexpr int side = 48;
  const auto is_inside = [](int i) { return std::abs(i % side - 24) < 9 && std::abs(i / side - 24) < 9; };
  const Sparse a = diffusion(side, [&](int i, int j) { return is_inside(i) && is_inside(j) ? 0x1p30 : 1; });
  const Vector b = random_vector(a.rows(), complex(), 1);
  const SolveOptions brief{.iterations = 2, .precondition = Preconditioner::amg};
  EXPECT_EQ(hierarchy_of(prepare(a)->solve(b, brief).summary).single_precision, single());
  EXPECT_TRUE(hierarchy_of(prepare(poisson(side))->solve(b, brief).summary).single_precision);
}

TEST_P(Amg, WhatItCannotServeIsRefused) {
  const auto subject = prepare(poisson(5));
  const auto refusal = [&](SolveOptions options) {
    options.precondition = Preconditioner::amg;
    return refusal_of([&] { subject->solve(Vector::Ones(25), options); });
  };
  const std::vector<double> ones(25, 1);
  EXPECT_THAT(refusal({.method = Method::lsmr, .near_null = ones}), HasSubstr("are for A x = b"));
  EXPECT_THAT(refusal({.l1 = 1}), HasSubstr("needs a Krylov method"));
  EXPECT_THAT(refusal({.block_size = 2}), HasSubstr("does not divide"));
}

}  // namespace
}  // namespace warpsolve::testing
