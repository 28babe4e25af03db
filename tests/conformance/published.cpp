// Published matrices against their reference values, and the project's reference problem.
#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <warpsolve/files.hpp>

#include "apps/workloads/workloads.hpp"
#include "tests/support/corpus.hpp"
#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

Sparse to_eigen(const CsrMatrix<Number>& a) {
  const std::vector<int> offsets(a.offsets.begin(), a.offsets.end());
  return Eigen::Map<const Sparse>(a.rows, a.cols, a.nnz(), offsets.data(), a.columns.data(), a.values.data());
}

Sparse corpus_matrix(const std::string& name) {
  return to_eigen(read_matrix<Number>(corpus_folder() / name));
}
Vector corpus_vector(const std::string& name) {
  return vector_of(read_vector<Number>(corpus_folder() / name));
}

Vector cosine_rhs(Eigen::Index rows, bool complex) {
  Vector b(rows);
  for (int i = 1; i <= rows; ++i) b[i - 1] = {std::cos(i), complex ? std::sin(2 * i) : 0};
  return b;
}

/// A published matrix with one of its right-hand sides.
struct Reference {
  const Sparse& a;
  Subject& subject;
  Vector b;
  double condition;
  const nlohmann::json& right;
};

class Corpus : public Conformance {
 public:
  /// For the matrices of this field whose condition numbers are in that range. Returns how many cases ran.
  static int for_each(double least, double most, const std::function<void(const Reference&)>& check) {
    const auto files = nlohmann::json::parse(std::ifstream(corpus_folder() / "expected.json")).at("files");
    int count = 0;
    for (const auto& [name, entry] : files.items()) {
      if (!entry.contains("rhs") || (entry["field"] == "complex") != complex()) continue;
      const double condition = entry["sigma_max"].get<double>() / entry["sigma_min_nonzero"].get<double>();
      if (condition < least || condition >= most) continue;
      const Sparse a = corpus_matrix(name);
      const auto subject = prepare(a);
      for (const auto& [kind, right] : entry["rhs"].items()) {
        SCOPED_TRACE(::testing::Message() << name << " " << kind);
        check({a, *subject, kind == "cos" ? cosine_rhs(a.rows(), complex()) : corpus_vector(right["file"]),
               condition, right});
        ++count;
      }
    }
    return count;
  }
};

TEST_P(Published, WellConditionedMatricesMeetTheirReferences) {
  if (!have_corpus()) GTEST_SKIP() << "no corpus";
  const int cases = Corpus::for_each(0, single() ? 1e3 : 1e5, [](const Reference& c) {
    for_each_method(least_squares_methods, [&](Method method) {
      if (method == Method::landweber && c.condition >= 1e3) return;
      const auto [summary, x] = c.subject.solve(c.b, {.method = method});
      const double allowed = single() ? 2e-2 : 1e-5;
      EXPECT_TRUE(single() ? summary.has_answer() : summary.status == Status::converged)
          << to_string(summary.status);
      EXPECT_NEAR(x.norm() / c.right["solution_norm"].get<double>(), 1, allowed);
      EXPECT_NEAR((c.b - c.a * x).norm(), c.right["residual_norm"].get<double>(), allowed * c.b.norm());
    });
  });
  EXPECT_GE(cases, complex() ? 1 : 9);
}

TEST_P(PublishedInDouble, EveryMatrixMeetsItsReferenceByDefault) {
  if (!have_corpus()) GTEST_SKIP() << "no corpus";
  const int cases = Corpus::for_each(0, 1e12, [](const Reference& c) {
    const auto [summary, x] = c.subject.solve(c.b);
    const double residual = (c.b - c.a * x).norm();
    const double reference = c.right["residual_norm"];
    EXPECT_TRUE(summary.has_answer()) << to_string(summary.status);
    EXPECT_LE(residual, reference + 1e-5 * c.b.norm());
    // A reference whose rank was cut leaves a residual that the true solution does not.
    if (residual > 1e-6 * reference || reference < 1e-3 * c.b.norm()) {
      EXPECT_NEAR(x.norm() / c.right["solution_norm"].get<double>(), 1, 1e-4);
    }
    EXPECT_LE(summary.iterations, 5000);
  });
  EXPECT_GE(cases, complex() ? 5 : 24);
}

TEST_P(PublishedInDouble, LsqrKeepsPaceWithScipy) {
  if (!have_corpus()) GTEST_SKIP() << "no corpus";
  const int cases = Corpus::for_each(0, 1e3, [](const Reference& c) {
    const auto count = static_cast<std::int64_t>(1.2 * c.right["lsqr"]["iterations"].get<double>()) + 2;
    // The dense factorisation is slow on the one large matrix, which is well enough conditioned for this.
    const Vector right = c.a.cols() > 2000
                             ? landweber(c.a, c.b, 1 / std::pow(spectral_norm(c.a, 20), 2), 0, 40)
                             : least_squares(c.a, c.b);
    EXPECT_LE(relative_error(c.subject.solve(c.b, {.method = Method::lsqr, .iterations = count}).x, right),
              std::max(1e-12, c.right["lsqr"]["relative_error"].get<double>()));
  });
  EXPECT_GE(cases, complex() ? 1 : 9);
}

