// Every layout against Eigen, on shapes that sit on either side of its thresholds and on random ones.
#include <map>
#include <numeric>
#include <random>

#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

// More than one graph's worth, and not a whole number of them.
constexpr int iterations = 19;

constexpr int krylov_iterations = 3;

/// LSQR's iterate with weights and damping, which takes every part of a sweep that Landweber leaves out.
Vector weighted_lsqr(const Sparse& a, const Vector& b, const Eigen::VectorXd& weights, double damp) {
  const Sparse rows = scaled(weights.cwiseSqrt(), a, Eigen::VectorXd::Ones(a.cols()));
  const auto stacked = [&](const Vector& top, const Vector& bottom) {
    return (Vector(a.rows() + a.cols()) << top, bottom).finished();
  };
  const Vector target = b.array() * weights.array().sqrt();
  return best_in_krylov_space([&](const Vector& v) -> Vector { return rows.adjoint() * Vector(rows * v); },
                              rows.adjoint() * target, krylov_iterations,
                              [&](const Vector& v) { return stacked(rows * v, damp * v); },
                              stacked(target, Vector::Zero(a.cols())));
}

struct Case {
  Case(std::string case_name, const Sparse& matrix, bool complex)
      : name(std::move(case_name)),
        a(matrix),
        b(random_vector(a.rows(), complex, 1)),
        v(random_vector(a.cols(), complex, 2)),
        product(a * v),
        adjoint_product(a.adjoint() * b),
        norm(spectral_norm(a, 30)),
        step(norm > 0 ? 0.5 / (norm * norm) : 1),
        x(landweber(a, b, step, 0.5, iterations)),
        residual(b - a * x),
        normal_residual_norm(Vector(a.adjoint() * residual).norm()),
        weights(random_scales(a.rows(), 2, 3)),
        krylov_x(weighted_lsqr(a, b, weights, norm / 2)) {}

  std::string name;
  Sparse a;
  Vector b;
  Vector v;
  Vector product;
  Vector adjoint_product;
  double norm;
  double step;
  Vector x;
  Vector residual;
  double normal_residual_norm;
  Eigen::VectorXd weights;
  Vector krylov_x;
};

std::vector<int> run_of(int first, int count) {
  std::vector<int> offsets(count);
  std::iota(offsets.begin(), offsets.end(), first);
  return offsets;
}

std::vector<Case> awkward_cases(bool complex) {
  std::vector<Case> cases;
  const auto add = [&](const std::string& name, int rows, int cols, const std::function<int(int)>& length) {
    cases.emplace_back(name, random_rows(rows, cols, length, complex, cases.size()), complex);
  };
  const auto even = [&](int rows, int cols, int length) {
    add(std::to_string(rows) + " x " + std::to_string(cols) + ", rows of " + std::to_string(length), rows,
        cols, [=](int /*row*/) { return length; });
  };
  const auto banded = [&](int rows, int cols, const std::vector<int>& offsets) {
    cases.emplace_back(std::to_string(offsets.size()) + " diagonals",
                       random_diagonals(rows, cols, offsets, complex, 5), complex);
  };
  for (const auto& [rows, cols] :
       {std::pair{1, 1}, {1, 300}, {300, 1}, {7, 127}, {8, 128}, {9, 129}, {65, 1024}, {33, 1025}}) {
    even(rows, cols, cols - cols / 4);
  }
  for (const int length : {1, 6, 7, 16, 17, 256, 257, 511, 512, 513}) even(70, 600, length);
  add("empty rows and columns", 500, 4000,
      [](int row) { return row % 3 == 1 && row > 130 && row < 400 ? 5 : 0; });
  add("one huge row", 300, 9000, [](int row) { return row == 77 ? 9000 : 3; });
  add("uneven rows", 2000, 3000, [](int row) { return 500 / (1 + row * 7919 % 2000) + row % 2; });
  cases.emplace_back("one huge column", Sparse(cases[cases.size() - 2].a.adjoint()), complex);
  banded(1000, 1000, {-32, -1, 0, 1, 32});
  banded(2500, 2450, {-333, -37, -1, 0, 1, 37, 400});
  banded(300, 470, {-45, -1, 0, 1, 45});
  banded(470, 300, {-31, -1, 0, 1, 31});
  add("columns far apart", 40, 500000, [](int row) { return row; });
  banded(700, 450, {-600, -2, -1, 0, 1, 2, 440});
  banded(33, 2000, {0, 1, 1980, 1990});
  for (const int count : {9, 10, 32, 33}) banded(257, 270, run_of(-4, count));
  return cases;
}

std::vector<Case> large_cases(bool complex) {
  std::vector<Case> cases;
  const auto add = [&](const std::string& name, int rows, int cols, int length) {
    cases.emplace_back(
        name, random_rows(rows, cols, [=](int row) { return length + row % 3; }, complex, 8), complex);
  };
  add("several strips of x", 200, 70000, 400);
  add("too wide to stage", 9000, 200000, 7);
  add("very tall", 360000, 300, 0);
  add("several panels a block", 12000, 3000, 20);
  add("many tiles", 1100, 2300, 120);
  add("tall tiles", 2500, 200, 60);
  cases.emplace_back("long diagonals",
                     random_diagonals(170001, 169000, {-2500, -700, -1, 0, 1, 700, 2500}, complex, 8),
                     complex);
  return cases;
}

