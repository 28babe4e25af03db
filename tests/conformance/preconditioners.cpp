// The user's preconditioner and block Jacobi under every Krylov method, and ours taken out as operators.
#include <gmock/gmock.h>

#include <cmath>

#include "tests/conformance/problem.hpp"
#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::HasSubstr;

constexpr std::array least_squares_krylov{Method::lsqr, Method::lsmr, Method::cgls};
constexpr std::array square_methods{Method::cg, Method::minres, Method::bicgstab, Method::gmres};

Map times(const Sparse& a) {
  return [a](const Vector& v) -> Vector { return a * v; };
}

/// Hermitian and definite, on a chain of nodes with these many unknowns each, which are strongly coupled.
Sparse chain_of_nodes(const std::vector<int>& sizes, bool complex) {
  std::vector<int> node_of;
  for (int node = 0; node < std::ssize(sizes); ++node) node_of.insert(node_of.end(), sizes[node], node);
  const auto size = static_cast<int>(node_of.size());
  const Vector numbers = random_vector(size * size, complex, 1);
  Sparse a(size, size);
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < size; ++j) {
      const Number noise = (numbers[i * size + j] + std::conj(numbers[j * size + i])) / 64.0;
      if (std::abs(node_of[i] - node_of[j]) <= 1) {
        a.insert(i, j) =
            noise + (node_of[i] == node_of[j] ? 4.0 : 0.0) + (i == j ? 1.0 + node_of[i] % 4 : 0.0);
      }
    }
  }
  a.makeCompressed();
  return a;
}

Sparse diagonal_blocks(Sparse a, const std::vector<int>& sizes) {
  std::vector<int> node_of;
  for (int node = 0; node < std::ssize(sizes); ++node) node_of.insert(node_of.end(), sizes[node], node);
  a.prune([&](Eigen::Index i, Eigen::Index j, Number /*value*/) { return node_of[i] == node_of[j]; });
  return a;
}

TEST_P(Conformance, PreconditionedLeastSquaresIteratesAreTheBestOfTheirKrylovSpace) {
  const Problem problem(complex());
  const Sparse& a = problem.a;
  const Sparse root = dominant_band(40, false, complex(), 4);
  const Sparse inverse = Sparse(root.adjoint()) * root;
  const Eigen::VectorXd weights = random_scales(90, 2, 5);
  const Reals given(weights, single());
  constexpr double damp = 0.5;
  const Map normal = [&](const Vector& v) -> Vector {
    return a.adjoint() * Vector(weights.asDiagonal() * (a * v)) + damp * damp * v;
  };
  const Map stacked = [&](const Vector& v) -> Vector {
    return (Vector(130) << weights.cwiseSqrt().asDiagonal() * (a * v), damp * v).finished();
  };
  const Vector target =
      (Vector(130) << weights.cwiseSqrt().asDiagonal() * problem.inconsistent, Vector::Zero(40)).finished();
  const Vector gradient = a.adjoint() * Vector(weights.asDiagonal() * problem.inconsistent);
  const Map step = [&](const Vector& v) -> Vector { return inverse * normal(v); };
  const auto subject = prepare(a);
  subject->set_preconditioner(inverse);
  for_each_method(least_squares_krylov, [&](Method method) {
    const Vector right =
        method == Method::lsmr
            ? best_in_krylov_space(
                  step, inverse * gradient, 4, [&](const Vector& v) -> Vector { return root * normal(v); },
                  root* gradient)
            : best_in_krylov_space(step, inverse * gradient, 4, stacked, target);
    const auto [summary, x] = subject->solve(
        problem.inconsistent, {.method = method, .iterations = 4, .damp = damp, .weights = given.weights()});
    EXPECT_EQ(summary.precondition, Preconditioner::user);
    EXPECT_LE(relative_error(x, right), 300 * epsilon());
  });
}