TEST_P(Published, IllConditionedMatricesAreReportedTruly) {
  if (!have_corpus()) GTEST_SKIP() << "no corpus";
  const int cases = Corpus::for_each(single() ? 1e3 : 1e5, 1e300, [](const Reference& c) {
    for_each_method(std::array{Method::automatic, Method::lsqr, Method::lsmr}, [&](Method method) {
      const auto [summary, x] = c.subject.solve(c.b, {.method = method, .max_iterations = 4000});
      const Vector r = c.b - c.a * x;
      const double norm = summary.matrix_norm.value_or(0);
      EXPECT_NEAR(summary.residual_norm, r.norm(), 2 * epsilon() * (norm * x.norm() + c.b.norm()));
      if (summary.status == Status::converged) {
        // A problem that is easy once it is scaled need only pass as far as rounding can tell.
        const double rounding =
            method == Method::automatic ? epsilon() * norm * (norm * x.norm() + r.norm()) : 0;
        EXPECT_TRUE(r.norm() <= summary.tolerance * c.b.norm() ||
                    (c.a.adjoint() * r).norm() <= summary.tolerance * norm * r.norm() + rounding);
      }
      const bool near = std::abs(x.norm() / c.right["solution_norm"].get<double>() - 1) < 0.01;
      // A reference whose rank was cut leaves a residual that the true solution does not.
      const bool is_better = r.norm() < 1e-6 * c.right["residual_norm"].get<double>();
      EXPECT_TRUE(((near || is_better) && summary.status == Status::converged) || !summary.warnings.empty());
    });
  });
  EXPECT_GE(cases, 3);
}

TEST_P(PublishedInDouble, CgWithJacobiSolvesThePositiveDefiniteMatrices) {
  if (!have_corpus()) GTEST_SKIP() << "no corpus";
  const std::vector<std::string> real{"494_bus.mtx", "Journals.mtx", "bcsstk01.mtx", "bcsstk13.mtx.gz",
                                      "lund_a.mtx"};
  for (const std::string& name : complex() ? std::vector<std::string>{"mhd1280b.mtx.gz"} : real) {
    const Sparse a = corpus_matrix("matrices/" + name);
    const Vector b = cosine_rhs(a.rows(), complex());
    const auto [summary, x] =
        prepare(a)->solve(b, {.method = Method::cg, .precondition = Preconditioner::diagonal});
    EXPECT_EQ(summary.status, Status::converged) << name;
    EXPECT_LE((b - a * x).norm(), 1e-10 * b.norm()) << name;
  }
}

TEST_P(Published, RoundingEndsWell1033InSingleOnly) {
  if (!have_corpus()) GTEST_SKIP() << "no corpus";
  const Sparse a = corpus_matrix("matrices/well1033.mtx.gz");
  const auto [summary, x] =
      prepare(a)->solve(corpus_vector("matrices/well1033_b.mtx.gz"), {.method = Method::landweber});
  EXPECT_EQ(summary.status, single() ? Status::precision_limit : Status::converged);
  EXPECT_NEAR(x.norm() / 10278.8222822921, 1, 2e-4);
}

TEST_P(Published, AnIllConditionedSquareSystemIsNeverSilentlyWrong) {
  if (!have_corpus()) GTEST_SKIP() << "no corpus";
  const Sparse a = corpus_matrix(complex() ? "matrices/w156.mtx" : "matrices/west0479.mtx");
  const Vector b = cosine_rhs(a.rows(), complex());
  const auto [summary, x] = prepare(a)->solve(b, {.method = Method::landweber, .max_iterations = 5000});
  EXPECT_NEAR(summary.residual_norm / (b - a * x).norm(), 1, 1e-3);
  EXPECT_THAT(summary.warnings, Contains(HasSubstr("|r|/|b| = 0.")));
}

TEST_P(Published, WideMatchesEigenAndDivergesAtStepOne) {
  Sparse a = to_eigen(workloads::build<Number>(workloads::find("wide")));
  if (!complex()) a = a.real().cast<Number>();
  const Vector b = random_vector(a.rows(), complex(), 1);
  const auto subject = prepare(a);
  const Solution found = subject->solve(b, {.iterations = 100, .step = 1.6e-6, .momentum = 0.5});
  EXPECT_LE(relative_error(found.x, landweber(a, b, 1.6e-6, 0.5, 100)), single() ? 1e-5 : 1e-12);

  const Solution overflowed = subject->solve(b, {.iterations = 100, .step = 1, .momentum = 0.5});
  EXPECT_EQ(overflowed.summary.status, Status::diverged);
  EXPECT_TRUE(overflowed.x.allFinite());
  EXPECT_NEAR(overflowed.summary.matrix_norm.value_or(0), complex() ? 751 : 531, 1);
}

TEST_P(Published, NormsAccumulateInDouble) {
  // A float sum of 2^25 ones stops at 2^24. Real single alone needs that length, and it takes the least
  // memory.
  const std::int64_t rows = GetParam().scalar == ScalarType::float32 ? 1 << 25 : 1 << 10;
  CsrMatrix<Number> a{rows, 1, std::vector<std::int64_t>(rows + 1, 1), {0}, {1}};
  a.offsets[0] = 0;
  const Summary summary = prepare(a)->solve(Vector::Ones(rows), {.iterations = 1, .step = 1}).summary;
  EXPECT_NEAR(summary.rhs_norm, std::sqrt(rows), 1e-9);
  EXPECT_NEAR(summary.residual_norm, std::sqrt(rows - 1), 1e-9);
}

}  // namespace
}  // namespace warpsolve::testing