std::vector<Case> random_cases(bool complex) {
  std::mt19937 random(2024);
  const auto up_to = [&](int bits) { return 1 + static_cast<int>(random() % (2U << (random() % bits))); };
  std::vector<Case> cases;
  for (unsigned seed = 0; seed < 16; ++seed) {
    const int rows = up_to(11);
    const int cols = up_to(11);
    const int longest = up_to(7);
    const auto length = [&](int /*row*/) { return static_cast<int>(random() % (longest + 1)); };
    cases.emplace_back("seed " + std::to_string(seed), random_rows(rows, cols, length, complex, seed),
                       complex);
  }
  cases.emplace_back("random band", random_diagonals(up_to(11), up_to(11), run_of(-2, 6), complex, 3),
                     complex);
  return cases;
}

const std::vector<Case>& cached(std::vector<Case> (*make)(bool), bool complex) {
  static std::map<std::pair<decltype(make), bool>, std::vector<Case>> cache;
  std::vector<Case>& cases = cache[{make, complex}];
  if (cases.empty()) cases = make(complex);
  return cases;
}

void expect_agreement(Subject& subject, const Case& right, double epsilon) {
  SCOPED_TRACE(right.name);
  const double allowed = 300 * epsilon;
  EXPECT_LE(relative_error(subject.multiply(right.v, false), right.product), allowed);
  EXPECT_LE(relative_error(subject.multiply(right.b, true), right.adjoint_product), allowed);
  const auto [summary, x] =
      subject.solve(right.b, {.iterations = iterations, .step = right.step, .momentum = 0.5});
  EXPECT_EQ(summary.status, Status::completed);
  EXPECT_EQ(summary.iterations, iterations);
  EXPECT_LE(relative_error(x, right.x), allowed);
  EXPECT_NEAR(summary.solution_norm, right.x.norm(), allowed * right.x.norm());
  EXPECT_NEAR(summary.residual_norm, right.residual.norm(), allowed * right.b.norm());
  EXPECT_NEAR(summary.normal_residual_norm, right.normal_residual_norm,
              allowed * right.norm * right.b.norm());
  EXPECT_NEAR(subject.matrix_norm(), right.norm, 0.06 * right.norm);
  const Reals weights(right.weights, epsilon > 1e-10);
  const SolveOptions lsqr{.method = Method::lsqr,
                          .iterations = krylov_iterations,
                          .damp = right.norm / 2,
                          .weights = weights.weights()};
  EXPECT_LE(relative_error(subject.solve(right.b, lsqr).x, right.krylov_x), 30 * allowed);
}

TEST_P(Conformance, AwkwardShapesMatchEigen) {
  int held = 0;
  for (const Case& right : cached(awkward_cases, complex())) {
    if (const auto subject = prepare_if_held(right.a)) {
      expect_agreement(*subject, right, epsilon());
      ++held;
    }
  }
  EXPECT_GE(held, 6);
}

TEST_P(Conformance, LargeShapesMatchEigen) {
  for (const Case& right : cached(large_cases, complex()))
    expect_agreement(*prepare(right.a), right, epsilon());
}

TEST_P(Conformance, RandomShapesMatchEigen) {
  for (const Case& right : cached(random_cases, complex()))
    expect_agreement(*prepare(right.a), right, epsilon());
}

/// Short enough to run under compute-sanitizer's racecheck, yet it reaches every kernel of its layout.
TEST_P(Conformance, ABriefRunMatchesEigen) {
  const bool banded = GetParam().overrides.layout.starts_with("diagonals");
  const Sparse a =
      banded ? random_diagonals(600, 590, {-40, -1, 0, 1, 40}, complex(), 6)
             : random_rows(140, 1100, [](int row) { return row == 9 ? 250 : 35 + row % 7; }, complex(), 6);
  const Vector b = random_vector(a.rows(), complex(), 7);
  const auto subject = prepare(a);
  const auto [summary, x] = subject->solve(b, {.iterations = 4, .momentum = 0.5});
  EXPECT_LE(relative_error(x, landweber(a, b, summary.step.value_or(0), 0.5, 4)), 50 * epsilon());
  EXPECT_LE(relative_error(subject->multiply(x, false), a * x), 50 * epsilon());
  EXPECT_LE(relative_error(subject->multiply(b, true), a.adjoint() * b), 50 * epsilon());
  const Eigen::VectorXd weights = random_scales(a.rows(), 2, 3);
  const Reals given(weights, single());
  const SolveOptions lsqr{
      .method = Method::lsqr, .iterations = krylov_iterations, .damp = 1, .weights = given.weights()};
  EXPECT_LE(relative_error(subject->solve(b, lsqr).x, weighted_lsqr(a, b, weights, 1)), 50 * epsilon());
}

TEST_P(Conformance, DeterministicRunsGiveTheSameBits) {
  Configuration configuration = GetParam();
  configuration.options.deterministic = true;
  const bool banded = configuration.overrides.layout == "diagonals";
  const Sparse a = banded ? random_diagonals(3000, 3000, run_of(-3, 7), complex(), 4)
                          : random_rows(400, 1100, [](int row) { return row == 5 ? 900 : 90; }, complex(), 4);
  const Vector b = random_vector(a.rows(), complex(), 5);
  if (!prepare_if_held(a, configuration)) {
    EXPECT_FALSE(configuration.overrides.layout.empty());  // A layout with atomics refuses to be forced.
    return;
  }
  const Solution first = prepare_if_held(a, configuration)->solve(b, {.iterations = iterations});
  for (int build = 0; build < 4; ++build) {
    const auto subject = prepare_if_held(a, configuration);
    for (int repeat = 0; repeat < 25; ++repeat) {
      const Solution again = subject->solve(b, {.iterations = iterations});
      ASSERT_TRUE(again.x == first.x);
      ASSERT_EQ(again.summary.residual_norm, first.summary.residual_norm);
    }
  }
}

}  // namespace
}  // namespace warpsolve::testing