TEST_P(Conformance, PreconditionedSquareIteratesAreTheBestOfTheirKrylovSpace) {
  const Sparse c = dominant_band(60, false, complex(), 1);
  const Sparse a = Sparse(c.adjoint()) * c;
  const Sparse root =
      scaled(random_scales(60, 1, 2), dominant_band(60, false, complex(), 3), Eigen::VectorXd::Ones(60));
  const Sparse inverse = Sparse(root.adjoint()) * root;
  const Vector solution = random_vector(60, complex(), 4);
  const Vector b = a * solution;
  const auto subject = prepare(a);
  subject->set_preconditioner(times(inverse));
  const auto expect_best = [&](Method method, const Sparse& image) {
    const Vector right =
        best_in_krylov_space(times(inverse * a), inverse * b, 4, times(image), image * solution);
    const auto [summary, x] = subject->solve(b, {.method = method, .iterations = 4, .record_history = true});
    EXPECT_LE(relative_error(x, right), 300 * epsilon()) << to_string(method);
    EXPECT_NEAR(summary.history.back().residual_norm, (b - a * right).norm(), 300 * epsilon() * b.norm())
        << to_string(method);
  };
  expect_best(Method::cg, c);
  expect_best(Method::gmres, a);
  expect_best(Method::minres, root * a);
}

TEST_P(Conformance, AnExactPreconditionerOfAnyScaleSolvesSeveralSystemsAtOnce) {
  const Sparse plain = dominant_band(30, true, complex(), 1);
  const Sparse inverse = inverse_of(plain);
  const std::vector<Vector> solutions{random_vector(30, complex(), 2), random_vector(30, complex(), 3),
                                      random_vector(30, complex(), 4)};
  const double far = single() ? 0x1p80 : 0x1p600;
  Configuration sharing = GetParam();
  sharing.overrides.always_share = true;
  for (const auto& [matrix_scale, inverse_scale] :
       {std::pair{1.0, 1.0}, {far, 1 / far}, {1 / far, -far}, {far, 1.0}}) {
    const Sparse a = matrix_scale * plain;
    const auto subject = prepare(a, sharing);
    const auto expect_solved = [&](Method method) {
      const auto found =
          subject->solve_many({a * solutions[0], a * solutions[1], a * solutions[2]}, {.method = method});
      for (std::size_t k = 0; k < solutions.size(); ++k) {
        EXPECT_EQ(found[k].summary.status, Status::converged) << matrix_scale;
        EXPECT_LE(found[k].summary.iterations, 2) << matrix_scale;
        EXPECT_LE(relative_error(found[k].x, solutions[k]), 10 * default_tolerance()) << matrix_scale;
      }
    };
    subject->set_preconditioner(Sparse(inverse_scale * inverse));
    for_each_method(square_methods, expect_solved);
    subject->set_preconditioner(times(std::abs(inverse_scale) * inverse * inverse));
    for_each_method(least_squares_krylov, expect_solved);
  }
}

TEST_P(Conformance, AFaultyPreconditionerNeverGivesAWrongAnswer) {
  const Sparse a = dominant_band(40, true, complex(), 1);
  const Vector solution = random_vector(40, complex(), 2);
  std::vector<double> signs(40, 1);
  std::fill_n(signs.begin(), 17, -1);
  std::vector<double> blind(40, 1);
  blind[3] = 0;
  unsigned calls = 0;
  const Map varying = [&](const Vector& v) -> Vector {
    return random_scales(40, 1, ++calls).asDiagonal() * v;
  };
  const Map not_a_number = [&](const Vector& v) -> Vector { return ++calls > 3 ? std::nan("") * v : v; };
  const auto subject = prepare(a);
  for (const Map& faulty :
       {times(diagonal_of(signs)), times(diagonal_of(blind)), times(Sparse(40, 40)), varying, not_a_number}) {
    subject->set_preconditioner(faulty);
    for_each_method(krylov_methods, [&](Method method) {
      calls = 0;
      const auto [summary, x] = subject->solve(a * solution, {.method = method, .max_iterations = 60});
      EXPECT_TRUE(x.allFinite());
      EXPECT_TRUE(summary.has_answer() ? relative_error(x, solution) <= 100 * default_tolerance()
                                       : !summary.warnings.empty())
          << to_string(summary.status);
    });
    EXPECT_LE(relative_error(subject->solve(a * solution).x, solution), 100 * default_tolerance());
  }
  subject->set_preconditioner(varying);
  EXPECT_EQ(subject->solve(a * solution, {.method = Method::gmres}).summary.status, Status::converged);
}

TEST_P(Conformance, ABriefRunOfBlockJacobiFindsAndInvertsTheNodes) {
  const std::vector<int> sizes{3, 3, 2, 5, 4, 3, 4, 4, 3};
  const Sparse a = chain_of_nodes(sizes, complex());
  const Sparse unsymmetric = scaled(random_scales(a.rows(), 9, 2), a, Eigen::VectorXd::Ones(a.cols()));
  const Vector r = random_vector(a.cols(), complex(), 3);
  const auto expect_inverts = [&](const Sparse& matrix, const SolveOptions& options, const Sparse& blocks) {
    EXPECT_LE(relative_error(prepare(matrix)->precondition(r, options), least_squares(blocks, r)),
              1000 * epsilon())
        << to_string(options.method);
  };
  // Two pairs of neighbours share three quarters of their places, which joins them.
  const std::vector<int> found{6, 2, 9, 3, 4, 4, 3};
  expect_inverts(-a, {.method = Method::cg, .precondition = Preconditioner::block},
                 diagonal_blocks(a, found));
  expect_inverts(unsymmetric, {.method = Method::gmres, .block_size = 7},
                 diagonal_blocks(unsymmetric, {7, 7, 7, 7, 3}));

  const Eigen::VectorXd weights = random_scales(a.rows(), 2, 4);
  const Reals given(weights, single());
  const Sparse normal = Sparse(Sparse(a.adjoint()) * scaled(weights, a, Eigen::VectorXd::Ones(a.cols()))) +
                        diagonal_of(std::vector<double>(a.cols(), 9));
  expect_inverts(a, {.damp = 3, .weights = given.weights(), .precondition = Preconditioner::block},
                 diagonal_blocks(normal, found));
  expect_inverts(a, {.damp = 3, .weights = given.weights(), .precondition = Preconditioner::diagonal},
                 diagonal_blocks(normal, std::vector(a.cols(), 1)));
  expect_inverts(unsymmetric, {.precondition = Preconditioner::diagonal},
                 diagonal_blocks(unsymmetric, std::vector(a.cols(), 1)));
}

TEST_P(Conformance, ABlockThatCannotServeFallsBackOnItsDiagonal) {
  const auto subject = prepare(matrix_of({{0, 2, 0, 0}, {2, 0, 0, 1}, {0, 0, 4, 2}, {0, 1, 2, 1}}));
  const Vector r = vector_of({2, 4, 8, 3});
  EXPECT_EQ(subject->precondition(r, {.method = Method::gmres, .block_size = 2}), vector_of({2, 1, 2, 3}));
  // A zero on the diagonal counts as the largest entry.
  EXPECT_EQ(subject->precondition(r, {.method = Method::minres, .block_size = 2}), vector_of({0.5, 1, 2, 3}));
}

TEST_P(Conformance, BlockJacobiSavesIterationsIsKeptAndFollowsNewValues) {
  const Sparse old = chain_of_nodes(std::vector(20, 4), complex());
  const Eigen::VectorXd scales = random_scales(80, 2, 2);
  const Sparse a = scaled(scales, old, scales);
  const Vector solution = random_vector(80, complex(), 3);
  const auto subject = prepare(old);
  for_each_method(krylov_methods, [&](Method method) {
    const SolveOptions block{.method = method, .precondition = Preconditioner::block};
    for (const Sparse* matrix : {&a, &old}) {
      subject->replace_values(*matrix);
      const Vector b = *matrix * solution;
      const auto [summary, x] = subject->solve(b, block);
      EXPECT_EQ(summary.status, Status::converged);
      EXPECT_LE(relative_error(x, solution), 300 * default_tolerance());
      EXPECT_GT(summary.precondition_seconds, 0);
      EXPECT_EQ(subject
                    ->solve(b, {.method = method,
                                .max_iterations = summary.iterations * 3 / 2,
                                .precondition = Preconditioner::diagonal})
                    .summary.status,
                Status::iteration_limit);
      EXPECT_EQ(subject->solve(b, block).summary.precondition_seconds, 0);
    }
  });
}

TEST_P(Conformance, APreconditionerThatDoesNotFitIsRefusedAndTheOldOneStays) {
  const Problem problem(complex());
  const auto subject = prepare(problem.a);
  const Sparse inverse = dominant_band(40, true, complex(), 1);
  subject->set_preconditioner(inverse);
  Sparse bad = inverse;
  bad.coeffRef(7, 7) = std::nan("");
  EXPECT_THAT(refusal_of([&] { subject->set_preconditioner(problem.a); }), HasSubstr("must be 40 x 40"));
  EXPECT_THAT(refusal_of([&] { subject->set_preconditioner(bad); }), HasSubstr("row 7, column 7"));
  EXPECT_LE(relative_error(subject->precondition(problem.solution, {}), inverse * problem.solution),
            10 * epsilon());
}

}  // namespace
}  // namespace warpsolve::testing
